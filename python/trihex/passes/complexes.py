"""Rewrites a captured graph's complex tensors as pairs of real ones, which Inductor can compile."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._dispatch.python import enable_python_dispatcher
from torch.fx import Graph, Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree

from trihex.codegen import inductor, ties
from trihex.driver.command import Error
from trihex.passes import fourier
from trihex.passes.fourier import Parts

aten = torch.ops.aten


def parts(x: Any) -> Any:
    """Of a pair, a real tensor or a number."""
    if isinstance(x, tuple):
        return x
    return (x, torch.zeros_like(x)) if isinstance(x, Tensor) else (x.real, x.imag)


def is_real(x: Any) -> bool:
    return not isinstance(x, tuple | complex)


def multiply(x: Any, y: Any, product: Callable[[Any, Any], Any] = lambda a, b: a * b) -> Parts:
    (a, b), (c, d) = parts(x), parts(y)
    if is_real(y):
        return product(a, c), product(b, c)
    if is_real(x):
        return product(a, c), product(a, d)
    return product(a, c) - product(b, d), product(a, d) + product(b, c)


def add(x: Any, y: Any, alpha: Any = 1) -> Parts:
    (a, b), (c, d) = parts(x), parts(y) if alpha == 1 else multiply(y, alpha)
    return a + c, b + d


def divide(x: Any, y: Any) -> Parts:
    """Scaling keeps the divisor's square from overflowing."""
    (a, b), (c, d) = parts(x), parts(y)
    if is_real(y):
        return a / c, b / c
    if isinstance(y, complex):
        return multiply(x, 1 / y)
    size = torch.maximum(c.abs(), d.abs())
    c, d = c / size, d / size
    norm = (c * c + d * d) * size
    return (a * c + b * d) / norm, (b * c - a * d) / norm


def polar(size: Tensor, angle: Tensor) -> Parts:
    return size * angle.cos(), size * angle.sin()


def reinterpret(x: Any, dtype: torch.dtype) -> Any:
    if dtype.is_complex:
        return x if isinstance(x, tuple) else (x[..., 0::2], x[..., 1::2])
    return torch.stack(x, -1).flatten(-2)


def convert(x: Any, dtype: torch.dtype | None = None, **_: object) -> Any:
    real, imaginary = parts(x)
    if dtype == torch.bool:
        return (real != 0) | (imaginary != 0)
    if dtype and not dtype.is_complex:
        return real.to(dtype)
    return (real.to(dtype.to_real()), imaginary.to(dtype.to_real())) if dtype else x


def on_each(op: Any) -> Callable[..., Parts]:
    """For an op that only moves or sums the elements of its first operand."""

    def rule(x: Parts, *args: Any, **kwargs: Any) -> Parts:
        return op(x[0], *args, **kwargs), op(x[1], *args, **kwargs)

    return rule


def concatenate(tensors: list[Any], dim: int = 0) -> Parts:
    reals, imaginaries = zip(*map(parts, tensors), strict=True)
    return torch.cat(reals, dim), torch.cat(imaginaries, dim)


def pad(x: Parts, padding: list[int], value: complex = 0) -> Parts:
    return aten.constant_pad_nd(x[0], padding, value.real), aten.constant_pad_nd(
        x[1], padding, value.imag
    )


def where(condition: Tensor, x: Any, y: Any) -> Parts:
    (a, b), (c, d) = parts(x), parts(y)
    return torch.where(condition, a, c), torch.where(condition, b, d)


LINEAR = [
    *(aten.alias, aten.clone, aten.expand, aten.permute, aten.squeeze, aten.unsqueeze, aten.slice),
    *(aten.select, aten.flip, aten.index, aten._unsafe_index, aten.neg, aten.sum, aten.mean),
]
RULES: dict[Any, Callable[..., Any]] = {op: on_each(op) for op in LINEAR} | {
    aten._fft_r2c: fourier.r2c,
    aten._fft_c2r: fourier.c2r,
    aten._fft_c2c: fourier.c2c,
    aten.view.default: on_each(torch.reshape),
    aten.view.dtype: reinterpret,
    aten.view_as_real: lambda x: torch.stack(x, -1),
    aten.view_as_complex: lambda x: (x[..., 0], x[..., 1]),
    aten.complex: lambda real, imaginary: (real, imaginary),
    aten.polar: polar,
    aten.abs: lambda x: torch.hypot(*x),
    aten.angle: lambda x: torch.atan2(x[1], x[0]),
    aten.exp: lambda x: polar(x[0].exp(), x[1]),
    aten._conj: lambda x: (x[0], -x[1]),
    aten._conj_physical: lambda x: (x[0], -x[1]),
    aten.add: add,
    aten.sub: lambda x, y, alpha=1: add(x, y, -alpha),
    aten.mul: multiply,
    aten.div.Tensor: divide,
    aten.mm: lambda x, y: multiply(x, y, torch.mm),
    aten.bmm: lambda x, y: multiply(x, y, torch.bmm),
    aten.cat: concatenate,
    aten.constant_pad_nd: pad,
    aten.where: where,
    aten._to_copy: convert,
    torch.ops.prims.convert_element_type: convert,
}


def is_complex(node: Node) -> bool:
    return any(
        torch.is_tensor(x) and x.is_complex() for x in pytree.tree_leaves(node.meta.get("val"))
    )


class Splitter:
    def __init__(self, graph: Graph, known: dict[Node, Any]) -> None:
        self.graph, self.known = graph, known
        self.pairs: dict[Node, tuple[Node, Node]] = {}

    def constant(self, value: Tensor, example: Any) -> Node:
        node = self.graph.create_node("call_function", aten.empty.memory_format, (value.shape,))
        node.meta["val"], self.known[node] = example, value
        return node

    def split_constant(self, node: Node) -> None:
        value, example = self.known[node].resolve_conj(), node.meta["val"].resolve_conj()
        real = self.constant(value.real.contiguous(), example.real.contiguous())
        self.pairs[node] = real, self.constant(value.imag.contiguous(), example.imag.contiguous())

    def inline(self, node: Node, rule: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Traces the rule, and copies its ops into the graph in place of `node`."""
        leaves, structure = pytree.tree_flatten((args, kwargs))
        operands = [leaf for leaf in leaves if isinstance(leaf, Node)]
        wanted = node.meta["val"]

        def call(*tensors: Tensor) -> Any:
            given = iter(tensors)
            filled = [next(given) if isinstance(leaf, Node) else leaf for leaf in leaves]
            args, kwargs = pytree.tree_unflatten(filled, structure)
            # A real operand may leave a part of the result smaller, or of another type.
            dtype = wanted.dtype.to_real()
            return [
                x.to(dtype).expand(wanted.shape) for x in pytree.tree_leaves(rule(*args, **kwargs))
            ]

        # The ops of C++ would fix dynamic sizes.
        with wanted.fake_mode, enable_python_dispatcher():
            values = [operand.meta["val"] for operand in operands]
            examples = pytree.tree_map_only(Tensor, Tensor.detach, values)
            traced = make_fx(call, inductor.decompositions())(*examples)
        copies = dict(zip(traced.graph.find_nodes(op="placeholder"), operands, strict=True))
        for step in traced.graph.nodes:
            if step.op == "get_attr":
                copies[step] = self.constant(getattr(traced, step.target), step.meta["val"])
            elif step.op == "call_function":
                copies[step] = self.graph.node_copy(step, copies.__getitem__)
                copies[step].meta["nn_module_stack"] = node.meta.get("nn_module_stack", {})
        results: Any = traced.graph.output_node().args[0]
        return [copies[result] for result in results]

    def replace(self, node: Node, rule: Callable[..., Any], args: Any, kwargs: Any) -> None:
        args, kwargs = torch.fx.map_arg((args, kwargs), lambda x: self.pairs.get(x, x))
        results = self.inline(node, rule, args, kwargs)
        if is_complex(node):
            self.pairs[node] = results[0], results[1]
            return
        if tie := ties.tie_of(node):
            ties.tie(results[0], *tie)
        node.replace_all_uses_with(results[0])

    def split(self, node: Node) -> None:
        rule = RULES.get(node.target) or RULES.get(getattr(node.target, "overloadpacket", None))
        if not rule:
            raise Error(f"{node.target} on complex numbers cannot be exported")
        # A power spectrum needs no square root.
        for user in list(node.users) if node.target is aten.abs.default else []:
            if user.target is aten.pow.Tensor_Scalar and user.args[1] == 2:
                self.replace(user, lambda x: x[0] * x[0] + x[1] * x[1], node.args, {})
        self.replace(node, rule, node.args, node.kwargs)


def split_complex(graph: Graph, known: dict[Node, Any]) -> None:
    """`known` has the values of the graph's constants, and gains those of the new ones."""
    splitter = Splitter(graph, known)
    nodes = [n for n in graph.nodes if any(map(is_complex, [n, *n.all_input_nodes]))]
    for node in nodes:
        if node.op in ("placeholder", "output") and node not in known:
            raise Error("a complex input or output cannot be exported: use torch.view_as_real")
        with graph.inserting_before(node if node.op != "placeholder" else first_op(graph)):
            if node not in known:
                splitter.split(node)
            elif is_complex(node):
                splitter.split_constant(node)
    if nodes:
        graph.eliminate_dead_code()


def first_op(graph: Graph) -> Node:
    first: Node = next(node for node in graph.nodes if node.op != "placeholder")
    return first
