"""The families of random kernels."""

from __future__ import annotations

from filters import delay_line, in_place, recurrence
from idioms import pointwise_idiom, row_idiom
from indices import indices, memory
from inductor import matmul, pointwise, reduction, scan, tiled
from launch import Launch
from quantized import byte_product, depthwise
from running import attention, statistics
from spaces import Kernel
from weights import few_rows, quantized
from written import control, shapes, windows

FAMILIES = [pointwise] * 4 + [tiled] * 2 + [reduction] * 5 + [scan, matmul, matmul, windows]
FAMILIES += [shapes, control, statistics] * 2 + [attention] + [indices] * 4 + [memory] * 3
FAMILIES += [delay_line, recurrence, in_place] * 2
FAMILIES += [pointwise_idiom] * 5 + [row_idiom] * 4
FAMILIES += [byte_product, depthwise] * 2
FAMILIES += [quantized, few_rows]
BY_NAME = {family.__name__: family for family in FAMILIES}


def generate(seed: int, attempt: int, mode: str, names: list[str]) -> tuple[str, Launch]:
    """Draws from the named families, or from all. The attempt has no say in the family, so that
    rejections do not thin out any of them."""
    families = [BY_NAME[name] for name in names] or FAMILIES
    family = families[seed % len(families)]
    k = Kernel(f"{seed}.{attempt}", mode)
    family(k)
    return family.__name__, Launch(k.body, k.arguments, (k.grid[0], k.grid[1], k.grid[2]), mode)
