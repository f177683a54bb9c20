"""Runs a math function as a user would: in a kernel, through `trihex run`."""

import json
import tempfile
from pathlib import Path

import numpy as np
from guest import run

BLOCK = 1024
KERNEL = """
tt.func public @apply(%xs: !tt.ptr<f32>, %ys: !tt.ptr<f32>, %results: !tt.ptr<f32>) {
  %block = arith.constant BLOCK : i32
  %zero = arith.constant dense<0.0> : tensor<BLOCKxf32>
  %one = arith.constant dense<1.0> : tensor<BLOCKxf32>
  %program = tt.get_program_id x : i32
  %start = arith.muli %program, %block : i32
  %starts = tt.splat %start : i32 -> tensor<BLOCKxi32>
  %range = tt.make_range {start = 0 : i32, end = BLOCK : i32} : tensor<BLOCKxi32>
  %index = arith.addi %starts, %range : tensor<BLOCKxi32>
  POINTERS
  %x = tt.load %xs_at : tensor<BLOCKx!tt.ptr<f32>>
  %y = tt.load %ys_at : tensor<BLOCKx!tt.ptr<f32>>
  BODY
  tt.store %results_at, %result : tensor<BLOCKx!tt.ptr<f32>>
  tt.return
}"""
POINTERS = """%{0}_all = tt.splat %{0} : !tt.ptr<f32> -> tensor<BLOCKx!tt.ptr<f32>>
  %{0}_at = tt.addptr %{0}_all, %index : tensor<BLOCKx!tt.ptr<f32>>, tensor<BLOCKxi32>
  """


def extern(name, *operands):
    types = ", ".join("tensor<BLOCKxf32>" for _ in operands)
    symbol = f'libname = "", libpath = "", pure = true, symbol = "__nv_{name}f"'
    return f"%result = tt.extern_elementwise {', '.join(operands)} {{{symbol}}} : ({types}) ->"


BODIES = {
    "reciprocal": ["%result = arith.divf %one, %x"],
    "divide": ["%result = arith.divf %x, %y"],
    "pow": ["%result = math.powf %x, %y"],
    "atan2": ["%result = math.atan2 %x, %y"],
    "fmod": ["%result = arith.remf %x, %y"],
    "hypot": [extern("hypot", "%x", "%y")],
    **{name: [extern(name, "%x")] for name in ("erfcx", "erfinv", "lgamma")},
    "sigmoid": [
        "%negated = arith.subf %zero, %x",
        "%power = math.exp %negated",
        "%sum = arith.addf %power, %one",
        "%result = arith.divf %one, %sum",
    ],
}


def run_kernel(build, arch, mode, name, operands):
    lines = BODIES.get(name, [f"%result = math.{name} %x"])
    lines = [f"{line}{'' if line.endswith('->') else ' :'} tensor<BLOCKxf32>" for line in lines]
    text = KERNEL.replace("BODY", "\n  ".join(lines))
    text = text.replace("POINTERS", "".join(map(POINTERS.format, ("xs", "ys", "results"))))
    count = len(operands[0])
    size = count + -count % BLOCK
    args = [{"name": name, "data": f"{name}.npy"} for name in ("xs", "ys")]
    args.append({"name": "results", "size": size})
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "kernel.ttir").write_text(text.replace("BLOCK", str(BLOCK)))
        np.save(folder / "xs.npy", np.resize(operands[0], size))
        np.save(folder / "ys.npy", np.resize(operands[-1], size))
        case = {"kernel": "kernel.ttir", "grid": [size // BLOCK], "args": args}
        (folder / "case.json").write_text(json.dumps(case))
        options = [f"--board=v{arch}", f"--math={mode}", "--out", folder / "out"]
        run(Path(build) / "bin/trihex", "run", folder, *options)
        return np.load(folder / "out/results.npy")[:count]
