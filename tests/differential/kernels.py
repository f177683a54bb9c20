"""The families of random kernels."""

from __future__ import annotations

from indices import indices, memory
from inductor import matmul, pointwise, reduction, scan, tiled
from launch import Launch
from running import attention, statistics
from spaces import Kernel
from written import control, shapes, windows

FAMILIES = [pointwise] * 4 + [tiled] * 2 + [reduction] * 5 + [scan, matmul, matmul, windows]
FAMILIES += [shapes, control, statistics] * 2 + [attention] + [indices] * 4 + [memory] * 3


def generate(seed: int, attempt: int, mode: str) -> tuple[str, Launch]:
    """The seed alone picks the family, so that rejected attempts do not thin out any of them."""
    family = FAMILIES[seed % len(FAMILIES)]
    k = Kernel(f"{seed}.{attempt}", mode)
    family(k)
    return family.__name__, Launch(k.body, k.arguments, (k.grid[0], k.grid[1], k.grid[2]), mode)
