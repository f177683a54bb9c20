# Kernels with dots and transposes are right whether a tile is used in place or staged: whole or
# ragged, aligned or not, in either order, and when the result overwrites an operand.
# RUN: %python %s %t
import subprocess
import sys

from kernels import product, transpose

cases = []


def add(make, *arguments, **options):
    cases.append(make(f"{sys.argv[1]}/{len(cases)}", *arguments, **options))


for element in "f32", "f16", "i8":
    add(product, element, (32, 128, 128), (16, 64, 32))
    add(product, element, (37, 75, 50), (32, 64, 16), wraps=True)
    add(product, element, (40, 64, 96), (32, 64, 32), orders="FFF")
    add(transpose, element, (128, 128), (64, 64))
    add(transpose, element, (70, 45), (64, 32))
    add(transpose, element, (64, 64), (64, 64), is_in_place=True)
add(product, "f32", (1, 200, 70), (16, 128, 32), orders="CFC")
add(product, "f32", (64, 5, 64), (64, 16, 64))
for operand in "ab":
    add(product, "f32", (128, 128, 128), (128, 128, 128), overwrites=operand)

for options in [], ["--math=fast", "--misalign"]:
    subprocess.run(["trihex", "check", *options, *cases], check=True)
