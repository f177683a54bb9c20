"""Pooling over windows that are too large for Inductor, which leaves it to the host or to a slow loop.

A window is a box, so it is reduced along one axis at a time.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._inductor.decomposition import select_decomp_table

aten = torch.ops.aten

MOST_TAPS = 25  # that Inductor unrolls
MAXIMUM = aten.max_pool2d_with_indices.default


@dataclass
class Windows:
    """Along one axis, where each starts and ends. They may reach into the padding."""

    starts: Tensor
    ends: Tensor
    longest: int

    def gather(self, x: Tensor, fill: float) -> Tensor:
        """Replaces the last axis by one of windows and one of their taps."""
        taps = self.starts[:, None] + torch.arange(self.longest)
        is_inside = (taps >= 0) & (taps < self.ends[:, None]) & (taps < x.shape[-1])
        values = aten._unsafe_index(x, [*[None] * (x.dim() - 1), taps.clamp(0, x.shape[-1] - 1)])
        return torch.where(is_inside, values, fill)


def adaptive(extent: int, count: int) -> Windows:
    index = torch.arange(count)
    ends = ((index + 1) * extent + count - 1) // count
    return Windows(index * extent // count, ends, -(-extent // count) + bool(extent % count))


def sliding(extent: int, taps: int, stride: int, pad: int, ceils: bool) -> Windows:
    count = (extent + 2 * pad - taps + (stride - 1 if ceils else 0)) // stride + 1
    count -= (count - 1) * stride >= extent + pad
    starts = torch.arange(count) * stride - pad
    return Windows(starts, (starts + taps).clamp(max=extent + pad), taps)


def box_sizes(lengths: Sequence[Tensor]) -> Tensor:
    return lengths[0] if len(lengths) == 1 else box_sizes(lengths[:-1])[..., None] * lengths[-1]


def average(x: Tensor, axes: Sequence[Windows], divisor: Tensor | int) -> Tensor:
    sums = x.to(torch.promote_types(x.dtype, torch.float32))
    for windows in reversed(axes):
        sums = windows.gather(sums, 0).sum(-1).movedim(-1, -len(axes))
    return (sums / divisor).to(x.dtype).contiguous()


def is_fixed(x: Tensor, rank: int) -> bool:
    return x.is_floating_point() and all(isinstance(n, int) and n for n in x.shape[-rank:])


def adaptive_axes(x: Tensor, sizes: Sequence[int]) -> list[Windows] | None:
    """None if Inductor has a kernel."""
    if not is_fixed(x, len(sizes)) or not all(isinstance(n, int) and n for n in sizes):
        return None
    axes = list(map(adaptive, x.shape[-len(sizes) :], sizes))
    return axes if len(axes) > 2 or math.prod(w.longest for w in axes) > MOST_TAPS else None


def adaptive_average(x: Tensor, sizes: Sequence[int]) -> Any:
    axes = adaptive_axes(x, sizes)
    return (
        average(x, axes, box_sizes([w.ends - w.starts for w in axes])) if axes else NotImplemented
    )


def adaptive_maximum(x: Tensor, sizes: Sequence[int]) -> Any:
    if not (axes := adaptive_axes(x, sizes)):
        return NotImplemented
    extents = x.shape[-len(axes) :]
    places = torch.arange(math.prod(extents)).view(extents).expand(x.shape)
    for windows in reversed(axes):
        x, tap = windows.gather(x, -math.inf).max(-1)
        places = places.gather(-1, windows.starts + tap)
        x, places = x.movedim(-1, -len(axes)), places.movedim(-1, -len(axes))
    return x.contiguous(), places.contiguous()


def for_each_axis(rank: int, *parameters: Sequence[int]) -> list[list[int]]:
    return [(list(values) * rank)[:rank] for values in parameters]


def sliding_average(
    rank: int,
    x: Tensor,
    kernel_size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    taps, steps, pads = for_each_axis(rank, kernel_size, stride or kernel_size, padding)
    if not is_fixed(x, rank) or math.prod(taps) <= MOST_TAPS or taps == steps:
        return NotImplemented
    extents = x.shape[-rank:]
    axes = [sliding(*axis, ceil_mode) for axis in zip(extents, taps, steps, pads, strict=True)]
    lengths = [
        w.ends - w.starts if count_include_pad else w.ends.clamp(max=n) - w.starts.clamp(min=0)
        for w, n in zip(axes, extents, strict=True)
    ]
    return average(x, axes, divisor_override or box_sizes(lengths))


def sliding_maximum(
    x: Tensor,
    kernel_size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    ceil_mode: bool = False,
) -> Any:
    window = for_each_axis(2, kernel_size, stride or kernel_size, padding, dilation)
    if math.prod(window[0]) < MOST_TAPS or 1 in window[0]:
        return NotImplemented
    pairs = list(zip(window, (1, 1, 0, 1), strict=True))
    x, across = aten.max_pool2d_with_indices(x, *([no, n] for (_, n), no in pairs), ceil_mode)
    x, down = aten.max_pool2d_with_indices(x, *([n, no] for (n, _), no in pairs), ceil_mode)
    return x, across.flatten(-2).gather(-1, down.flatten(-2)).view(down.shape)


def or_inductors(op: Any, rule: Callable[..., Any]) -> Callable[..., Any]:
    def decompose(*args: Any, **kwargs: Any) -> Any:
        result, theirs = rule(*args, **kwargs), select_decomp_table().get(op)
        return theirs(*args, **kwargs) if result is NotImplemented and theirs else result

    return decompose


RULES: dict[Any, Callable[..., Any]] = {
    MAXIMUM: sliding_maximum,
    aten._adaptive_avg_pool2d.default: adaptive_average,
    aten._adaptive_avg_pool3d.default: adaptive_average,
    aten.adaptive_max_pool2d.default: adaptive_maximum,
    aten.adaptive_max_pool3d.default: adaptive_maximum,
    aten.avg_pool2d.default: partial(sliding_average, 2),
    aten.avg_pool3d.default: partial(sliding_average, 3),
}
DECOMPOSITIONS = {op: or_inductors(op, rule) for op, rule in RULES.items()}
