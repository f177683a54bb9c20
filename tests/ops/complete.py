# docs/ops.md names every Triton op, type and library function that the compiler knows.
# RUN: %python %s
import re

from table import CLASSES, ROOT, entries, quoted

named = set(quoted((ROOT / "docs/ops.md").read_text()))
known = set(re.findall(r'\{"(tt\.\w+)"', (ROOT / "lowering/ttir/read/rules.c").read_text()))
assert known - named == {"tt.assume", "tt.barrier"}  # the reader's own names for several ops

types = set(re.findall(r"TYPE_(\w+),", (ROOT / "lowering/target/types.h").read_text()))
assert types - {"NONE"} == {x.upper() for names in CLASSES.values() for x in names}

source = (ROOT / "lowering/ttir/canonicalize/externs.c").read_text().split("functions[] = {")[1]
source = source.split("\n};")[0]
functions = set(re.findall(r'(?:\{"|CALL\(|RUNTIME\()(\w+)', source))
table = (ROOT / "lowering/target/math_functions.def").read_text().split("*/")[-1]
functions |= set(re.findall(r"UNARY\((\w+)", table))
for name in re.findall(r'ROUNDINGS\("(\w+)', source):
    functions |= {f"{name}_r{mode}" for mode in "nzdu"}
for name in re.findall(r'BOTH_WIDTHS\("(\w+)', source):
    functions |= {f"f{name}_rn", f"d{name}_rn"}
listed = {name for name, _ in entries("Library functions")}
assert functions == listed, functions ^ listed
