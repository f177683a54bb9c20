"""Runs a quantized model's captured graph eagerly, and finds how far rounding can move its values.

A sum that lands near a tie may round either way. So each value is computed three times: as it is,
and with every operand of a rounding pushed one way and then the other.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Interpreter, Node, map_arg

from trihex.check.tolerance import default_tolerance, layer_scales
from trihex.codegen import ties

PRODUCTS = {"convolution", "mm", "bmm", "addmm", "baddbmm", "_int_mm", "attention"}
QUANTIZERS = {
    "quantize_per_tensor",
    "quantize_per_channel",
    "quantize_per_token",
    "quantize_affine",
}
TO_NEAREST = QUANTIZERS | {"round"}
TRUNCATIONS = {"floor", "ceil", "trunc"}
CASTS = {"_to_copy", "convert_element_type"}

# How far to push each element of a rounding's operand.
Push = Callable[[Node, list[Any]], torch.Tensor]


def op_name(node: Node) -> str:
    return str(getattr(getattr(node.target, "overloadpacket", None), "__name__", ""))


def module_path(node: Node) -> str:
    paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values()]
    return str(paths[-1]) if paths else ""


def dtype_of(node: Any) -> torch.dtype:
    return getattr(node.meta.get("val"), "dtype", torch.bool)


def is_f32(node: Node) -> bool:
    return dtype_of(node) == torch.float32


def is_rounding(node: Node) -> bool:
    is_integer = not dtype_of(node).is_floating_point and dtype_of(node) != torch.bool
    rounds = op_name(node) in TO_NEAREST | TRUNCATIONS or (op_name(node) in CASTS and is_integer)
    return rounds and dtype_of(node.args[0]).is_floating_point


def dependents(graph: Graph, inputs: Any) -> set[Node]:
    found = set(inputs)
    for node in graph.nodes:
        if not found.isdisjoint(node.all_input_nodes):
            found.add(node)
    return found


def is_quantized(variables: set[Node]) -> bool:
    """Other models that round are held to PyTorch's very answer, as docs/numbers.md promises."""
    ops = set(map(op_name, variables))
    rounds = any(
        op_name(node) == "round" or (is_rounding(node) and dtype_of(node).itemsize <= 2)
        for node in variables
    )
    return bool(ops & QUANTIZERS) or (rounds and bool(ops & PRODUCTS))


def within_tolerance(share: float | None) -> Push:
    def push(node: Node, args: list[Any]) -> torch.Tensor:
        x: torch.Tensor = args[0]
        return layer_scales(x) * (default_tolerance(x.dtype) if share is None else share)

    return push


def dither() -> Push:
    """Half a unit with a random sign, which is as far as two runs of a model can drift apart."""
    generator = torch.Generator().manual_seed(0)

    def push(node: Node, args: list[Any]) -> torch.Tensor:
        x: torch.Tensor = args[0]
        scale = 2 if op_name(node) == "quantize_affine" else 1
        unit = torch.as_tensor(args[scale]).min().item() if op_name(node) in QUANTIZERS else 1
        return (torch.randint(2, x.shape, generator=generator) - 0.5).to(x.dtype) * unit * (x != 0)

    return push


@dataclass
class Value:
    """`pushed` is empty while no rounding has affected the value."""

    nominal: Any
    pushed: tuple[Any, ...] = ()

    def radius(self) -> torch.Tensor:
        radius = torch.zeros(self.nominal.shape, dtype=torch.float64)
        for other in self.pushed:
            distance = (other.double() - self.nominal.double()).abs()
            radius = radius.maximum(distance.nan_to_num(0, 0, 0))
        return radius


class Reference:
    def __init__(self, module: GraphModule, arguments: Mapping[Node, Any], variables: set[Node]):
        """Ties the nodes of `module`, and keeps a copy of it that later passes leave alone."""
        graph = Graph()
        copies: dict[Node, Node] = {}
        graph.output(graph.graph_copy(module.graph, copies))
        for node in variables & copies.keys():
            ties.tie(node, copies[node].name)
        self.interpreter = Interpreter(GraphModule(module, graph))
        self.arguments = {copies[node]: value for node, value in arguments.items()}
        self.named = {node.name: copies[node] for node in arguments}
        self.variables = {copies[node] for node in variables & copies.keys()}

    def set_arguments(self, values: Mapping[str, torch.Tensor]) -> None:
        """Gives the inputs and the state, by their placeholders' names, the values of a call."""
        self.arguments |= {self.named[name]: value for name, value in values.items()}

    def compute(self, node: Node, values: dict[Node, Value], push: Push | None) -> Value:
        def operands(pick: Callable[[Value], Any]) -> tuple[list[Any], Any]:
            args, kwargs = map_arg((node.args, node.kwargs), lambda x: pick(values[x]))
            return list(args), kwargs

        def call(args: list[Any], kwargs: Any) -> Any:
            return getattr(self.interpreter, node.op)(node.target, tuple(args), kwargs)

        args, kwargs = operands(lambda value: value.nominal)
        rounds = push and node in self.variables and is_rounding(node)
        if not rounds and not any(values[x].pushed for x in node.all_input_nodes):
            return Value(call(args, kwargs))
        step = push(node, args) if push and rounds else None
        sides = [
            operands(lambda v, side=side: v.pushed[side] if v.pushed else v.nominal)  # type: ignore[misc]
            for side in range(2)
        ]
        for (moved, _), sign in zip(sides, (1, -1), strict=True):
            if step is not None:
                # A whole number that is truncated was rounded before, or is exact.
                is_free = op_name(node) in TO_NEAREST or moved[0] != moved[0].round()
                moved[0] = moved[0] + sign * step * is_free
        return Value(call(args, kwargs), tuple(call(*side) for side in sides))

    def run(
        self, push: Push | None, stored: Mapping[str, torch.Tensor]
    ) -> Iterator[tuple[Node, Value]]:
        """Yields each value. One that is in `stored` is then replaced by that for what follows."""
        values = {node: Value(value) for node, value in self.arguments.items()}
        for node in self.interpreter.graph.nodes:
            if node.op in ("placeholder", "output"):
                continue
            values[node] = self.compute(node, values, push)
            yield node, values[node]
            if node.name in stored:
                values[node] = Value(stored[node.name])
            for dead in self.interpreter.user_to_last_uses.get(node, []):
                del values[dead]

    def outputs(self) -> list[Node]:
        results: Any = self.interpreter.graph.output_node().args[0]
        return [x for x in results if isinstance(x, Node) and torch.is_tensor(x.meta.get("val"))]

    def fitting(self, stored: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """A tie that a pass left on a tensor of another shape or type does not hold its value."""
        examples = {node.name: node.meta.get("val") for node in self.variables}
        return {
            name: tensor
            for name, tensor in stored.items()
            if isinstance(example := examples.get(name), torch.Tensor)
            and (example.dim(), example.dtype) == (tensor.dim(), tensor.dtype)
            and all(
                not isinstance(size, int) or size == found
                for size, found in zip(example.shape, tensor.shape, strict=True)
            )
        }
