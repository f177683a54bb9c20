"""Stores a weight once, however many views of it the model takes.

Folding makes each view a weight of its own, laid out for its user: an embedding that is tied to the
output layer would be there as a table, and again transposed. Here the product keeps its layout, and
the other views are taken of that one at run time.
"""

from typing import Any

import torch
from torch._prims_common import invert_perm
from torch.fx import Graph, Node

from trihex.check.reference import PRODUCTS, op_name
from trihex.driver.launch import address, identity

aten = torch.ops.aten


def path_to(node: Node) -> list[Node]:
    """The weight that a node is a view of, and then each view on the way to it."""
    is_view = getattr(node.target, "is_view", False) and node.target is not aten.as_strided.default
    return [*path_to(node.all_input_nodes[0]), node] if is_view else [node]


def slowest_first(tensor: torch.Tensor) -> list[int]:
    return sorted(range(tensor.dim()), key=lambda axis: -tensor.stride()[axis])


def is_all_of(view: torch.Tensor, root: torch.Tensor) -> bool:
    is_dense = all(x.permute(slowest_first(x)).is_contiguous() for x in (view, root))
    return is_dense and (view.numel(), view.dtype) == (root.numel(), root.dtype)


def call(graph: Graph, op: Any, source: Node, like: Node, *arguments: Any) -> Node:
    node = graph.call_function(op, (source, *arguments))
    node.meta["val"] = like.meta.get("val")
    return node


def root_from(view: Node, root: Node, known: dict[Node, Any]) -> Node:
    """Ops that make the root of a view that has all its elements."""
    graph, order = view.graph, slowest_first(known[root])
    node = call(graph, aten.permute.default, view, root, slowest_first(known[view]))
    node = call(graph, aten.reshape.default, node, root, [known[root].shape[i] for i in order])
    return call(graph, aten.permute.default, node, root, invert_perm(order))


def derive(view: Node, stored: Node, known: dict[Node, Any]) -> None:
    """Has the users of `view` take it from `stored`."""
    root, *steps = path_to(view)
    for user in [user for user in view.users if user not in known]:
        with view.graph.inserting_before(user):
            node = root if stored is root else root_from(stored, root, known)
            for step in steps:
                op = aten.reshape.default if step.target is aten.view.default else step.target
                node = call(view.graph, op, node, step, *step.args[1:])
        user.replace_input_with(view, node)


def feeds_product(node: Node) -> bool:
    return any(op_name(user) in PRODUCTS for user in node.users)


def share_weights(graph: Graph, known: dict[Node, Any]) -> None:
    """`known` has the value of each constant node."""
    groups: dict[Node, dict[Any, Node]] = {}
    for node in graph.nodes:
        value = known.get(node)
        if isinstance(value, torch.Tensor) and address(value) and node.users.keys() - known.keys():
            same = groups.setdefault(path_to(node)[0], {}).setdefault(identity(value), node)
            if same is not node:
                node.replace_all_uses_with(same, lambda user: user not in known)
    for root, group in groups.items():
        views = list(group.values())
        if sum(known[view].nbytes for view in views) > known[root].nbytes:
            whole = [x for x in views if feeds_product(x) and is_all_of(known[x], known[root])]
            stored = whole[0] if whole else root
            for view in views:
                if view is not stored:
                    derive(view, stored, known)
