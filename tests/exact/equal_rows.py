# Welford's recurrence gives a row of equal values that mean and no variance, as PyTorch does.
# RUN: %python %s %t %S/../cases/reduction/var_mean_welford
import shutil
import sys

import numpy as np
from support import trihex

shutil.copytree(sys.argv[2], "case")
x = np.random.default_rng(0).normal(size=(5, 1500)).astype("f4")
x[1], x[3], x[4] = 0.1, -1234.567, 1000 + x[4] / 64
np.save("case/in_ptr0.npy", x.ravel())
for math in "default", "strict":
    trihex("run", "case", "--out=got", "--math", math)
    variance, mean = np.load("got/in_out_ptr0.npy"), np.load("got/out_ptr0.npy")
    np.testing.assert_allclose(variance, x.astype("f8").var(1, ddof=1), rtol=1e-3, atol=1e-20)
    assert np.array_equal(mean[[1, 3]], x[[1, 3], 0]), mean
