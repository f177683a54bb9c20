"""Writes cases and runs trihex on them, in the folder that the test's first argument names."""

import json
import os
import shutil
import struct
import subprocess
import sys
from ast import literal_eval
from pathlib import Path

INPUTS = Path(__file__).resolve().parent
CODES = {"f2": "e", "f4": "f", "f8": "d", "b1": "?", "i1": "b", "u1": "B", "i2": "h", "u2": "H",
         "i4": "i", "u4": "I", "i8": "q", "u8": "Q"}  # fmt: skip

shutil.rmtree(sys.argv[1], ignore_errors=True)
os.makedirs(sys.argv[1])
os.chdir(sys.argv[1])


def npy(values, dtype="<f4", shape=None, fortran=False, version=1):
    shape = (len(values),) if shape is None else shape
    header = f"{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    data = struct.pack(f"{dtype[0].replace('|', '<')}{len(values)}{CODES[dtype[1:]]}", *values)
    return b"\x93NUMPY" + bytes([version, 0]) + length + header + data


def load(path):
    """Returns the dtype, shape and values."""
    file = Path(path).read_bytes()
    start = 10 + struct.unpack_from("<H", file, 8)[0]
    header = literal_eval(file[10:start].decode())
    assert start % 64 == 0 and not header["fortran_order"]
    values = struct.iter_unpack("<" + CODES[header["descr"][1:]], file[start:])
    return header["descr"], header["shape"], [value for (value,) in values]


def kernel(source, *edits):
    """The text of a kernel in Inputs, with each (old, new) replacement made."""
    text = (INPUTS / source).read_text()
    for old, new in edits:
        assert old in text, old
        text = text.replace(old, new)
    return text


def write_case(folder, text, args, grid=(1,), **top):
    """Bytes given for "data" or "expect" become a file."""
    path = Path(folder)
    path.mkdir(parents=True, exist_ok=True)
    (path / "kernel.mlir").write_text(text)
    args = [{key: value for key, value in arg.items() if value is not None} for arg in args]
    for index, arg in enumerate(args):
        for key in "data", "expect":
            if isinstance(arg.get(key), bytes):
                (path / f"{key}{index}.npy").write_bytes(arg[key])
                arg[key] = f"{key}{index}.npy"
    case = {"kernel": "kernel.mlir", "grid": grid, "args": args, **top}
    (path / "case.json").write_text(json.dumps(case, indent=1))
    return folder


def copy_case(folder, source={}, target={}, start=0, to=0, grid=(4,), edits=(), **top):
    """Inputs/copy.mlir on four floats, with the given changes."""
    args = [
        {"name": "in", "data": npy([1, 2, 3, 4]), **source},
        {"name": "out", "size": 4, "expect": npy([1, 2, 3, 4]), **target},
        {"name": "from", "value": start},
        {"name": "to", "value": to},
    ]
    return write_case(folder, kernel("copy.mlir", *edits), args, grid, **top)


def probe_case(folder, step="", n=0, programs=1, edits=(), expect=None, **top):
    """Inputs/probe.mlir with `step` in its loop."""
    args = [{"name": "out", "size": programs, "expect": expect}, {"name": "n", "value": n}]
    text = kernel("probe.mlir", ("// STEP", step), *edits)
    return write_case(folder, text, args, [programs], **top)


SPIN = """scf.while : () -> () {
    %word = llvm.load volatile %out : !llvm.ptr -> i32
    %again = arith.cmpi eq, %word, %zero : i32
    scf.condition(%again)
} do { scf.yield }"""


def stop(text, status=1):
    """A step for probe_case that returns `status` from program n on. `text` is in MLIR's syntax."""
    return f"""%text = "rt.data"() {{bytes = "{text}"}} : () -> !llvm.ptr
        llvm.store %text, %message_field : !llvm.ptr, !llvm.ptr
        %stops = arith.cmpi sge, %x, %n : i32
        %status = arith.constant {status} : i32
        "rt.return_if"(%stops, %status) : (i1, i32) -> ()"""


def trihex(*arguments, status=0, out=(), err=(), **options):
    """Runs trihex, and asserts its status and some pieces of its output."""
    result = subprocess.run(["trihex", *arguments], capture_output=True, text=True, **options)
    context = f"trihex {' '.join(arguments)}: {result.returncode}\n{result.stdout}{result.stderr}"
    assert result.returncode == status, context
    for pieces, text in (out, result.stdout), (err, result.stderr):
        for piece in [pieces] if isinstance(pieces, str) else pieces:
            assert piece in text, f"no {piece!r} in {context}"
    return result


def expect_messages(messages, *options):
    """Checks the cases that are the keys. Each must fail with its value, or pass if that is None."""
    status = 1 if any(messages.values()) else 0
    result = trihex("check", "--json", *messages, *options, status=status)
    verdicts = json.loads(result.stdout)["cases"]
    assert [verdict["name"] for verdict in verdicts] == list(messages)
    for verdict, message in zip(verdicts, messages.values()):
        assert (verdict["status"] == "passed") == (message is None), verdict
        assert message is None or message in verdict["message"], (message, verdict)
        assert verdict["status"] != "error" or verdict["message"] in result.stderr, verdict
    return verdicts


def program(name, assembly, arch=73, features="+hvx-qfloat"):
    """Assembles and links the body of `_start`, which then exits with status 0."""
    text = f".globl _start\n.type _start, @function\n_start:\n{assembly}\n"
    text += ".text\nexit: r0 = #0\nexit_with: r6 = #94\ntrap0(#1)\n.size _start, . - _start\n"
    flags = [f"-mcpu=hexagonv{arch}", f"-mattr=+hvxv{arch},+hvx-length128b,{features}"]
    assemble = ["llvm-mc", "-triple=hexagon", *flags, "-filetype=obj", "-o", f"{name}.o"]
    subprocess.run(assemble, input=text.encode(), check=True)
    subprocess.run(["ld.lld", "-static", f"{name}.o", "-o", name], check=True)
    return name


def counts_of(*arguments):
    """What `trihex sim --counts` writes, given these options and a program."""
    trihex("sim", "--counts=counts.json", *arguments)
    return json.loads(Path("counts.json").read_text())


def run_vectors(jobs):
    """Each job is (assembly, a, b). The assembly finds a register of `a` in v2 and one of `b` in v3.
    Returns for each job the bytes that it left in v0, and those that it left in v1."""
    code, data = "r16 = ##inputs\nr17 = ##outputs\n", b""
    for index, (assembly, a, b) in enumerate(jobs):
        assert len(a) == len(b) and len(a) % 128 == 0
        data += b"".join(a[at : at + 128] + b[at : at + 128] for at in range(0, len(a), 128))
        code += f"""r18 = #{len(a) // 128}
            job{index}: v2 = vmem(r16++#1)
            v3 = vmem(r16++#1)
            {assembly}
            vmem(r17++#1) = v0
            vmem(r17++#1) = v1
            r18 = add(r18, #-1)
            if (r18 != #0) jump:t job{index}\n"""
    Path("inputs").write_bytes(data)
    code += f"""r0 = #1\nr1 = ##outputs\nr2 = ##{len(data)}\nr6 = #64\ntrap0(#1)
        .data\n.p2align 7\ninputs: .incbin "inputs"\noutputs: .space {len(data)}"""
    output = subprocess.check_output(["trihex", "sim", program("vectors", code)])
    assert len(output) == len(data)
    registers = iter(output[at : at + 128] for at in range(0, len(output), 128))
    pairs = [[(next(registers), next(registers)) for _ in range(len(a) // 128)] for _, a, _ in jobs]
    return [tuple(b"".join(half) for half in zip(*job)) for job in pairs]


ROOT = INPUTS.parents[2]
IMAGE_INPUTS = ROOT / "tests/image/Inputs"
SCALE, WAVE, COUNT, CALLER = (
    str(IMAGE_INPUTS / name) for name in ("scale.ttir", "wave.ttir", "count.ttir", "caller.c")
)
CALLER_SAYS = "sum 249750, total 120, serial 1 0, wave 3.841470984808\n"


def tool(*arguments, **options):
    """Runs a program that must succeed, and returns its output."""
    return subprocess.check_output(arguments, text=True, **options)


def symbols(path, *options):
    return sorted(tool("llvm-nm", "-j", *options, path).split())


def board(path="board.json", **keys):
    Path(path).write_text(json.dumps({"arch": "v73", **keys}))
    return f"--board={path}"


def scale_case(folder, source={}, target={}, **top):
    """tests/image/Inputs/scale.ttir on 200 floats, with the given changes."""
    args = [
        {"name": "in", "data": npy(range(200)), **source},
        {"name": "out", "size": 200, "expect": npy(range(0, 400, 2)), "rtol": 1e-6, **target},
        {"name": "by", "value": 2},
        {"name": "n", "value": 200},
    ]
    return write_case(folder, Path(SCALE).read_text(), args, **{"grid": [4], **top})


def wave_case(folder, d=7, expect=3.8414709848078965, **top):
    x = {"data": npy([1], "<f8"), "expect": expect and npy([expect], "<f8"), "atol": 1e-12}
    args = [{"name": "x", **x}, {"name": "n", "value": 22}, {"name": "d", "value": d}]
    return write_case(folder, Path(WAVE).read_text(), args, **top)
