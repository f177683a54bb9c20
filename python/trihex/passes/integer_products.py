"""Runs a convolution or a product of quantized operands on their integers.

    conv(sx * (x - zx), sw * w) + bias  =  sx * sw * (conv(x, w) - zx * sum(w)) + bias

The padding of x is zx. The sums of the weights are found here, once. x of 16 bits is two planes of
bytes, and weights that a zero point takes out of a byte's range need a product with ones too.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from trihex.check.reference import dtype_of, op_name
from trihex.codegen import convolutions, windows
from trihex.codegen.convolutions import DEEPEST, Convolution
from trihex.passes.affine import Affine, Analysis, Quantized, Term, real

aten = torch.ops.aten


@dataclass(frozen=True)
class Product:
    """A convolution, with functions to and from the shapes that it has with channels last."""

    conv: Convolution
    weight: Tensor
    to_operand: Callable[[Tensor], Tensor]
    to_result: Callable[[Tensor], Tensor]
    axis: int  # of the result, from its end, which has the channels

    def by_channel(self, values: Tensor) -> Tensor:
        return values.reshape(-1, *[1] * (-1 - self.axis))


def as_convolution(x: Tensor, weight: Tensor, parameters: Sequence[Any]) -> Product:
    conv = Convolution.of(x, *parameters)
    return Product(
        conv, weight, lambda x: x.movedim(1, -1), lambda y: y.movedim(-1, 1), 1 - x.dim()
    )


def as_matrix_product(x: Tensor, weight: Tensor) -> Product:
    conv = Convolution((1, *x.shape), x.dtype, [1], [0], [1], False, [0], 1)
    return Product(
        conv, weight.T.unsqueeze(-1), lambda x: x.unsqueeze(0), lambda y: y.squeeze(0), -1
    )


def filters(product: Product, values: Tensor) -> Tensor:
    """With a row for each output channel."""
    if not product.conv.transposed:
        return values.flatten(1)
    groups = torch.unflatten(values, 0, (product.conv.groups, -1))
    return groups.transpose(1, 2).flatten(0, 1).flatten(1)


def byte_planes(dtype: torch.dtype, zero: int) -> list[tuple[int, torch.dtype, int]]:
    """The shift, the type and the zero point of each."""
    if dtype.itemsize == 1:
        return [(0, dtype, zero)]
    return [
        (8, torch.int8 if dtype.is_signed else torch.uint8, zero >> 8),
        (0, torch.uint8, zero & 255),
    ]


def sums_of(analysis: Analysis, node: Node, x: Node, product: Product, shift: int = 0) -> Node:
    """In i32, for the plane of x that `shift` and the convolution's type select."""
    plan, dtype = convolutions.plan(product.weight, product.conv), product.conv.dtype

    def multiply(x: Tensor, weight: Tensor) -> Tensor:
        plane = x if x.dtype == dtype else (x.int() >> shift).to(dtype)
        return product.to_result(plan.run(product.to_operand(plane), weight))

    return analysis.call(node, torch.int32, multiply, x, analysis.constant(plan.weight))


def at_zero_point(product: Product, zero: int) -> Tensor:
    """The sums for an input that is all zero points. A transposed convolution's vary by position."""
    conv, weight = product.conv, product.weight.double()
    if not conv.transposed or not zero:
        return product.by_channel(filters(product, weight).sum(1) * zero)
    x = torch.full((1, conv.shape[-1], *conv.shape[1:-1]), zero, dtype=torch.float64)
    window = conv.stride, conv.padding, conv.dilation, True, conv.output_padding
    sums: Tensor = aten.convolution(x, weight, None, *window, conv.groups)
    return sums


def is_uniform(values: Tensor) -> bool:
    return bool((values == values[:, :1]).all())


def to_float(
    sums: list[Tensor], zeros: list[Any], scales: list[Any], bias: Tensor | None
) -> Tensor:
    """A zero or a scale that changes nothing is None."""
    terms = []
    for total, zero, scale in zip(sums, zeros, scales, strict=True):
        term = (total if zero is None else total - zero).float()
        terms.append(term if scale is None else term * scale)
    return sum([*terms[1:], *([] if bias is None else [bias])], terms[0])


def become_sums(
    analysis: Analysis, node: Node, parts: list[tuple[Term, Tensor]], bias: Tensor
) -> None:
    """Each part is a term, and what to subtract from its integers."""

    def unless(neutral: float, value: Tensor, dtype: torch.dtype) -> Node | None:
        return None if (value == neutral).all() else analysis.constant(value.to(dtype))

    terms, zeros = [term for term, _ in parts], [zero for _, zero in parts]
    offset = bias - sum(term.factor * zero for term, zero in parts)
    analysis.forms[node] = Affine(tuple(terms), offset)
    # Whole numbers add up exactly as integers too.
    if (terms[-1].factor == 1).all() and (bias == bias.round()).all() and bias.abs().max() < 2**24:
        zeros[-1], bias = zeros[-1] - bias, real(0)
    node.target, node.kwargs = to_float, {}
    node.args = (
        [term.integers for term in terms],
        [unless(0, zero, torch.int32) for zero in zeros],
        [unless(1, term.factor, torch.float32) for term in terms],
        unless(0, bias, torch.float32),
    )


def parts_of(
    analysis: Analysis, node: Node, x: Quantized, product: Product, scale: Tensor
) -> list[tuple[Term, Tensor]]:
    parts = []
    rows = filters(product, product.weight.double())
    bound, limit = product.by_channel(rows.abs().sum(1) * 255), rows.shape[1] * 255 * 128
    for shift, dtype, zero in byte_planes(dtype_of(x.integers), int(x.zero)):
        # A transposed convolution is padded with zeros, which `at_zero_point` allows for.
        fill = 0 if product.conv.transposed else zero
        plane = replace(product, conv=replace(product.conv, dtype=dtype, fill=fill))
        sums = sums_of(analysis, node, x.integers, plane, shift)
        factor = scale * x.scale.reshape(()) * 2**shift
        parts.append((Term(sums, factor, bound, limit), at_zero_point(plane, zero)))
    return parts


def product_of(node: Node, x: Tensor, weight: Tensor) -> Product:
    if op_name(node) == "convolution":
        return as_convolution(x, weight, node.args[3:])
    return as_matrix_product(x, weight)


def fits_dot(product: Product) -> bool:
    conv, weight = product.conv, product.weight
    inputs = len(weight) // conv.groups if conv.transposed else weight.shape[1]
    depth = convolutions.round_up(inputs, convolutions.STEP) * math.prod(weight.shape[2:])
    is_empty = 0 in conv.shape or not weight.numel()
    # `at_zero_point` has a constant for each position.
    is_unknown = conv.transposed and not all(isinstance(size, int) for size in conv.shape[1:])
    return weight.dim() == len(conv.shape) and depth <= DEEPEST and not (is_empty or is_unknown)


def by_constant(analysis: Analysis, node: Node, x: Quantized, w: Quantized, bias: Tensor) -> None:
    example, integers = x.integers.meta["val"], analysis.known[w.integers].short()
    product = product_of(node, example, integers)
    if dtype_of(w.integers).itemsize > 1 or not fits_dot(product):
        return
    scales, zeros = (
        filters(product, product_of(node, example, values.expand(integers.shape)).weight)
        for values in (w.scale, w.zero)
    )
    if not is_uniform(scales) or not is_uniform(zeros):
        return
    scale, zero = product.by_channel(scales[:, 0]), product.by_channel(zeros[:, 0])
    centred = product_of(node, example, integers - w.zero).weight
    if centred.min() >= -128 and centred.max() <= 127:
        parts = parts_of(analysis, node, x, replace(product, weight=centred.to(torch.int8)), scale)
    else:
        middle = 0 if dtype_of(w.integers).is_signed else 128
        signed = (product.weight - middle).to(torch.int8)
        ones = replace(product, weight=torch.ones_like(signed))
        parts = parts_of(analysis, node, x, ones, scale * (middle - zero))
        parts += parts_of(analysis, node, x, replace(product, weight=signed), scale)
    become_sums(
        analysis,
        node,
        parts,
        product.by_channel(bias) if node.target is aten.convolution.default else bias,
    )


def centred_dot(a: Tensor, b: Tensor, zero_a: int, zero_b: int) -> Tensor:
    """(a - zero_a) @ (b - zero_b), from a product of signed bytes."""
    (a, zero_a), (b, zero_b) = (
        (x, zero) if x.dtype == torch.int8 else ((x ^ 128).to(torch.int8), zero - 128)
        for x, zero in ((a, zero_a), (b, zero_b))
    )
    sums: Tensor = windows.matrix_product(a, b)
    if zero_b:
        sums = sums - zero_b * a.sum(-1, keepdim=True, dtype=torch.int32)
    if zero_a:
        sums = sums - zero_a * (b.sum(-2, keepdim=True, dtype=torch.int32) - b.shape[-2] * zero_b)
    return sums


def by_variable(analysis: Analysis, node: Node, a: Quantized, b: Quantized, bias: Tensor) -> None:
    depth = a.integers.meta["val"].shape[-1]
    are_bytes = dtype_of(a.integers).itemsize == dtype_of(b.integers).itemsize == 1
    if are_bytes and b.is_per_tensor and isinstance(depth, int) and 0 < depth <= DEEPEST:
        operands = a.integers, b.integers, int(a.zero), int(b.zero)
        sums, bound = analysis.call(node, torch.int32, centred_dot, *operands), depth * 255 * 255
        term = Term(sums, (a.scale * b.scale).reshape(()), real(bound), bound)
        become_sums(analysis, node, [(term, real(0))], bias)


def rewrite_product(analysis: Analysis, node: Node) -> None:
    name = op_name(node)
    x, weight = node.args[1:3] if name == "addmm" else node.args[:2]
    addend = node.args[0] if name == "addmm" else node.args[2] if name == "convolution" else None
    a, b = analysis.per_tensor(x), analysis.quantized(weight)
    bias = analysis.value(0 if addend is None else addend)
    if not a or not b or bias is None or node.kwargs:
        return
    if b.integers in analysis.known and name != "bmm":
        by_constant(analysis, node, a, b, bias)
    elif name != "convolution":
        by_variable(analysis, node, a, b, bias)


def pack_int_mm(analysis: Analysis, node: Node) -> None:
    x, weight = node.all_input_nodes[0], node.all_input_nodes[-1]
    if weight in analysis.known and dtype_of(weight) == torch.int8:
        product = as_matrix_product(x.meta["val"], analysis.known[weight])
        if fits_dot(product):
            sums = sums_of(analysis, node, x, product)
            node.target, node.args = sums.target, sums.args


def rewrite_average(analysis: Analysis, node: Node) -> None:
    """An average pool is a depthwise convolution with ones, where its divisor does not vary."""
    x, shape = analysis.per_tensor(node.args[0]), node.meta["val"].shape
    if not x or len(shape) != 4:
        return
    example = x.integers.meta["val"]
    if op_name(node) == "_adaptive_avg_pool2d":
        sizes = list(zip(example.shape[2:], shape[2:], strict=True))
        if any(old % new for old, new in sizes):
            return
        given: list[Any] = [[old // new for old, new in sizes]]
    else:
        given = list(node.args[1:])
    taps, stride, padding, ceils, counts_padding, divisor = (
        given + [None, [], [0], False, True, None][len(given) :]
    )
    if ceils or (any(padding) and not counts_padding) or node.kwargs:
        return
    ones = torch.ones(shape[1], 1, *(list(taps) * 2)[:2], dtype=torch.int8)
    product = as_convolution(example, ones, (stride or taps, padding, [1], False, [0], shape[1]))
    if fits_dot(product):
        scale = real(1 / (divisor or ones[0].numel()))
        become_sums(analysis, node, parts_of(analysis, node, x, product, scale), real(0))


PRODUCT_REWRITES: dict[str, Callable[[Analysis, Node], None]] = {
    **dict.fromkeys(["convolution", "mm", "addmm", "bmm"], rewrite_product),
    **dict.fromkeys(["avg_pool2d", "_adaptive_avg_pool2d"], rewrite_average),
    "_int_mm": pack_int_mm,
}
