"""The flow of values through a graph that Inductor has scheduled, across its kernels and buffers."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from torch._inductor import ir
from torch._inductor.scheduler import NopKernelSchedulerNode, SchedulerNode
from torch.fx import Node
from torch.utils._pytree import tree_leaves


@dataclass(eq=False)
class Value:
    """`op` is one of Inductor's elementwise ops, or the kind of a reduction, or one of these:

    buffer    holds its operands: all that is ever written to one piece of memory
    input     what the caller put in a buffer
    dot       a matrix product or a convolution
    opaque    anything else, such as an op of the host or a user's kernel
    """

    op: str
    operands: list["Value"] = field(default_factory=list)
    constant: float | None = None


def ops_in(nodes: Iterable[Any]) -> list[Any]:
    return [part for node in nodes for part in node.get_nodes()]


def nodes_in(arguments: list[Any]) -> list[Node]:
    return [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, Node)]


class Dataflow:
    def __init__(self, graph: Any, nodes: list[Any]) -> None:
        self.values: list[Value] = []
        self.buffers: dict[str, Value] = {}
        self.share_memory(ops_in(nodes))
        self.inputs = {name: self.add("input") for name in [*graph.graph_inputs, *graph.constants]}
        for name, value in self.inputs.items():
            self.buffer(name).operands.append(value)
        for node in ops_in(nodes):
            self.add_node(node)

    def add(self, op: str, operands: Iterable[Value] = (), constant: float | None = None) -> Value:
        self.values.append(Value(op, list(operands), constant))
        return self.values[-1]

    def buffer(self, name: str) -> Value:
        if name not in self.buffers:
            self.buffers[name] = self.add("buffer")
        return self.buffers[name]

    def share_memory(self, nodes: list[Any]) -> None:
        """A buffer gets a new name at each update, and each part of a concatenation has its own."""
        groups: dict[str, set[str]] = {}
        for output in (output for node in nodes for output in node.get_outputs()):
            names = [output.get_name(), *output.get_aliases(), *output.get_mutations()]
            group = {other for name in names for other in groups.get(name, [name])}
            groups.update(dict.fromkeys(group, group))
        for name, group in groups.items():
            self.buffers[name] = self.buffer(min(group))

    def add_node(self, node: Any) -> None:
        if isinstance(node, NopKernelSchedulerNode):
            return
        if isinstance(node.node, ir.TemplateBuffer):
            matrices: Any = node.node.inputs
            result = self.add("dot", [self.buffer(x.get_name()) for x in matrices])
        elif isinstance(node, SchedulerNode):
            self.add_block(node._body.root_block)
            return
        else:
            result = self.add("opaque", [self.buffer(x.name) for x in node.read_writes.reads])
        for output in node.get_outputs():
            self.buffer(output.get_name()).operands.append(result)

    def add_block(self, block: Any) -> list[Value]:
        """Returns the block's results."""
        values: dict[Node, Value] = {}
        for node in block.graph.nodes:
            arguments = [*node.args, *node.kwargs.values()]
            operands = [values[a] for a in nodes_in(arguments) if a in values]
            if node.op == "output":
                return operands
            if node.op == "call_method":
                values[node] = self.add_op(node.target, arguments[1:], operands)
            elif node.target is operator.getitem:
                values[node] = operands[0]
            elif node.target in block.body.subblocks:
                inside = self.add_block(block.body.subblocks[node.target])
                values[node] = self.add("where", [operands[0], *inside, *operands[1:]])
            elif node.op == "call_module" and node.target != "get_index":
                values[node] = self.add("opaque", operands)
        return []

    def add_op(self, op: str, arguments: list[Any], operands: list[Value]) -> Value:
        if op == "load":
            return self.buffer(arguments[0])
        if op == "constant":
            return self.add(op, constant=float(arguments[0]))
        if op == "reduction":
            return self.add(arguments[2], operands)
        if op in ("store", "store_reduction"):
            self.buffer(arguments[0]).operands += operands
            return operands[0]
        if op == "to_dtype" and arguments[1].is_floating_point:
            return operands[0]
        if op == "bucketize":
            operands = [*operands, self.buffer(arguments[1][0])]
        return self.add(op, operands)
