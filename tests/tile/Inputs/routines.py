"""Lays out matrices for driver.c, and runs it. The test's arguments are %root, %build and %t."""

import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT, BUILD, PROGRAM = sys.argv[1:4]
ROUTINES = ["transpose_1", "transpose_2", "transpose_4", "dot_i8", "dot_u8"]
ROUTINES += ["dot_f32", "dot_f32_fast", "dot_f16", "dot_f16_fast"]
ROUTINES += ["dot_f32_checked", "dot_f16_checked"]
NO_ADDEND, OWN_ADDEND, ADDEND_IS_OUT = range(3)
FILL = 0xFF  # NaN in every float type


@dataclass
class Buffer:
    """A matrix in the fewest whole lines that hold it, with FILL between its elements."""

    values: np.ndarray
    offset: int = 0
    stride: int = 0  # by default, the fewest whole lines

    def __post_init__(self):
        rows, columns = self.values.shape
        row_bytes = columns * self.values.itemsize
        self.stride = self.stride or -(-row_bytes // 128) * 128
        end = self.offset + (rows - 1) * self.stride + row_bytes if self.values.size else 0
        self.image = np.full(-(-end // 128) * 128, FILL, np.uint8)
        self.view(self.image)[:] = self.values

    def view(self, image):
        if self.values.size == 0:
            return self.values
        strides = self.stride, self.values.itemsize
        return np.ndarray(self.values.shape, self.values.dtype, image, self.offset, strides)


NOTHING = Buffer(np.zeros((0, 0)))


@dataclass
class Job:
    routine: str
    sizes: tuple
    out: Buffer
    a: Buffer
    b: Buffer
    addend: Buffer
    addend_kind: int = NO_ADDEND

    def encode(self):
        buffers = self.out, self.addend, self.a, self.b, NOTHING
        fields = [ROUTINES.index(self.routine), self.addend_kind, *self.sizes]
        fields += [field for b in buffers for field in (b.image.size, b.offset, b.stride)]
        return struct.pack("<20i", *fields) + b"".join(b.image.tobytes() for b in buffers)


def run(jobs, arch, *options, objects=()):
    """Returns the bytes that each job left in its output buffer. `objects` come before the library."""
    flags = "--target=hexagon-unknown-none-elf", f"-mv{arch}", "-O1", "-G0", "-ffreestanding"
    source, library = (
        Path(__file__).with_name("driver.c"),
        f"{BUILD}/lib/trihex/v{arch}/libtrihex.a",
    )
    subprocess.run(["clang", *flags, f"-I{ROOT}", "-c", source, "-o", f"{PROGRAM}.o"], check=True)
    link = ["ld.lld", "-static", f"{PROGRAM}.o", *objects, library, "-o", PROGRAM]
    subprocess.run(link, check=True)
    command = "trihex", "sim", f"--board=v{arch}", *options, PROGRAM
    output = subprocess.check_output(command, input=b"".join(job.encode() for job in jobs))
    ends = np.cumsum([job.out.image.size for job in jobs])
    assert len(output) == ends[-1]
    return np.split(np.frombuffer(output, np.uint8), ends[:-1])
