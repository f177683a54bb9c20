# A select between the floats that it compares keeps a NaN as written, in kernels and in C.
# RUN: %python %s %t
from math import nan
from pathlib import Path

from support import npy, trihex, write_case

for type, dtype in ("f32", "<f4"), ("f64", "<f8"):
    for test, expected in ("olt", [nan, 5, 7]), ("ogt", [nan, 3, 5]):
        text = f"""tt.func public @clamp(%p: !tt.ptr<{type}>) {{
          %limit = arith.constant 5.0 : {type}
          %i = tt.get_program_id x : i32
          %at = tt.addptr %p, %i : !tt.ptr<{type}>, i32
          %x = tt.load %at : !tt.ptr<{type}>
          %is_beyond = arith.cmpf {test}, %x, %limit : {type}
          %y = arith.select %is_beyond, %limit, %x : {type}
          tt.store %at, %y : !tt.ptr<{type}>
          tt.return
        }}"""
        buffer = {"name": "p", "data": npy([nan, 3, 7], dtype), "expect": npy(expected, dtype)}
        write_case(f"cases/{type}_{test}", text, [buffer], [3])
for mode in "strict", "default":
    trihex("check", "cases", "--math", mode, out="4 passed")

Path("main.c").write_text("""#include <math.h>
    volatile float unknown = NAN, limit = 5;
    int main(void)
    {
        float x = unknown, y = limit;
        volatile float raised = x < y ? y : x, lowered = x > y ? y : x;
        return !isnan(raised) || !isnan(lowered);
    }""")
trihex("image", "main.c", "--kind=sim", "-oapp")
trihex("sim", "app")
