"""Turns a captured model into one graph, with all work on its weights done in advance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch._prims_common import invert_perm
from torch.export.graph_signature import InputKind
from torch.fx import Graph, GraphModule, Node
from torch.utils import _pytree as pytree

from trihex.capture.capturing import (
    Captured,
    Inputs,
    Model,
    capture,
    is_tensor,
    own_copy,
    placeholders_of,
)
from trihex.capture.state import Buffer, State, changes_last
from trihex.check.reference import Reference, dependents, is_quantized, op_name
from trihex.codegen import attention, origins, ties, windows
from trihex.driver.command import Error
from trihex.driver.launch import identity
from trihex.driver.sizes import Shape, Sizes, resized
from trihex.passes.complexes import split_complex
from trihex.passes.folding import fold_scales
from trihex.passes.integers import compute_in_integers, left_in_float
from trihex.passes.layouts import keep_channels_last
from trihex.passes.low_bit import keep_narrow
from trihex.passes.packing import pack_weights
from trihex.passes.resizing import resize_by_tables
from trihex.passes.sharing import path_to, share_weights
from trihex.passes.subgraphs import simplify_subgraphs

aten = torch.ops.aten


@dataclass
class Frozen:
    """`graph` takes the sizes, inputs, state and weights, all contiguous, and returns the outputs.
    It changes some inputs and state in place. Those two kinds go by their placeholders' names."""

    graph: GraphModule
    weights: list[torch.Tensor]
    inputs: dict[str, torch.Tensor]
    expected: dict[str, torch.Tensor]  # the outputs of eager PyTorch
    original: Reference  # the graph as it was captured
    in_float: dict[str, list[str]]  # a quantized model's ops that compute floats, by module
    captured: Captured
    state: dict[str, Buffer]
    changed: dict[str, str]  # the label of each
    sizes: Sizes
    input_shapes: dict[str, Shape]
    output_shapes: list[Shape]

    @property
    def reference(self) -> Reference | None:
        """Of a quantized model, whose layers are checked one by one."""
        return self.original if is_quantized(self.original.variables) else None

    def tensors(self) -> list[torch.Tensor]:
        state = [buffer.initial for buffer in self.state.values()]
        return [*map(torch.atleast_1d, [*self.inputs.values(), *state]), *self.weights]

    def arguments(self) -> list[Any]:
        return [*self.sizes.traced.values(), *self.tensors()]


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
        # A short filter's bytes and scales take more room than its floats, yet must stay integers.
        if op_name(node) == "dequantize_per_channel" and known[sources[0]].itemsize == 1:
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

    def build(
        self,
        module: GraphModule,
        inputs: dict[Node, torch.Tensor],
        changed: Sequence[Node] = (),
        sizes: int = 0,
    ) -> GraphModule:
        """The last results of `module` are the new values of the inputs that are `changed`."""
        for index in range(sizes):
            self.last_argument = self.graph.placeholder(f"size{index}")
        for node, tensor in inputs.items():
            self.copies[node] = self.argument(f"input{len(self.copies)}", tensor)
        strided = module.graph.find_nodes(op="call_function", target=aten.as_strided.default)
        storages = {path_to(node.all_input_nodes[0])[0] for node in strided} - set(strided)
        for node in module.graph.nodes:
            if node.op == "output":
                self.finish([self.dense(n) for n in node.args[0] if is_tensor(n)], changed)
            elif node not in self.known and node not in inputs:
                copy = self.copy(node)
                self.copies[node] = self.in_order(copy, node) if node in storages else copy
        return GraphModule(module, self.graph)

    def copy(self, node: Node) -> Node:
        """An op that a pass has replaced may give other strides, on which a view would fail."""
        copy = self.graph.node_copy(node, self.lookup)
        if node.target in (aten.view.default, aten._unsafe_view.default):
            copy.target = aten.reshape.default
        copy.meta = ties.meta_with_tie(node)
        origins.label(copy, node)
        return copy

    def in_order(self, copy: Node, node: Node) -> Node:
        """With the strides that `node` had when it was captured."""
        axes = list(node.meta["val"].dim_order())
        permuted = self.graph.call_function(aten.permute.default, (copy, axes))
        stored = self.graph.call_function(windows.dense, (permuted,))
        return self.graph.call_function(aten.permute.default, (stored, invert_perm(axes)))

    def finish(self, results: list[Node], changed: Sequence[Node]) -> None:
        """Inductor turns a scatter whose result is copied back into a store in place."""
        outputs = len(results) - len(changed)
        for node, value in zip(changed, results[outputs:], strict=True):
            self.graph.call_function(aten.copy_.default, (self.copies[node], value))
        self.graph.output(results[:outputs])

    def dense(self, node: Node) -> Node:
        layout: dict[str, Any] = {"memory_format": torch.contiguous_format}
        return self.graph.call_function(aten.clone.default, (self.lookup(node),), layout)


def eager(captured: Captured) -> dict[str, torch.Tensor]:
    call = captured.example.map(own_copy)
    leaves, _ = pytree.tree_flatten_with_path(captured.module(*call.args, **call.kwargs))
    return {
        f"output{pytree.keystr(path)}": own_copy(leaf)
        for path, leaf in leaves
        if isinstance(leaf, torch.Tensor)
    }


def sort_arguments(
    captured: Captured, state: State, changed: list[Node]
) -> tuple[dict[Node, Any], dict[Node, torch.Tensor], dict[Node, Buffer]]:
    """The constants, the inputs and the state. A tensor with several names keeps only one."""
    program, given = captured.program, iter(captured.example.leaves())
    stored = {**program.state_dict, **program.constants}
    known, inputs, buffers = {}, {}, {}
    first: dict[Any, Node] = {}
    for node, spec in placeholders_of(program):
        is_input = spec.kind == InputKind.USER_INPUT
        value = next(given) if is_input else stored[spec.target]
        if not isinstance(value, torch.Tensor):
            known[node] = value
        elif is_input:
            inputs[node] = value
        elif (same := first.setdefault(identity(value), node)) is not node:
            node.replace_all_uses_with(same)
            changed[:] = [same if other is node else other for other in changed]
            known[node] = value
        elif buffer := state.buffer_of(value, spec.target):
            buffers[node] = buffer
        else:
            known[node] = value
    return known, inputs, buffers


def simplify(module: GraphModule, known: dict[Node, Any], math: str) -> dict[str, list[str]]:
    """`known` has the values of the constants, and gains all that follows from them. Returns the
    ops that are left in float."""
    attention.read_in_place(module.graph)
    split_complex(module.graph, known)
    fold(module.graph, known)
    if math != "strict":
        compute_in_integers(module.graph, known)
        fold_scales(module.graph, known)
    keep_narrow(module.graph, known, math)
    in_float = left_in_float(module.graph, known)
    simplify_subgraphs(module, known, partial(simplify, math=math))
    resize_by_tables(module.graph, known)
    keep_channels_last(module.graph, known)
    pack_weights(module.graph, known)
    share_weights(module.graph, known)
    return in_float


def freeze_entry(captured: Captured, state: State, math: str) -> Frozen:
    program, changed = captured.program, changes_last(captured)
    known, given, buffers = sort_arguments(captured, state, changed)
    sizes = Sizes(program, given)
    shapes = {node.name: sizes.shape_of(node) for node in given}
    results: Any = program.graph.output_node().args[0]
    output_shapes = [sizes.shape_of(node) for node in results if is_tensor(node)]
    sizes.values_for(shapes, list(given.values()))
    given = {n: own_copy(resized(x, shapes[n.name], sizes.traced)) for n, x in given.items()}
    inputs = given | {node: buffer.initial for node, buffer in buffers.items()}

    original = Reference(program.graph_module, known | inputs, dependents(program.graph, inputs))
    in_float = simplify(program.graph_module, known, math)
    rebuilder = Rebuilder(known)
    graph = rebuilder.build(program.graph_module, inputs, changed, len(sizes.all))

    with state.restored():
        expected = eager(captured)
    if not expected and not changed:
        raise Error("the model returns no tensor")
    return Frozen(
        graph,
        rebuilder.weights,
        {node.name: tensor for node, tensor in given.items()},
        expected,
        original,
        in_float if is_quantized(original.variables) else {},
        captured,
        {node.name: buffer for node, buffer in buffers.items()},
        {n.name: f"state[{buffers[n].label!r}]" if n in buffers else n.name for n in changed},
        sizes,
        shapes,
        output_shapes[: len(expected)],
    )


def freeze(model: Model, example_inputs: Inputs, math: str = "default") -> Frozen:
    """A model with one entry point, and fixed shapes."""
    captured = capture(model, example_inputs)
    return freeze_entry(captured, State([captured]), math)
