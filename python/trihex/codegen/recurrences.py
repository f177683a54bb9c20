"""Lets the steps of an unrolled recurrence share their kernels.

Inductor writes the offset of `x[t]` into the kernel that reads it, so each step would have code of
its own. Taken between kernels, the same view is only a pointer.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch._inductor.lowering import fallback_handler, lowerings
from torch._inductor.virtualized import V
from torch.fx import Node

from trihex.codegen import products

aten = torch.ops.aten

# Fewer steps save little code, and an offset that the compiler knows may save it work.
LEAST_STEPS = 6


def are_steps(pieces: list[Node]) -> bool:
    """Whether products keep their users in separate kernels, unlike the taps of a filter."""
    uses = sorted(min(piece.users) for piece in pieces if piece.users)
    if len(uses) < LEAST_STEPS:
        return False
    nodes = [node for node in uses[0].graph.nodes if node.target in products.LOWERINGS]
    return sum(uses[0] <= node <= uses[-1] for node in nodes) >= len(uses) - 1


def as_pointer(view: Any) -> Any:
    return fallback_handler(aten.view.dtype, add_to_fallback_set=False)(view, view.get_dtype())


def one_piece(op: Any) -> Callable[..., Any]:
    def lower(*args: Any, **kwargs: Any) -> Any:
        node = V.graph.current_node
        siblings = [
            other
            for other in node.all_input_nodes[0].users
            if other.target is op and str(other.meta["val"].shape) == str(node.meta["val"].shape)
        ]
        return as_pointer(lowerings[op](*args, **kwargs)) if are_steps(siblings) else None

    return lower


def all_pieces(op: Any) -> Callable[..., Any]:
    def lower(*args: Any, **kwargs: Any) -> Any:
        if not are_steps(list(V.graph.current_node.users)):
            return None
        return [as_pointer(piece) for piece in lowerings[op](*args, **kwargs)]

    return lower


LOWERINGS: dict[Any, Callable[..., Any]] = {
    **{op: one_piece(op) for op in (aten.select.int, aten.slice.Tensor)},
    **{op: all_pieces(op) for op in (aten.unbind.int, aten.split.Tensor)},
}
