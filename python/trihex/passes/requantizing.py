"""Computes a quantized tensor from the integers behind it, with no floats between.

An affine function of integers is computed in fixed point, with f bits of fraction:

    quantize(a * s + b)  =>  clamp((high_word((s << n) * A) + B) >> f)

Any other function of one tensor of bytes is a table of its 256 results, which PyTorch fills.
"""

import math
import operator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node, map_arg

from trihex.check.reference import CASTS, dtype_of, op_name
from trihex.codegen import windows
from trihex.passes.affine import MAX_POOL, Affine, Analysis
from trihex.passes.layouts import stored_like

aten = torch.ops.aten

# One instruction shifts by up to this much, saturates and narrows.
MOST_FRACTION_BITS = 15
# The result has at least so many bits with its fraction, or else it is computed in floats.
LEAST_BITS = 20
BYTES = (torch.int8, torch.uint8)


@dataclass(frozen=True)
class Quantizer:
    scale: float
    zero: int
    low: int
    high: int
    dtype: torch.dtype

    def level(self, value: float) -> int:
        unclamped = (torch.tensor(float(value)) * (1.0 / self.scale)).round() + self.zero
        return int(unclamped.clamp(self.low, self.high))


def quantizer_of(analysis: Analysis, node: Node) -> Quantizer | None:
    scale, zero = analysis.value(node.args[1]), analysis.value(node.args[2])
    if scale is None or zero is None or not scale > 0 or dtype_of(node).is_floating_point:
        return None
    limits: Any = node.args[3:5]
    return Quantizer(float(scale), int(zero), limits[0], limits[1], dtype_of(node))


def fixed_point(
    terms: list[tuple[Tensor, int, Tensor]],
    addend: Tensor,
    bits: int,
    low: int,
    high: int,
    dtype: torch.dtype,
) -> Tensor:
    total = addend
    for integers, shift, multiplier in terms:
        total = total + ((integers.int() << shift).long() * multiplier.long() >> 32).int()
    result: Tensor = windows.stored((total >> bits).clamp(low, high).to(dtype))
    return result


def fraction_bits(form: Affine, to: Quantizer, shifts: list[int]) -> int:
    """The most for which neither a multiplier nor the sum can overflow."""
    reach = form.offset.abs() + sum(term.factor.abs() * term.bound for term in form.terms)
    sizes = [float(reach.max()) / to.scale + abs(to.zero) + 2]
    sizes += [
        float(term.factor.abs().max()) / to.scale * 2 ** (32 - shift) + 1
        for term, shift in zip(form.terms, shifts, strict=True)
    ]
    return min(MOST_FRACTION_BITS, 31 - math.frexp(max(sizes))[1])


def to_fixed_point(analysis: Analysis, node: Node, form: Affine, to: Quantizer) -> bool:
    # Shifts that follow from the shapes alone let layers of one shape share their kernel.
    shifts = [31 - term.limit.bit_length() for term in form.terms]
    if fraction_bits(form, to, shifts) < MOST_FRACTION_BITS:
        shifts = [31 - int(term.bound.max()).bit_length() for term in form.terms]
    bits = fraction_bits(form, to, shifts)
    if bits + 8 * to.dtype.itemsize < LEAST_BITS or bits < 1:
        return False

    def in_units(value: Tensor, exponent: int) -> Node:
        return analysis.constant((value * 2.0**exponent).round().int())

    terms = [
        (term.integers, shift, in_units(term.factor / to.scale, bits + 32 - shift))
        for term, shift in zip(form.terms, shifts, strict=True)
    ]
    addend = in_units(form.offset / to.scale + to.zero + 0.5, bits)
    node.target, node.kwargs = fixed_point, {}
    node.args = (terms, addend, bits, to.level(form.low), to.level(form.high), to.dtype)
    return True


def clamp_bytes(integers: Tensor, low: int, high: int) -> Tensor:
    limits = torch.iinfo(integers.dtype)
    return integers if (low, high) == (limits.min, limits.max) else integers.clamp(low, high)


def keeps_levels(node: Node, form: Affine, to: Quantizer) -> bool:
    term, example = form.terms[0], form.terms[0].integers.meta["val"]
    if len(form.terms) > 1 or (example.dtype, example.shape) != (to.dtype, node.meta["val"].shape):
        return False
    drift = (term.factor / to.scale - 1).abs() * term.bound + (
        form.offset / to.scale + to.zero
    ).abs()
    return bool(drift.max() < 0.25)


def look_up(table: Tensor, integers: Tensor) -> Tensor:
    return stored_like(integers, lambda x: aten._unsafe_index(table, [x.to(torch.uint8).long()]))


def is_elementwise(node: Node) -> bool:
    tags = getattr(node.target, "tags", ())
    is_conversion = op_name(node) in {*CASTS, "quantize_per_tensor", "dequantize_per_tensor"}
    return is_conversion or (
        torch.Tag.pointwise in tags and torch.Tag.nondeterministic_seeded not in tags
    )


class Tables:
    """The results of each elementwise function of one tensor of bytes, for all of its values."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.found: dict[Node, tuple[Node, Tensor]] = {}

    def of(self, node: Node) -> tuple[Node, Tensor] | None:
        if dtype_of(node) in BYTES and node not in self.analysis.known:
            return node, torch.arange(256).to(dtype_of(node))
        return self.found.get(node)

    def visit(self, node: Node) -> None:
        known = self.analysis.known
        operands = {x: self.of(x) for x in node.all_input_nodes if x not in known}
        sources = {table and table[0] for table in operands.values()}
        constants = {x: known[x] for x in node.all_input_nodes if x in known}
        if (
            len(sources) != 1
            or not is_elementwise(node)
            or any(torch.as_tensor(x).numel() > 1 for x in constants.values())
        ):
            return
        if (source := sources.pop()) and source.meta["val"].shape == node.meta["val"].shape:
            values = constants | {x: table[1] for x, table in operands.items() if table}
            args, kwargs = map_arg((node.args, node.kwargs), values.__getitem__)
            self.found[node] = source, node.target(*args, **kwargs).flatten()  # type: ignore[operator]

    def replace(self, node: Node) -> None:
        """Only where that saves floats."""
        is_from_floats = any(dtype_of(x).is_floating_point for x in node.all_input_nodes)
        if node in self.found and dtype_of(node) in BYTES and is_from_floats:
            source, table = self.found[node]
            node.target, node.kwargs = look_up, {}
            node.args = (self.analysis.constant(table), source)


def requantize(analysis: Analysis, node: Node) -> bool:
    """For a node that quantizes by tensor."""
    form, to = analysis.forms.get(node.args[0]), quantizer_of(analysis, node)
    if not form or not to:
        return False
    if not keeps_levels(node, form, to):
        return to_fixed_point(analysis, node, form, to)
    node.target, node.kwargs = clamp_bytes, {}
    node.args = (form.terms[0].integers, to.level(form.low), to.level(form.high))
    return True


def quantize_earlier(analysis: Analysis, node: Node) -> None:
    """Quantizing commutes with a concatenation and with a maximum, which then work on bytes."""
    source: Any = node.args[0]
    is_pool = source.target is operator.getitem and op_name(source.args[0]) == MAX_POOL
    if not is_pool and op_name(source) != "cat":
        return

    def quantized(x: Node) -> Node:
        early = analysis.call(node, dtype_of(node), node.target, x, *node.args[1:], **node.kwargs)
        early.meta["val"] = x.meta["val"].to(dtype_of(node))
        quantize_earlier(analysis, early)
        return early

    if is_pool:
        pool = source.args[0]
        both = analysis.call(
            node, dtype_of(node), pool.target, quantized(pool.args[0]), *pool.args[1:]
        )
        node.target, node.args = operator.getitem, (both, 0)
    else:
        node.target, node.args = (
            source.target,
            (list(map(quantized, source.args[0])), *source.args[1:]),
        )
    node.kwargs = {}
