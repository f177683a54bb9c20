# A module written at the linalg stage runs, and a damaged one gets an error at the damaged op.
# RUN: %python %s %t
import itertools
from pathlib import Path

from support import npy, trihex, write_case

TEXT = (Path(__file__).parent / "Inputs/prefix_sum.mlir").read_text()

values = list(range(1, 81))
expected = [*itertools.accumulate(values[:70]), *values[70:]]
x = {"name": "x", "data": npy(values, "<i4"), "expect": npy(expected, "<i4")}
trihex("check", "--no-hvx", write_case("case", TEXT, [x, {"name": "n", "value": 70}]))

# (old, new, the line to blame, part of the message)
DAMAGE = [
    ("index = 1", "index = 2", 6, "past the end of 'trihex.arguments'"),
    ("index = 1", 'index = "n"', 6, "needs an i64 attribute 'index'"),
    ("max = 100", "max = 4294967296", 7, "needs an i64 attribute 'max'"),
    ("capacity = 100", "capacity = 0", 8, "needs an i64 attribute 'capacity'"),
    ("name = 7", "name = 8", 13, "no 'tile.axis' has declared"),
    ('"tile.axis"(%n) {name = 7, capacity = 100} : (i32)', '"tile.axis"() {name = 7, capacity = 9} : ()',
     13, "shape is not that of the axes"),
    ('["parallel"]', '["reduction"]', 13, "must be parallel"),
    ("%x, %offset", "%out, %offset", 18, "no elements defined"),
    ("muli %position, %four", "ceildivsi %position, %four", 17, "no op of the linalg stage"),
    ("%true, %zero) : (tensor<?xi32, [7]>, i1,", "%zero, %zero) : (tensor<?xi32, [7]>, i32,", 21, "an i1 mask"),
    ("(%at, %true, %zero)", "(%empty, %true, %zero)", 21, "no elements defined"),
    ("along = 7", "along = 1", 22, "no 'tile.axis' has declared"),
    ("%left: i32,", "%left: i32, %more: i32,", 22, "combines two elements"),
    ('"tile.yield"(%sum) : (i32) -> ()', "", 22, "ends in 'tile.yield'"),
    ("    return", '    %p = "tile.program_id"() {dimension = 1} : () -> f32\n return', 28, "gives an i32"),
    ("@trihex_row()", "@trihex_row(%extra: i32)", 2, "has no arguments"),
]  # fmt: skip
for old, new, line, message in DAMAGE:
    assert old in TEXT, old
    Path("bad.mlir").write_text(TEXT.replace(old, new))
    error = trihex("compile", "bad.mlir", "-o", "bad.o", status=1, err=message).stderr
    assert error.startswith(f"bad.mlir:{line}:"), error
