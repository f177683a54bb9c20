# A kernel with so many loop nests that the later ones get only their plain form is still right.
# RUN: %python %s %t && trihex check %t && trihex check %t --misalign
import json
import sys
from pathlib import Path

import numpy as np
from growth import STEPS, kernel

SIZE, COUNT = 256, 120

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
(folder / "kernel.ttir").write_text(kernel(SIZE, COUNT, STEPS["accesses"]))

data = np.random.default_rng(0).standard_normal(1000 * COUNT + SIZE).astype(np.float32)
expected, most = np.zeros_like(data), data[:SIZE]
for start in range(1000, 1000 * COUNT + 1, 1000):
    most = np.maximum(most, data[start : start + SIZE])
    expected[start : start + SIZE] = most
expected[:SIZE] = most
np.save(folder / "in.npy", data)
np.save(folder / "out.npy", expected)
args = [{"name": "in", "data": "in.npy"}, {"name": "out", "size": data.size, "expect": "out.npy"}]
(folder / "case.json").write_text(json.dumps({"kernel": "kernel.ttir", "grid": [1], "args": args}))
