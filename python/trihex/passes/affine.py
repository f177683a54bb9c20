"""Finds the float tensors of a graph that are affine functions of integer tensors.

    dequantize(q, scale, zero)          scale * q - scale * zero
    relu(dequantize(a) + dequantize(b)) two terms, with a lower limit of 0

Where a value needs other integers than those in the graph, such as their sum for a mean, the nodes
that compute them are added. They stay only if something comes to use them.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node, map_arg

from trihex.check.reference import CASTS, dtype_of, is_f32, op_name
from trihex.passes.folding import constant

aten = torch.ops.aten

NARROW_INTEGERS = (torch.int8, torch.uint8, torch.int16, torch.uint16)
# These only move or select the elements of their first operand.
MOVES = {"view", "_unsafe_view", "permute", "squeeze", "unsqueeze", "expand", "clone", "alias"}
MOVES |= {"slice", "select", "flip", "rev", "repeat", "index", "_unsafe_index", "pixel_shuffle"}
MOVES |= {f"{op}{n}d" for op in ("upsample_nearest", "_upsample_nearest_exact") for n in (1, 2, 3)}
MOVES |= {f"{op}_pad{rank}d" for op in ("reflection", "replication") for rank in (1, 2, 3)}
MAX_POOL = "_low_memory_max_pool_with_offsets"


@dataclass(frozen=True)
class Term:
    """`factor * integers`. No integer is larger than `bound`, and the weights that went into it
    could not make it larger than `limit`."""

    integers: Node
    factor: Tensor
    bound: Tensor
    limit: int


@dataclass(frozen=True)
class Affine:
    """The sum of the terms and the offset, kept from `low` to `high`. Its constants are in f64, and
    broadcast to the value's shape."""

    terms: tuple[Term, ...]
    offset: Tensor
    low: float = -math.inf
    high: float = math.inf

    @property
    def is_clamped(self) -> bool:
        return (self.low, self.high) != (-math.inf, math.inf)

    def map_constants(self, change: Callable[[Tensor], Tensor]) -> "Affine":
        terms = [replace(t, factor=change(t.factor), bound=change(t.bound)) for t in self.terms]
        return replace(self, terms=tuple(terms), offset=change(self.offset))

    def constants(self) -> list[Tensor]:
        return [self.offset, *(x for term in self.terms for x in (term.factor, term.bound))]


@dataclass(frozen=True)
class Quantized:
    """`scale * (integers - zero)`, with integers of 8 or 16 bits."""

    integers: Node
    scale: Tensor
    zero: Tensor

    @property
    def is_per_tensor(self) -> bool:
        return self.scale.numel() == self.zero.numel() == 1


def real(value: Any) -> Tensor:
    return torch.as_tensor(value, dtype=torch.float64)


def bounded(integers: Node, factor: Tensor, bound: int) -> Term:
    return Term(integers, factor, real(bound), bound)


def of_integers(integers: Node, scale: Any = 1, zero: Any = 0) -> Affine | None:
    if dtype_of(integers) not in NARROW_INTEGERS:
        return None
    limits = torch.iinfo(dtype_of(integers))
    term = bounded(integers, real(scale), max(-limits.min, limits.max))
    return Affine((term,), -real(scale) * real(zero))


def centred_product(a: Tensor, b: Tensor, zero_a: Tensor, zero_b: Tensor) -> Tensor:
    return (a.int() - zero_a) * (b.int() - zero_b)


class Analysis:
    """`known` has the value of each constant node, and gains those of new ones."""

    def __init__(self, graph: Graph, known: dict[Node, Any]) -> None:
        self.graph, self.known = graph, known
        self.forms: dict[Any, Affine] = {}

    def constant(self, value: Tensor) -> Node:
        return constant(self.graph, self.known, value)

    def value(self, argument: Any) -> Tensor | None:
        """Of a finite constant."""
        value = self.known.get(argument) if isinstance(argument, Node) else argument
        return real(value) if value is not None and real(value).isfinite().all() else None

    def call(
        self, like: Node, dtype: torch.dtype, target: Any, /, *args: Any, **kwargs: Any
    ) -> Node:
        """A node with the shape of `like`, which it goes before."""
        with self.graph.inserting_before(like):
            node = self.graph.call_function(target, args, kwargs)
        node.meta["nn_module_stack"] = like.meta.get("nn_module_stack", {})
        if torch.is_tensor(example := like.meta["val"]):
            node.meta["val"] = example.to(dtype)
        if all(source in self.known for source in node.all_input_nodes):
            self.known[node] = target(*map_arg(args, self.known.__getitem__), **kwargs)
        return node

    def quantized(self, node: Any) -> Quantized | None:
        form = self.forms.get(node)
        if not form or form.is_clamped or len(form.terms) > 1:
            return None
        integers, scale = form.terms[0].integers, form.terms[0].factor
        if dtype_of(integers) not in NARROW_INTEGERS:
            return None
        zero, limits = (-form.offset / scale).nan_to_num(0), torch.iinfo(dtype_of(integers))
        whole = zero.round().clamp(limits.min, limits.max)
        is_whole = bool(((zero - whole).abs() <= 1e-6 * whole.abs()).all())
        has_shape = integers.meta["val"].shape == node.meta["val"].shape
        return Quantized(integers, scale, whole) if is_whole and has_shape else None

    def per_tensor(self, node: Any) -> Quantized | None:
        found = self.quantized(node)
        return found if found and found.is_per_tensor else None

    def dequantized(self, node: Node) -> Affine | None:
        integers: Any = node.args[0]
        scale, zero = self.value(node.args[1]), self.value(node.args[2] or 0)
        if scale is None or zero is None:
            return None
        sizes = [1] * node.meta["val"].dim()
        if op_name(node) == "dequantize_per_channel":
            sizes[node.args[3]] = -1  # type: ignore[index]
        return of_integers(integers, scale.float().double().view(sizes), zero.view(sizes))

    def sum_of(self, node: Node) -> Affine | None:
        sign = -1 if op_name(node) == "sub" else 1
        parts = [self.forms.get(x) or self.offset_only(x) for x in node.args]
        left, right = parts
        if not left or not right or node.kwargs or left.is_clamped or right.is_clamped:
            return None
        terms = left.terms + tuple(replace(t, factor=sign * t.factor) for t in right.terms)
        return Affine(terms, left.offset + sign * right.offset) if terms else None

    def offset_only(self, argument: Any) -> Affine | None:
        value = self.value(argument)
        return None if value is None else Affine((), value)

    def product_of(self, node: Node) -> Affine | None:
        a, b = self.per_tensor(node.args[0]), self.per_tensor(node.args[1])
        if (
            a
            and b
            and op_name(node) == "mul"
            and 1 == dtype_of(a.integers).itemsize == dtype_of(b.integers).itemsize
        ):
            zeros = [self.constant(x.zero.int().flatten()) for x in (a, b)]
            product = self.call(node, torch.int32, centred_product, a.integers, b.integers, *zeros)
            return Affine((bounded(product, a.scale * b.scale, 255 * 255),), real(0))
        first, second = node.args
        if op_name(node) == "mul" and first not in self.forms:
            first, second = second, first
        form, factor = self.forms.get(first), self.value(second)
        if not form or factor is None or form.is_clamped:
            return None
        factor = factor if op_name(node) == "mul" else 1 / factor
        terms = tuple(replace(term, factor=term.factor * factor) for term in form.terms)
        return Affine(terms, form.offset * factor) if factor.isfinite().all() else None

    def clamped(self, node: Node) -> Affine | None:
        form = self.forms.get(node.args[0])
        limit: Any = 0 if op_name(node) == "relu" else node.args[1]
        if not form or not isinstance(limit, int | float) or math.isnan(limit):
            return None
        pick = min if op_name(node) == "clamp_max" else max
        return replace(form, low=pick(form.low, limit), high=pick(form.high, limit))

    def moved(self, node: Node) -> Affine | None:
        source: Any = node.args[0]
        form, shape = self.forms.get(source), node.meta["val"].shape
        if not form or any(
            t.integers.meta["val"].shape != source.meta["val"].shape for t in form.terms
        ):
            return None
        old = source.meta["val"].shape
        form = form.map_constants(lambda x: x.view([1] * (len(old) - x.dim()) + list(x.shape)))
        if op_name(node) == "permute":
            form = form.map_constants(lambda x: x.permute(node.args[1]))  # type: ignore[arg-type]
        elif all(x.numel() == 1 for x in form.constants()):
            form = form.map_constants(lambda x: x.reshape(()))
        elif (
            op_name(node) == "view"
            and shape[-1:] == old[-1:]
            and all(x.numel() == x.shape[-1] for x in form.constants())
        ):
            form = form.map_constants(torch.flatten)
        else:
            return None
        return replace(form, terms=tuple(self.moved_term(node, term) for term in form.terms))

    def moved_term(self, node: Node, term: Term, *rest: Any) -> Term:
        dtype, arguments = dtype_of(term.integers), (term.integers, *(rest or node.args[1:]))
        return replace(
            term, integers=self.call(node, dtype, node.target, *arguments, **node.kwargs)
        )

    def padded(self, node: Node) -> Affine | None:
        source = self.per_tensor(node.args[0])
        if not source or any(node.args[2:]):
            return None
        form = self.forms[node.args[0]]
        return replace(
            form, terms=(self.moved_term(node, form.terms[0], node.args[1], int(source.zero)),)
        )

    def pooled(self, node: Node) -> Affine | None:
        pool: Any = node.args[0]
        source = self.per_tensor(pool.args[0]) if op_name(pool) == MAX_POOL else None
        if not source or node.args[1] != 0 or source.scale <= 0:
            return None
        dtype = dtype_of(source.integers)
        both = self.call(pool, dtype, pool.target, source.integers, *pool.args[1:])
        return of_integers(
            self.call(node, dtype, operator.getitem, both, 0), source.scale, source.zero
        )

    def summed(self, node: Node) -> Affine | None:
        source = self.per_tensor(node.args[0])
        if not source or not node.meta["val"].numel() or len(node.args) < 2:
            return None
        count = source.integers.meta["val"].numel() // node.meta["val"].numel()
        bound = count * self.forms[node.args[0]].terms[0].limit
        if not isinstance(count, int) or not 0 < bound < 2**31:
            return None
        sums = self.call(
            node,
            torch.int32,
            aten.sum.dim_IntList,
            source.integers,
            *node.args[1:],
            dtype=torch.int32,
        )
        scale = source.scale.reshape(()) / (count if op_name(node) == "mean" else 1)
        return Affine((bounded(sums, scale, bound),), -scale * count * source.zero.reshape(()))

    def form_of(self, node: Node) -> Affine | None:
        name = op_name(node)
        if name in CASTS:
            return of_integers(node.args[0])  # type: ignore[arg-type]
        if node.target is operator.getitem:
            return self.pooled(node)
        rule = Analysis.moved if name in MOVES else RULES.get(name)
        return rule(self, node) if rule else None

    def visit(self, node: Node) -> None:
        """In the order of the graph."""
        if node not in self.known and is_f32(node) and (form := self.form_of(node)):
            self.forms[node] = form


RULES: dict[str, Callable[[Analysis, Node], Affine | None]] = {
    **dict.fromkeys(["dequantize_per_tensor", "dequantize_per_channel"], Analysis.dequantized),
    **dict.fromkeys(["add", "sub"], Analysis.sum_of),
    **dict.fromkeys(["mul", "div"], Analysis.product_of),
    **dict.fromkeys(["relu", "clamp_min", "clamp_max"], Analysis.clamped),
    **dict.fromkeys(["mean", "sum"], Analysis.summed),
    "constant_pad_nd": Analysis.padded,
}
