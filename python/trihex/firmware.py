"""Writes a program as C, and has the command make a library of it."""

import shutil
from pathlib import Path
from typing import Any

import torch

from trihex import command
from trihex.command import Error, Target
from trihex.program import Port, Program
from trihex.steps import words
from trihex.templating import fill

C_TYPES = {
    torch.bool: "uint8_t",
    torch.float16: "uint16_t",
    torch.bfloat16: "uint16_t",
    torch.float32: "float",
    torch.float64: "double",
}
# What the model's function and the grid's thread spreader add to a kernel's own stack.
OWN_STACK_BYTES = 1024


def c_type(port: Port) -> str:
    dtype = port.tensor.dtype
    if dtype.is_complex:
        raise Error(f"{port.label} is complex, which cannot be exported: use torch.view_as_real")
    unsigned = "" if dtype.is_signed and not dtype.is_floating_point else "u"
    return C_TYPES.get(dtype, f"{unsigned}int{8 * dtype.itemsize}_t")


def comment(text: str) -> str:
    """The user's text, unable to end the comment that holds it."""
    return ascii(text)[1:-1].replace("*", "\\x2a").replace("??", "?\\x3f")


def stack_bytes(program: Program) -> int:
    return OWN_STACK_BYTES + max((step.kernel.stack_bytes for step in program.steps), default=0)


def shared_types() -> str:
    """The public headers, so that the model's stands alone. Their guards let both be included."""
    folder = command.executable().parent.parent / "include" / "trihex"
    threads = (folder / "threads.h").read_text().replace('#include "launch.h"\n\n', "")
    return f"{(folder / 'launch.h').read_text()}\n{threads}"


def render(template: str, path: Path, **values: Any) -> None:
    path.write_text(fill(template, c_type=c_type, comment=comment, **values))


def build_library(program: Program, name: str, target: Target, folder: Path) -> list[Path]:
    """Builds in `folder`, and returns the files that firmware needs."""
    kernels = {step.kernel.symbol: step.kernel for step in program.steps}
    for symbol, kernel in kernels.items():
        shutil.copyfile(kernel.object, folder / f"{symbol}.o")
    (folder / f"{name}.weights").write_bytes(program.weights)
    values = {"name": name, "NAME": name.upper(), "program": program}
    render(
        "model.h", folder / f"{name}.h", stack=stack_bytes(program), shared=shared_types(), **values
    )
    most_words = max((len(words(step)) for step in program.steps), default=0)
    render("model.c", folder / f"{name}.c", words=words, most_words=most_words, **values)
    render("weights.c", folder / f"{name}_weights.c", **values)
    inputs = [*(f"{symbol}.o" for symbol in kernels), f"{name}.c", f"{name}_weights.c"]
    outputs = ["-o", f"lib{name}.a", f"--name={name}_kernels"]
    command.run(["image", *inputs, "--kind=lib", *outputs, *target.flags()], folder)
    names = (f"lib{name}.a", f"{name}.h", f"{name}.weights", f"lib{name}.a.notices")
    return [folder / file for file in names]
