"""Keeps a quantized model's values as integers, wherever its graph shows them to be."""

import itertools
from typing import Any

import torch
from torch.fx import Graph, Node

from trihex.check.reference import dtype_of, module_path, op_name
from trihex.passes.affine import MOVES, Analysis
from trihex.passes.integer_products import PRODUCT_REWRITES
from trihex.passes.requantizing import Tables, quantize_earlier, requantize
from trihex.passes.resizing import interpolate_bytes

REWRITES = PRODUCT_REWRITES | {"upsample_bilinear2d": interpolate_bytes}


def slice_pieces(split: Node) -> None:
    """The analysis follows a tensor through a slice, but not through a tuple."""
    axis: Any = split.args[2] if len(split.args) > 2 else split.kwargs.get("dim", 0)
    ends = [0, *itertools.accumulate(piece.shape[axis] for piece in split.meta["val"])]
    if all(isinstance(end, int) for end in ends):
        for piece in list(split.users):
            index: Any = piece.args[1]
            piece.target = torch.ops.aten.slice.Tensor
            piece.args = (split.args[0], axis, ends[index], ends[index + 1])


def compute_in_integers(graph: Graph, known: dict[Node, Any]) -> None:
    """`known` has the value of each constant node, and gains the new weights.

    A node that is rewritten keeps its value, and so its tie."""
    analysis = Analysis(graph, known)
    tables = Tables(analysis)
    for node in list(graph.nodes):
        if op_name(node) == "quantize_per_tensor" and node not in known:
            quantize_earlier(analysis, node)
    for node in list(graph.nodes):
        if node in known or node.op != "call_function":
            continue
        if op_name(node) in ("split", "split_with_sizes") and node.args[0] in analysis.forms:
            slice_pieces(node)
        analysis.visit(node)
        tables.visit(node)
        if rewrite := REWRITES.get(op_name(node)):
            rewrite(analysis, node)
        elif not (op_name(node) == "quantize_per_tensor" and requantize(analysis, node)):
            tables.replace(node)
    graph.eliminate_dead_code()


def left_in_float(graph: Graph, known: dict[Node, Any]) -> dict[str, list[str]]:
    """The ops that compute floats, by the path of their module. Conversions are left out."""
    found: dict[str, dict[str, None]] = {}
    for node in graph.nodes:
        name = op_name(node)
        is_work = name and name not in MOVES and "quantize" not in name and "convert" not in name
        if is_work and node not in known and dtype_of(node).is_floating_point:
            found.setdefault(module_path(node), {})[name] = None
    return {path: list(ops) for path, ops in found.items()}
