"""Keeps a position that is a tensor of no axes, as in `ring[position] = x`, out of Python.

torch reads such a tensor as a number, which firmware would have to do between kernels. The same
element is reached by a gather or a scatter with one index, whose kernel checks the range.
"""

from typing import Any

import torch
from torch.fx import Graph, Node

aten = torch.ops.aten


def gather(x: torch.Tensor, axis: int, position: torch.Tensor) -> torch.Tensor:
    indices = [None] * (axis % x.dim()) + [position.long().view(1)]
    result: torch.Tensor = aten.index(x, indices).squeeze(axis)
    return result


def scatter(x: torch.Tensor, part: torch.Tensor, axis: int, position: torch.Tensor) -> torch.Tensor:
    indices = [None] * (axis % x.dim()) + [position.long().view(1)]
    result: torch.Tensor = aten.index_put(x, indices, part.unsqueeze(axis).to(x.dtype))
    return result


REPLACEMENTS: dict[Any, Any] = {aten.select.int: gather, aten.select_scatter.default: scatter}


def scalar_uses(number: Node) -> set[Node] | None:
    """The arithmetic and the assertions on a number, if it serves only those and as a position."""
    found, pending = set(), [number]
    while pending:
        for user in (source := pending.pop()).users:
            if source is number and user.target in REPLACEMENTS:
                continue
            is_scalar = isinstance(user.meta.get("val"), torch.SymInt | torch.SymBool)
            if not is_scalar and user.target is not aten._assert_scalar.default:
                return None
            found.add(user)
            pending.append(user)
    return found


def index_by_tensors(graph: Graph) -> None:
    for number in graph.find_nodes(op="call_function", target=aten._local_scalar_dense.default):
        selects = [user for user in number.users if user.target in REPLACEMENTS]
        if not selects or (uses := scalar_uses(number)) is None:
            continue
        for select in selects:
            select.target = REPLACEMENTS[select.target]
            select.replace_input_with(number, number.all_input_nodes[0])
            select.meta.pop("unbacked_bindings", None)
        for node in [*sorted(uses, reverse=True), number]:
            graph.erase_node(node)
