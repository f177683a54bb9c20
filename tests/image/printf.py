# A program's C library formats numbers exactly, with no heap, and runs constructors and atexit.
# RUN: %python %s %t
import random
import struct
import subprocess

from support import IMAGE_INPUTS, trihex

FORMATS = ["%f", "%.0f", "%.2f", "%e", "%.0e", "%g", "%.17g", "%#.3g", "%+12.4f", "%.40f"]
generator = random.Random(1)
values = [0.0, -0.0, 0.5, 1.5, 2.5, 0.125, 0.005, 9.995, 999999.5, 1e22, 1e23, 5e-324, 1.797e308]
values += [float("inf"), float("-inf")]
values += [generator.uniform(-10, 10) * 10.0 ** generator.randint(-30, 30) for _ in range(200)]

trihex("image", str(IMAGE_INPUTS / "libc.c"), "--kind=sim", "-o", "libc.elf")
data = struct.pack(f"<{len(values)}d", *values)
result = subprocess.run(["trihex", "sim", "libc.elf", *FORMATS], input=data, capture_output=True)
assert (result.returncode, result.stderr) == (7, b"end\n"), result
first, *lines = result.stdout.decode().splitlines()
assert first == "start   -12 ab  | -1234567890123 4"
for got, (form, value) in zip(lines, [(f, v) for v in values for f in FORMATS], strict=True):
    assert got == form % value, (form, value, got)
