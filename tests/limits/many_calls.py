# A kernel with so much math that the runtime's routines are called, not inlined, is still right.
# RUN: %python %s %t 1000 && trihex check %t && trihex check %t --board=v68 --misalign
# RUN: trihex compile %t/kernel.ttir --report --emit=llvm -o %t.ll 2>&1 | FileCheck %s
# CHECK: trihex_tanh{{.*}} is called, since inlining it would make the code too large
#
# So is one whose chain of steps is too long to optimize.
# RUN: %python %s %t.long 6000 && trihex check %t.long
import json
import sys
from pathlib import Path

import numpy as np
from growth import kernel

SIZE, COUNT = 128, int(sys.argv[2])
# Each step halves the error of those before it.
STEP = """%c$ = arith.constant dense<0.5> : !v
    %m$ = arith.mulf %x$, %c$ : !v
    %s$ = arith.addf %m$, %x0 : !v
    %x@ = math.tanh %s$ : !v"""

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
(folder / "kernel.ttir").write_text(kernel(SIZE, COUNT, STEP))

data = np.random.default_rng(0).standard_normal(SIZE).astype(np.float32)
data[:3] = np.inf, -np.inf, np.nan
expected = data.astype(np.float64)
for _ in range(COUNT):
    expected = np.tanh(0.5 * expected + data)
np.save(folder / "in.npy", data)
np.save(folder / "out.npy", expected.astype(np.float32))
out = {"name": "out", "size": SIZE, "expect": "out.npy", "rtol": 3e-6}
args = [{"name": "in", "data": "in.npy"}, out]
(folder / "case.json").write_text(json.dumps({"kernel": "kernel.ttir", "grid": [1], "args": args}))
