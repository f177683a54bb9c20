"""Runs the runtime's functions, as the build made them, under the simulator."""

import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np

INPUTS = Path(__file__).resolve().parent
ROOT = INPUTS.parents[2]
CHUNK_BYTES = 1 << 16
WORDS, DOUBLEWORDS, REGISTERS, PAIRS = range(4)

np.seterr(all="ignore")


def run(*command):
    return subprocess.check_output([str(word) for word in command], text=True)


class Guest:
    """Holds the given symbols, from runtime.bc if `vector` and else from libtrihex.a."""

    def __init__(self, build, arch, symbols, vector=False):
        library = Path(build) / f"lib/trihex/v{arch}"
        self.vector = vector
        self.folder = tempfile.TemporaryDirectory()
        folder = self.folder.name
        clang = ["clang", "--target=hexagon-unknown-none-elf", f"-mv{arch}", "-G0", "-O2", "-c"]
        clang += ["-mhvx", "-mhvx-length=128b", "-mllvm", "-disable-qfp-opt", "-w"]
        objects = [f"{folder}/caller.o"]
        run(*clang, "-ffreestanding", "-fno-strict-aliasing", "-fno-unroll-loops", f"-I{ROOT}",
            INPUTS / "caller.c", "-o", objects[0])  # fmt: skip
        if vector:
            objects.append(f"{folder}/math.o")
            wanted = [
                "--passes=internalize,globaldce",
                f"--internalize-public-api-list={','.join(symbols)}",
            ]
            run("opt", *wanted, library / "runtime.bc", "-o", f"{folder}/math.bc")
            run(*clang, "-Xclang", "-disable-llvm-passes", f"{folder}/math.bc", "-o", objects[1])
        program = f"{folder}/program"
        wanted = [f"--undefined={symbol}" for symbol in symbols]
        run("ld.lld", "-static", *wanted, *objects, library / "libtrihex.a", "-o", program)
        lines = [line.split() for line in run("llvm-nm", "--defined-only", program).splitlines()]
        self.addresses = {name: int(address, 16) for address, _, name in lines}
        command = [Path(build) / "bin/trihex", "sim", "--board", f"v{arch}", program]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()
        self.folder.cleanup()
        assert self.process.returncode == 0

    def call_chunk(self, address, kind, operands):
        size = len(operands[0])
        self.process.stdin.write(struct.pack("<4I", address, kind, len(operands), size))
        self.process.stdin.write(b"".join(operands))
        self.process.stdin.flush()
        result = self.process.stdout.read(size)
        assert len(result) == size, "the guest has stopped"
        return result

    def call(self, symbol, *operands):
        """Operands and result are arrays of one type, of 4 or 8 bytes."""
        dtype, count = operands[0].dtype, len(operands[0])
        kind = WORDS if dtype.itemsize == 4 else DOUBLEWORDS
        if self.vector:
            kind = PAIRS if symbol.endswith("_x2") else REGISTERS
        data = [np.resize(operand, count + -count % 64).tobytes() for operand in operands]
        results = [
            self.call_chunk(self.addresses[symbol], kind, [d[at : at + CHUNK_BYTES] for d in data])
            for at in range(0, len(data[0]), CHUNK_BYTES)
        ]
        return np.frombuffer(b"".join(results), dtype)[:count]


def assert_same(name, got, wanted, *operands):
    """Bit for bit, but any NaN stands for any other."""
    bits = f"u{got.dtype.itemsize}"
    wrong = (got.view(bits) != wanted.astype(got.dtype).view(bits)) & ~(
        (got != got) & (wanted != wanted)
    )
    for i in np.flatnonzero(wrong)[:1]:
        arguments = ", ".join(repr(operand[i]) for operand in operands)
        raise AssertionError(
            f"{name}({arguments}) is {got[i]!r}, not {wanted[i]!r}; {wrong.sum()} differ"
        )
