"""Does the work on the weights of branches and loops in advance, as for the rest of the graph.

A subgraph gets its weights as operands, so by itself it would transpose or dequantize them at each
run. It is simplified knowing their values, and then takes what is left of them instead.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch._inductor.lowering import clone, register_lowering
from torch.fx import Graph, GraphModule, Node, map_arg
from torch.utils._pytree import tree_leaves

from trihex.codegen import control
from trihex.passes.folding import constant

HIGHER_ORDER = [getattr(torch.ops.higher_order, name) for name in control.OPS]

Known = dict[Node, Any]
Simplify = Callable[[GraphModule, Known], object]


@torch.library.custom_op("trihex::fresh", mutates_args=())
def fresh(x: torch.Tensor) -> torch.Tensor:
    """A clone that Inductor does not remove. It would count twice the offset of a result that is a
    view, and refuse one that is a weight."""
    return x.clone()


fresh.register_fake(torch.empty_like)
FRESH = torch.ops.trihex.fresh.default
register_lowering(FRESH, type_promotion_kind=None)(clone)


class Subgraph:
    """A copy, since the reference of a quantized model runs the original."""

    def __init__(self, original: GraphModule, operands: list[Any], known: Known) -> None:
        """`operands` are the last of its arguments."""
        graph = Graph()
        graph.output(graph.graph_copy(original.graph, {}))
        self.module, self.graph = GraphModule(original, graph), graph
        placeholders = graph.find_nodes(op="placeholder")
        pairs = zip(placeholders[len(placeholders) - len(operands) :], operands, strict=True)
        self.known = {node: known[operand] for node, operand in pairs if operand in known}

    def weights(self) -> list[Node]:
        used = [
            x for x in self.graph.nodes if x in self.known and x.users.keys() - self.known.keys()
        ]
        return [node for node in used if isinstance(self.known[node], torch.Tensor)]

    def take(self, weights: list[Node]) -> None:
        """Adds an argument for each weight, its own or not, and drops all else that is known."""
        first_op = next(node for node in self.graph.nodes if node.op != "placeholder")
        with self.graph.inserting_before(first_op):
            arguments = [self.graph.placeholder(f"weight{i}") for i in range(len(weights))]
            for weight, argument in zip(weights, arguments, strict=True):
                if weight in self.known:
                    weight.replace_all_uses_with(argument)
        output = self.graph.output_node()
        with self.graph.inserting_before(output):
            output.args = map_arg(output.args, lambda x: self.graph.call_function(FRESH, (x,)))
        for node in reversed(self.graph.nodes):
            if node in self.known and not node.users:
                self.graph.erase_node(node)
        self.module.recompile()


def simplify_subgraphs(module: GraphModule, known: Known, simplify: Simplify) -> None:
    for node in [node for node in module.graph.nodes if node.target in HIGHER_ORDER]:
        *others, operands = node.args
        getters = [x for x in tree_leaves(others) if isinstance(x, Node) and x.op == "get_attr"]
        subgraphs = [Subgraph(getattr(module, str(x.target)), operands, known) for x in getters]
        weights: dict[Node, Node] = {}
        for subgraph in subgraphs:
            simplify(subgraph.module, subgraph.known)
            for weight in subgraph.weights():
                weights[weight] = constant(module.graph, known, subgraph.known[weight])
        for getter, subgraph in zip(getters, subgraphs, strict=True):
            subgraph.take(list(weights))
            getter.target = f"{getter.name}_simplified"
            module.add_module(getter.target, subgraph.module)
        node.args = (*others, (*(x for x in operands if x not in known), *weights.values()))
