"""Runs snippets of the vector stage on seeded data, many to a kernel, and compares with numpy."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

FOLDER = Path(sys.argv[1])
shutil.rmtree(FOLDER, ignore_errors=True)
np.seterr(all="ignore")
rng = np.random.default_rng(int(sys.argv[2]) if len(sys.argv) > 2 else 1)

LANES = (32, 64, 128, 256, 512)
INTEGERS = ("i8", "i16", "i32", "i64")
DTYPES = {"i1": "?", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8",
          "bf16": "u2", "f16": "f2", "f32": "f4", "f64": "f8"}  # fmt: skip
SPECIALS = np.array(
    [0, -0.0, 1, -1, 0.5, -2.5, np.inf, -np.inf, np.nan, -np.nan, 3e38, -3e38, 1e-40], "f4"
)


def size(type):
    return np.dtype(DTYPES[type]).itemsize


def unsigned(x):
    return x.view(f"u{x.itemsize}")


def any_bits(type, count=1024):
    if type == "i1":
        return rng.random(count) < 0.5
    return np.frombuffer(rng.bytes(count * size(type)), DTYPES[type]).copy()


def integers(type, count=1024):
    """Of all magnitudes, with the extremes."""
    x = any_bits(type, count)
    if type == "i1":
        return x
    x >>= rng.integers(0, 8 * size(type), count).astype(x.dtype)
    limits = np.iinfo(x.dtype)
    return mixed(x, np.array([0, 1, -1, limits.min, limits.max], x.dtype))


def mixed(x, others, share=0.25):
    return np.where(rng.random(x.size) < share, rng.choice(others, x.size), x).astype(x.dtype)


def normals(count=1024):
    return rng.standard_normal(count).astype("f4")


def floats(count=1024):
    """Any bits, everyday numbers and special values."""
    return mixed(mixed(any_bits("f32", count), normals(), 0.6), SPECIALS, 0.4)


def same(got, want):
    agrees = unsigned(got) == unsigned(want)
    return agrees | (np.isnan(got) & np.isnan(want)) if want.dtype.kind == "f" else agrees


def within(error):
    """Infinity and NaN must match, and subnormals may be zero."""
    return lambda got, want: (
        same(got, want) | (np.isfinite(want) & (abs(got.astype("f8") - want) <= error + 2.0**-126))
    )


@dataclass
class Probe:
    """`text` makes %r from %a, %b and %c. In it, <T> is a vector of T and N is its lane count."""

    text: str
    operands: list  # of (type, values)
    type: str
    want: np.ndarray
    lanes: int = 0
    agrees: object = same
    speculates: bool = False  # then the region must give false
    fires: bool = False  # unless it must give true, and what it stored does not count


MODULE = """module attributes {{trihex.version = "any", trihex.stage = "vector", trihex.name = "probes", trihex.arguments = [
    {{name = "in", type = i8, pointer, read}}, {{name = "out", type = i8, pointer, written}}]}} {{
  func.func @trihex_row(%args: !llvm.ptr, %launch: !llvm.ptr, %x0: i32, %x1: i32, %y: i32, %z: i32) -> i32 {{
    %0 = arith.constant 0 : i32
    %1 = arith.constant 1 : i32
    %second = llvm.getelementptr %args[4] : (!llvm.ptr) -> !llvm.ptr, i8
    %in = llvm.load %args : !llvm.ptr -> !llvm.ptr
    %out = llvm.load %second : !llvm.ptr -> !llvm.ptr
{}
    return %0 : i32
  }}
}}
"""


def launch(name, body, data, out, *flags, core=None):
    """Runs a function body on the byte buffers %in and %out, and returns the second. With `core`,
    it is compiled with the flags, and run on that board."""
    folder = FOLDER / name
    folder.mkdir(parents=True)
    (folder / "kernel.mlir").write_text(MODULE.format(body))
    np.save(folder / "in.npy", np.frombuffer(data, "u1"))
    np.save(folder / "out.npy", np.frombuffer(out, "u1"))
    args = [{"name": name, "data": f"{name}.npy"} for name in ("in", "out")]
    kernel = "kernel.mlir"
    if core:
        command = ["trihex", "compile", folder / kernel, "-o", folder / "kernel.o", *flags]
        subprocess.run(command, check=True)
        kernel, flags = "kernel.o", [f"--board={core}"]
    (folder / "case.json").write_text(json.dumps({"kernel": kernel, "grid": [1], "args": args}))
    subprocess.run(
        ["trihex", "run", folder, "--out", folder / "got", *flags],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return np.load(folder / "got/out.npy").view("u1")


def vectors(text, lanes):
    return re.sub(r"\bN\b", str(lanes), re.sub(r"(?<![a-z])<(\w+)>", rf"vector<{lanes}x\1>", text))


def access(name, buffer, offset, type):
    return f"""
      %{name}_size = arith.constant {size(type)} : i32
      %{name}_base = llvm.getelementptr {buffer}[{offset}] : (!llvm.ptr) -> !llvm.ptr, i8
      %{name}_at = llvm.getelementptr %{name}_base[%i] : (!llvm.ptr, i32) -> !llvm.ptr, i{8 * size(type)}"""


def probe_text(probe, data, offset):
    text = ""
    for name, (type, values) in zip("abc", probe.operands):
        text += access(name, "%in", len(data), type)
        data += values.astype(DTYPES[type]).tobytes()
        load = f'"hvx.load"(%{name}_at, %{name}_size) {{aligned}} : (!llvm.ptr, i32)'
        if type == "i1":
            text += f"\n%{name}_bytes = {load} -> <i8>\n%{name} = arith.trunci %{name}_bytes : <i8> to <i1>"
        else:
            text += f"\n%{name} = {load} -> <{type}>"
    text += access("r", "%out", offset, probe.type) + f"\n{probe.text}\n"
    value, type = ("%r_bytes", "i8") if probe.type == "i1" else ("%r", probe.type)
    if probe.type == "i1":
        text += "%r_bytes = arith.extui %r : <i1> to <i8>\n"
    text += f'"hvx.store"({value}, %r_at, %r_size) {{aligned}} : (<{type}>, !llvm.ptr, i32) -> ()'
    text = f"""%count = arith.constant {probe.want.size} : i32
      %lanes = arith.constant N : i32
      scf.for %i = %0 to %count step %lanes : i32 {{ {text} }}"""
    if probe.speculates or probe.fires:
        text = f"""%fired = "hvx.speculate"() ({{ {text} "hvx.done"() : () -> () }}) : () -> i1
          %byte = arith.extui %fired : i1 to i8
          %flag = llvm.getelementptr %out[{offset + probe.want.nbytes}] : (!llvm.ptr) -> !llvm.ptr, i8
          llvm.store %byte, %flag : i8, !llvm.ptr"""
    return vectors(f"scf.for %once = %0 to %1 step %1 : i32 {{ {text} }}\n", probe.lanes)


def fault(probe, out):
    got = out[: probe.want.nbytes].view(probe.want.dtype)
    if bool(out[probe.want.nbytes]) != probe.fires:
        return "its guards should have fired" if probe.fires else "its guards fired"
    wrong = np.flatnonzero(~probe.agrees(got, probe.want))
    if probe.fires or wrong.size == 0:
        return None
    i = wrong[0]
    operands = [values[i] for _, values in probe.operands]
    return (
        f"{wrong.size} lanes are wrong; lane {i} of {operands} is {got[i]!r}, not {probe.want[i]!r}"
    )


def check(name, probes, *flags, core=None):
    data, body, offsets = bytearray(), "", [0]
    for probe in probes:
        probe.lanes = probe.lanes or rng.choice(LANES)
        probe.want = np.asarray(probe.want).astype(DTYPES[probe.type])
        body += probe_text(probe, data, offsets[-1])
        offsets.append(offsets[-1] + probe.want.nbytes + 128)
    out = launch(name, body, bytes(data) or bytes(1), bytes(offsets[-1]), *flags, core=core)
    faults = [f"{name}, {probe.lanes} lanes: {probe.text}\n  {message}"
              for probe, offset in zip(probes, offsets) if (message := fault(probe, out[offset:]))]  # fmt: skip
    assert not faults, "\n".join(faults)
