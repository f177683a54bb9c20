"""Writes a program as C, and has the command make a library of it."""

import shutil
from pathlib import Path
from typing import Any

import torch

from trihex.driver import command
from trihex.driver.command import Error, Target
from trihex.driver.kernel import Kernel
from trihex.driver.templating import fill
from trihex.library.program import Library, Port
from trihex.library.steps import WORD_BYTES, Tables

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
    dtype = port.dtype
    if dtype.is_complex:
        raise Error(f"{port.label} is complex, which cannot be exported: use torch.view_as_real")
    unsigned = "" if dtype.is_signed and not dtype.is_floating_point else "u"
    return C_TYPES.get(dtype, f"{unsigned}int{8 * dtype.itemsize}_t")


def comment(text: str) -> str:
    """The user's text, unable to end the comment that holds it."""
    return ascii(text)[1:-1].replace("*", "\\x2a").replace("??", "?\\x3f")


def kernels_of(library: Library) -> dict[str, Kernel]:
    steps = [step for program in library.programs.values() for step in program.steps]
    return {step.kernel.symbol: step.kernel for step in steps}


def stack_bytes(library: Library) -> int:
    """An entry point keeps a word for each of its pointers and expressions of sizes."""
    bases = max(len(Tables(program).bases) for program in library.programs.values())
    kernels = max((kernel.stack_bytes for kernel in kernels_of(library).values()), default=0)
    return OWN_STACK_BYTES + kernels + WORD_BYTES * bases


def shared_types() -> str:
    """The public headers, so that the model's stands alone. Their guards let both be included."""
    folder = command.executable().parent.parent / "include" / "trihex"
    threads = (folder / "threads.h").read_text().replace('#include "launch.h"\n\n', "")
    return f"{(folder / 'launch.h').read_text()}\n{threads}"


def render(template: str, path: Path, library: Library, **values: Any) -> None:
    """`prefixes` start the C names of each entry point."""
    name = library.name
    prefixes = {entry: f"{name}_{entry}" if entry else name for entry in library.programs}
    values |= {"library": library, "name": name, "NAME": name.upper(), "prefixes": prefixes}
    path.write_text(fill(template, c_type=c_type, comment=comment, **values))


def build_library(library: Library, target: Target, folder: Path) -> list[Path]:
    """Builds in `folder`, and returns the files that firmware needs."""
    name, kernels = library.name, kernels_of(library)
    for symbol, kernel in kernels.items():
        shutil.copyfile(kernel.object, folder / f"{symbol}.o")
    (folder / f"{name}.weights").write_bytes(library.weights)
    render(
        "model.h", folder / f"{name}.h", library, stack=stack_bytes(library), shared=shared_types()
    )
    tables = {entry: Tables(program) for entry, program in library.programs.items()}
    most_words = max((len(row) for table in tables.values() for row in table.rows), default=0)
    values = {"tables": tables, "kernels": list(kernels), "most_words": most_words}
    render("model.c", folder / f"{name}.c", library, **values)
    render("weights.c", folder / f"{name}_weights.c", library)
    inputs = [*(f"{symbol}.o" for symbol in kernels), f"{name}.c", f"{name}_weights.c"]
    outputs = ["-o", f"lib{name}.a", f"--name={name}_kernels"]
    command.run(["image", *inputs, "--kind=lib", *outputs, *target.flags()], folder)
    names = (f"lib{name}.a", f"{name}.h", f"{name}.weights", f"lib{name}.a.notices")
    return [folder / file for file in names]
