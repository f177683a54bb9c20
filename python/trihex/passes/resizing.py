"""Resizes an image one axis at a time, by tables of positions and weights that PyTorch fills.

That axis is never the last in memory, so a tap is a load of whole vectors from a row that the table
names. Bytes are interpolated in fixed point.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import invert_perm
from torch.fx import Graph, Node

from trihex.capture.capturing import NEAREST, RESIZES
from trihex.check.reference import dtype_of, is_f32
from trihex.codegen import windows
from trihex.passes.affine import Affine, Analysis, bounded
from trihex.passes.folding import constant

aten = torch.ops.aten

LONGEST = 8192  # since `taps_of` takes the square of an extent in memory
WEIGHT_BITS = 15
# What a byte keeps of its fraction between the two axes, so that both sums fit in i32.
FRACTION_BITS = 7


@dataclass(frozen=True)
class Taps:
    """Along one axis. Each has a row for each tap, and a column for each position of the result."""

    positions: Tensor
    weights: Tensor


def taps_of(node: Node, axis: int) -> Taps:
    """The op itself shows them, on an image that has a channel for each position."""
    size, *options, scales = node.args[1:]
    extent = node.all_input_nodes[0].meta["val"].shape[axis]

    def along(values: Any, other: Any) -> list[Any] | None:
        return values and [values[axis - 2], other]

    probe = torch.eye(extent)[None, :, :, None]
    matrix = node.target(probe, along(size, 1), *options, along(scales, 1.0))[0, :, :, 0]  # type: ignore[operator]
    is_used = (matrix != 0).int()
    first, last = is_used.argmax(0), extent - 1 - is_used.flip(0).argmax(0)
    if node.target is aten.upsample_bilinear2d.vec:
        # It has two taps, also where one weighs nothing.
        last = (first + 1).clamp(max=extent - 1)
    positions = (first + torch.arange(int((last - first).max()) + 1)[:, None]).minimum(last)
    # A tap that repeats shares its weight, since zero times infinity is NaN.
    repeats = (positions[:, None] == positions).sum(0)
    return Taps(positions.int(), matrix.gather(0, positions) / repeats)


def has_tables(node: Node) -> bool:
    """Whether it is a resize whose height, width and channels are fixed."""
    if node.target not in RESIZES or node.kwargs or len(node.all_input_nodes) > 1:
        return False
    sizes = [*node.all_input_nodes[0].meta["val"].shape[1:], *node.meta["val"].shape[2:]]
    return all(isinstance(size, int) and 0 < size <= LONGEST for size in sizes)


def tables(node: Node) -> list[Taps]:
    return [taps_of(node, 2), taps_of(node, 3)]


def is_feature_map(x: Tensor) -> bool:
    """Whether the channels suit the lanes. Colours and classes seldom do, and end with the width last."""
    return x.shape[1] >= 16 and x.shape[1] % 8 == 0


def select(x: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    indices = [None, rows[0, :, None].long(), columns[0].long()]
    result: Tensor = windows.dense(aten._unsafe_index(windows.dense(x.movedim(1, -1)), indices))
    return result.movedim(-1, 1)


def blend(x: Tensor, axis: int, positions: Tensor, weights: Tensor) -> Tensor:
    """Resizes one axis of an image. The lanes go on its channels, or else on its other axis."""
    order = [0, 2, 3, 1] if is_feature_map(x) else [0, 1, axis, 5 - axis]
    x, place = windows.dense(x.permute(order)), order.index(axis)
    terms = [
        aten._unsafe_index(x, [*[None] * place, at.long()]) * weight.view(-1, *[1] * (3 - place))
        for at, weight in zip(positions, weights, strict=True)
    ]
    sums: Tensor = sum(terms[1:], terms[0])
    if x.is_floating_point():
        sums = windows.dense(sums)
    return sums.permute(invert_perm(order))


def interpolate(x: Tensor, down: list[Tensor], across: list[Tensor]) -> Tensor:
    """Planes are transposed for the width, so that comes where there are fewer rows."""
    steps = [(3, across), (2, down)]
    if not is_feature_map(x) and down[0].shape[1] < x.shape[2]:
        steps.reverse()
    (first, taps), (second, other_taps) = steps
    x = blend(x, first, *taps)
    if not x.is_floating_point():
        dropped = WEIGHT_BITS - FRACTION_BITS
        x = (x + (1 << dropped - 1) >> dropped).short()
    return blend(x, second, *other_taps)


def interpolate_bytes(analysis: Analysis, node: Node) -> None:
    """Gives the node a form on integers, for the op that quantizes it."""
    x = analysis.per_tensor(node.args[0])
    if not x or dtype_of(x.integers).itemsize > 1 or not has_tables(node):
        return

    def in_fixed_point(taps: Taps) -> list[Node]:
        weights = (taps.weights * 2**WEIGHT_BITS).round().int()
        weights[0] += 2**WEIGHT_BITS - weights.sum(0)
        return [analysis.constant(taps.positions), analysis.constant(weights)]

    axes = map(in_fixed_point, tables(node))
    sums = analysis.call(node, torch.int32, interpolate, x.integers, *axes)
    unit = 2 ** (WEIGHT_BITS + FRACTION_BITS)
    term = bounded(sums, x.scale / unit, 255 * unit)
    analysis.forms[node] = Affine((term,), -x.scale * x.zero)


def gains_by_tables(node: Node) -> bool:
    """The compiler shuffles the rows of planes sooner than a table selects from them."""
    return is_feature_map(node.meta["val"]) if node.target in NEAREST else is_f32(node)


def resize_by_tables(graph: Graph, known: dict[Node, Any]) -> None:
    """`known` has the value of each constant node, and gains the tables."""
    for node in list(graph.nodes):
        if node in known or not has_tables(node) or not gains_by_tables(node):
            continue
        axes = tables(node)
        positions = [constant(graph, known, taps.positions) for taps in axes]
        if node.target in NEAREST:
            node.target, node.args = select, (node.args[0], *positions)
        else:
            weights = [constant(graph, known, taps.weights) for taps in axes]
            node.target = interpolate
            node.args = (node.args[0], *map(list, zip(positions, weights, strict=True)))
