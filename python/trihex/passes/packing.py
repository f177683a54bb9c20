"""Lays out the constant weights of float convolutions as their kernels read them."""

from typing import Any

import torch
from torch.fx import Graph, Node

from trihex.codegen import convolutions
from trihex.passes.folding import constant

aten = torch.ops.aten


def pack(node: Node, known: dict[Node, Any]) -> None:
    x, weight, bias, *parameters = node.args
    assert isinstance(x, Node) and isinstance(weight, Node)
    if weight not in known or not convolutions.is_planned(x.meta["val"], known[weight]):
        return
    plan = convolutions.plan(known[weight], convolutions.Convolution.of(x.meta["val"], *parameters))

    def convolve(x: torch.Tensor, packed: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
        return convolutions.finished(plan.run(x.movedim(1, -1), packed), bias, x.dtype)

    node.target, node.args = convolve, (x, constant(node.graph, known, plan.weight), bias)


def pack_weights(graph: Graph, known: dict[Node, Any]) -> None:
    """`known` has the value of each constant node, and gains the new weights."""
    for node in list(graph.nodes):
        if node.target is aten.convolution.default and node not in known:
            pack(node, known)
