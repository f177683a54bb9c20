"""Writes the cases that are made from the benchmarks: plain C, other shapes and a masked softmax."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
CLANG_FLAGS = (
    "--target=hexagon-unknown-none-elf -mv73 -mhvx -mhvx-length=128b -mhvx-qfloat"
    " -O3 -fvectorize -ffast-math -G0 -fPIC -fvisibility=hidden -nostdlibinc"
).split()
# Of an output's largest magnitude, beside the same of each element.
TOLERANCES = {"float32": 2e-5, "float16": 1e-3}


def run(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def allow_any_stack(note):
    """The note is padded with spaces, and its length must stay."""
    text = note.read_bytes()
    longer = re.sub(rb'"stack_bytes":\d+', b'"stack_bytes":65536', text)
    note.write_bytes(longer[: len(text)])


def plain_c(options, names, folder):
    """Copies of the cases whose kernel is plain.c, under the note that describes the arguments."""
    tools = options.llvm_bin
    code, linked = folder / "plain.o", folder / "linked.o"
    run(tools / "clang", *CLANG_FLAGS, "-isystem", options.sysroot / "include",
        "-c", HERE / "plain.c", "-o", code)  # fmt: skip
    run(tools / "ld.lld", "-r", code, options.build / "lib/trihex/v73/libtrihex.a", "-o", linked)
    for name in names:
        source, case = HERE / "cases" / name, folder / name
        case.mkdir()
        for data in source.glob("*.npy"):
            (case / data.name).symlink_to(data)
        kernel, note = case / "kernel.o", case / "note"
        run(options.trihex, "compile", source / "kernel.ttir", "--name", name, "-o", kernel)
        run(tools / "llvm-objcopy", f"--dump-section=.note.trihex={note}", kernel)
        allow_any_stack(note)
        run(tools / "llvm-objcopy", f"--add-section=.note.trihex={note}", linked, kernel)
        description = json.loads((source / "case.json").read_text())
        (case / "case.json").write_text(json.dumps(description | {"kernel": kernel.name}))


def launch_of(kernel):
    """A kernel in shapes/ has its grid, its work and its arguments on its first line."""
    return json.loads(kernel.read_text().partition("\n")[0].removeprefix("//"))


def random_array(random, dtype, size, is_quantized):
    if dtype.startswith("int"):
        return random.integers(-128, 128, size).astype(dtype)
    if is_quantized:  # by 12.5, and a tie may round either way
        return ((random.integers(-200, 200, size) + 0.25) / 12.5).astype(dtype)
    return (2 * random.normal(size=size)).astype(dtype)


def other_shape(trihex, kernel, case):
    """It expects what the scalar unit computes in IEEE arithmetic."""
    case.mkdir()
    launch, random = launch_of(kernel), np.random.default_rng(0)
    args = []
    for index, argument in enumerate(launch["args"]):
        if isinstance(argument, list):
            data = random_array(random, *argument, kernel.name.startswith("quantize"))
            np.save(case / f"a{index}.npy", data)
            args.append({"name": f"a{index}", "data": f"a{index}.npy"})
        else:
            args.append({"name": f"a{index}", "value": argument})
    description = {"kernel": str(kernel), "grid": launch["grid"], "args": args}
    (case / "case.json").write_text(json.dumps(description))
    run(trihex, "run", case, "--no-hvx", "--math=strict", "--out", case / "expected")
    for argument in (x for x in args if "data" in x):
        argument["expect"] = f"expected/{argument['data']}"
        expected = np.load(case / argument["expect"])
        if tolerance := TOLERANCES.get(expected.dtype.name):
            argument |= {"rtol": tolerance, "atol": tolerance * float(abs(expected).max())}
    (case / "case.json").write_text(json.dumps(description))


def other_shapes(trihex, kernels, folder):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda kernel: other_shape(trihex, kernel, folder / kernel.stem), kernels))


def half_masked_softmax(folder):
    """The softmax benchmark, with the second half of each row at -inf."""
    case = shutil.copytree(HERE / "cases/softmax_f32", folder / "softmax_f32")
    rows = np.load(case / "in_ptr0.npy").reshape(-1, 1024)
    rows[:, 512:] = -np.inf
    powers = np.exp(rows.astype(float))
    np.save(case / "in_ptr0.npy", rows)
    np.save(case / "out_ptr2.expect.npy", (powers / powers.sum(1, keepdims=True)).astype("f4"))
