"""Resizes an image one axis at a time, by tables of positions and weights that PyTorch fills.

With the channels last, a tap is a load of whole vectors from a row that the table names. Bytes are
interpolated in fixed point.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node

from trihex.capture.capturing import NEAREST, RESIZES
from trihex.check.reference import dtype_of, is_f32
from trihex.codegen import windows
from trihex.passes.affine import Affine, Analysis, bounded
from trihex.passes.folding import constant

aten = torch.ops.aten

# Fewer leave most lanes empty, and the compiler shuffles whole rows sooner.
LEAST_CHANNELS = 16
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
    first = (matrix != 0).int().argmax(0)
    if node.target in NEAREST:
        return Taps(first[None], torch.ones(1, len(first)))
    positions = torch.stack([first, (first + 1).clamp(max=extent - 1)])
    return Taps(positions, matrix.gather(0, positions) / (1 + (first == extent - 1)))


def tables(node: Node) -> list[Taps] | None:
    """For the height and the width, if the op gains by them."""
    if node.target not in RESIZES or node.kwargs or len(node.all_input_nodes) > 1:
        return None
    sizes = node.all_input_nodes[0].meta["val"].shape[1:]
    is_fixed = all(isinstance(size, int) for size in sizes)
    return [taps_of(node, 2), taps_of(node, 3)] if is_fixed and sizes[0] >= LEAST_CHANNELS else None


def select(x: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    indices = [None, rows[0, :, None].long(), columns[0].long()]
    result: Tensor = windows.dense(aten._unsafe_index(windows.dense(x.movedim(1, -1)), indices))
    return result.movedim(-1, 1)


def blend(x: Tensor, axis: int, positions: Tensor, weights: Tensor) -> Tensor:
    """x has its channels last."""
    x = windows.dense(x)
    first, second = (
        aten._unsafe_index(x, [*[None] * axis, at.long()]) * weight.view(-1, *[1] * (3 - axis))
        for at, weight in zip(positions, weights, strict=True)
    )
    result: Tensor = first + second
    return result


def interpolate(x: Tensor, down: list[Tensor], across: list[Tensor]) -> Tensor:
    rows = blend(x.movedim(1, -1), 2, *across)
    if not x.is_floating_point():
        dropped = WEIGHT_BITS - FRACTION_BITS
        return blend((rows + (1 << dropped - 1) >> dropped).short(), 1, *down).movedim(-1, 1)
    result: Tensor = windows.dense(blend(rows, 1, *down))
    return result.movedim(-1, 1)


def interpolate_bytes(analysis: Analysis, node: Node) -> None:
    """Gives the node a form on integers, for the op that quantizes it."""
    x = analysis.per_tensor(node.args[0])
    if not x or dtype_of(x.integers).itemsize > 1 or not (axes := tables(node)):
        return

    def in_fixed_point(taps: Taps) -> list[Node]:
        second = (taps.weights[1] * 2**WEIGHT_BITS).round().int()
        weights = torch.stack([2**WEIGHT_BITS - second, second])
        return [analysis.constant(taps.positions.int()), analysis.constant(weights)]

    sums = analysis.call(node, torch.int32, interpolate, x.integers, *map(in_fixed_point, axes))
    unit = 2 ** (WEIGHT_BITS + FRACTION_BITS)
    term = bounded(sums, x.scale / unit, 255 * unit)
    analysis.forms[node] = Affine((term,), -x.scale * x.zero)


def resize_by_tables(graph: Graph, known: dict[Node, Any]) -> None:
    """`known` has the value of each constant node, and gains the tables."""
    for node in list(graph.nodes):
        if node in known or not (node.target in NEAREST or is_f32(node)):
            continue
        if not (axes := tables(node)):
            continue
        positions = [constant(graph, known, taps.positions.int()) for taps in axes]
        if node.target in NEAREST:
            node.target, node.args = select, (node.args[0], *positions)
        else:
            weights = [constant(graph, known, taps.weights) for taps in axes]
            node.target = interpolate
            node.args = (node.args[0], *map(list, zip(positions, weights, strict=True)))
