"""Captures a model as one graph of fixed shapes, with all work on its weights done in advance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Graph, GraphModule, Node
from torch.utils import _pytree as pytree

from trihex import inductor, origins, ties
from trihex.command import Error
from trihex.complexes import split_complex
from trihex.failures import explained
from trihex.folding import fold_scales
from trihex.integers import compute_in_integers, left_in_float
from trihex.packing import pack_weights
from trihex.reference import Reference, dependents, is_quantized
from trihex.tolerance import nudged

aten = torch.ops.aten


@dataclass
class Call:
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


Model = Callable[..., Any]
Inputs = torch.Tensor | Sequence[Any] | Mapping[str, Any] | Call


@dataclass
class Frozen:
    """`graph` takes the inputs and then the weights, all contiguous, and returns the outputs."""

    graph: GraphModule
    weights: list[torch.Tensor]
    inputs: dict[str, torch.Tensor]
    expected: dict[str, torch.Tensor]  # the outputs of eager PyTorch
    from_nudged: dict[str, torch.Tensor]  # and for inputs that are an ulp away
    original: Reference  # the graph as it was captured
    in_float: dict[str, list[str]]  # a quantized model's ops that compute floats, by module

    @property
    def reference(self) -> Reference | None:
        """Of a quantized model, whose layers are checked one by one."""
        return self.original if is_quantized(self.original.variables) else None

    def arguments(self) -> list[torch.Tensor]:
        return [*self.inputs.values(), *self.weights]


class Function(torch.nn.Module):
    def __init__(self, function: Model) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Any, **named: Any) -> Any:
        return self.function(*inputs, **named)


def as_module(model: Model) -> torch.nn.Module:
    return model if isinstance(model, torch.nn.Module) else Function(model)


def own_copy(tensor: torch.Tensor) -> torch.Tensor:
    if not tensor.is_cpu:
        raise Error(f"the model and its inputs must be on the CPU, not on {tensor.device}")
    return tensor.detach().clone(memory_format=torch.contiguous_format)


def split_inputs(inputs: Inputs) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(inputs, torch.Tensor):
        inputs = (inputs,)
    if not isinstance(inputs, Call):
        inputs = Call((), dict(inputs)) if isinstance(inputs, Mapping) else Call(tuple(inputs), {})
    args, kwargs = pytree.tree_map_only(torch.Tensor, own_copy, (inputs.args, inputs.kwargs))
    return args, kwargs


def total_bytes(values: Any) -> int:
    tensors = [leaf for leaf in pytree.tree_leaves(values) if isinstance(leaf, torch.Tensor)]
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors)


def fold(graph: Graph, known: dict[Node, Any]) -> None:
    """Adds to `known` what follows from it, unless that takes more room, as dequantizing does."""
    for node in graph.nodes:
        sources = node.all_input_nodes
        if node.op != "call_function" or not sources or not all(n in known for n in sources):
            continue
        if node.is_impure() or isinstance(node.target, torch._ops.HigherOrderOperator):
            continue
        if total_bytes(node.meta.get("val")) <= total_bytes([known[n] for n in sources]):
            args, kwargs = torch.fx.map_arg((node.args, node.kwargs), known.__getitem__)
            known[node] = node.target(*args, **kwargs)


class Rebuilder:
    """Copies what is left after folding. Each value that it needs becomes an argument."""

    def __init__(self, known: dict[Node, Any]) -> None:
        self.known = known
        self.graph = Graph()
        self.weights: list[torch.Tensor] = []
        self.copies: dict[Node, Any] = {}
        self.last_argument: Node | None = None

    def argument(self, name: str, tensor: torch.Tensor) -> Node:
        """Inductor would read a tensor of no axes on the host, so each gets at least one."""
        with self.graph.inserting_after(self.last_argument):
            node = self.last_argument = self.graph.placeholder(name)
        return node if tensor.dim() else self.graph.call_function(aten.view.default, (node, []))

    def weight(self, node: Node) -> Any:
        value = self.known[node]
        if not isinstance(value, torch.Tensor):
            return value
        self.weights.append(torch.atleast_1d(own_copy(value)))
        return self.argument(f"weight{len(self.weights)}", value)

    def lookup(self, node: Node) -> Any:
        if node not in self.copies:
            self.copies[node] = self.weight(node)
        return self.copies[node]

    def build(self, module: GraphModule, inputs: dict[Node, torch.Tensor]) -> GraphModule:
        for node, tensor in inputs.items():
            self.copies[node] = self.argument(f"input{len(self.copies)}", tensor)
        for node in module.graph.nodes:
            if node.op == "output":
                self.graph.output([self.dense(n) for n in node.args[0] if is_tensor(n)])
            elif node not in self.known and node not in inputs:
                self.copies[node] = self.graph.node_copy(node, self.lookup)
                self.copies[node].meta = ties.meta_with_tie(node)
                origins.label(self.copies[node], node)
        return GraphModule(module, self.graph)

    def dense(self, node: Node) -> Node:
        layout: dict[str, Any] = {"memory_format": torch.contiguous_format}
        return self.graph.call_function(aten.clone.default, (self.lookup(node),), layout)


def is_tensor(node: object) -> bool:
    return isinstance(node, Node) and isinstance(node.meta.get("val"), torch.Tensor)


def exported(module: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Plain tracing takes more models than Dynamo, but only Dynamo sees a `@triton.jit` launch."""
    try:
        return torch.export.export(module, args, kwargs)
    except RuntimeError as error:
        if "Raw Triton kernel" not in str(error):
            raise
    return torch.export.export(module, args, kwargs, strict=True)


def capture(model: Model, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    module = as_module(model)
    # Inductor turns small products into sums, in which the passes here would not know them.
    products = {aten.mm.default, aten.addmm.default, aten.bmm.default}
    rules = {op: rule for op, rule in inductor.decompositions().items() if op not in products}
    with explained("capture", model):
        program = exported(module, args, kwargs).run_decompositions(rules)
    for output in program.graph_signature.output_specs:
        if output.kind not in (OutputKind.USER_OUTPUT, OutputKind.TOKEN):
            raise Error(
                f"the model changes {output.target} in place, but an exported model keeps no "
                "state: call model.eval(), or return the new value as an output"
            )
    if ops := {str(n.target) for n in program.graph.nodes if n.meta.get("unbacked_bindings")}:
        raise Error(
            "these ops cannot be exported, as their data decides a size or a Python number: "
            + ", ".join(sorted(ops))
        )
    for node in program.graph.find_nodes(
        op="call_function", target=aten._assert_tensor_metadata.default
    ):
        program.graph.erase_node(node)
    return program


def eager(model: Model, args: Any, kwargs: Any) -> dict[str, torch.Tensor]:
    leaves, _ = pytree.tree_flatten_with_path(model(*args, **kwargs))
    return {
        f"output{pytree.keystr(path)}": leaf.detach()
        for path, leaf in leaves
        if isinstance(leaf, torch.Tensor)
    }


def eager_on_nudged(model: Model, args: Any, kwargs: Any) -> dict[str, torch.Tensor]:
    try:
        return eager(model, *pytree.tree_map_only(torch.Tensor, nudged, (args, kwargs)))
    except (RuntimeError, IndexError, ValueError):  # an input was at the edge of what is valid
        return {}


def reference_for(
    module: GraphModule, known: dict[Node, Any], inputs: dict[Node, torch.Tensor]
) -> Reference:
    return Reference(module, known | inputs, dependents(module.graph, inputs))


def freeze(model: Model, example_inputs: Inputs, math: str = "default") -> Frozen:
    args, kwargs = split_inputs(example_inputs)
    program = capture(model, args, kwargs)
    stored = {**program.state_dict, **program.constants}
    given = iter(pytree.tree_leaves((args, kwargs)))
    known: dict[Node, Any] = {}
    inputs: dict[Node, torch.Tensor] = {}
    placeholders = program.graph.find_nodes(op="placeholder")
    for node, spec in zip(placeholders, program.graph_signature.input_specs, strict=True):
        if spec.kind == InputKind.TOKEN:
            raise Error(f"these ops cannot be exported: {next(iter(node.users)).args[1]}")
        value = next(given) if spec.kind == InputKind.USER_INPUT else stored[spec.target]
        is_input = spec.kind == InputKind.USER_INPUT and isinstance(value, torch.Tensor)
        (inputs if is_input else known)[node] = value
    reference = reference_for(program.graph_module, known, inputs)
    split_complex(program.graph, known)
    fold(program.graph, known)
    if math != "strict":
        compute_in_integers(program.graph, known)
        fold_scales(program.graph, known)
    in_float = left_in_float(program.graph, known) if is_quantized(reference.variables) else {}
    pack_weights(program.graph, known)
    rebuilder = Rebuilder(known)
    graph = rebuilder.build(program.graph_module, inputs)

    expected = eager(model, args, kwargs)
    if not expected:
        raise Error("the model returns no tensor")
    named = {node.name: torch.atleast_1d(tensor) for node, tensor in inputs.items()}
    from_nudged = {} if is_quantized(reference.variables) else eager_on_nudged(model, args, kwargs)
    return Frozen(graph, rebuilder.weights, named, expected, from_nudged, reference, in_float)
