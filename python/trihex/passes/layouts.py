"""Keeps the channels last, as convolutions leave them, through ops that would put them first."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from trihex.codegen import windows

aten = torch.ops.aten


def has_channels_last(x: Tensor) -> bool:
    return x.dim() > 2 and statically_known_true((x.stride(1) == 1) & (x.shape[1] > 1))


def stored_like(x: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    """Stores an elementwise function of x with its channels where x has them."""
    axis = 1 if has_channels_last(x) else -1
    result: Tensor = windows.dense(function(x.movedim(axis, -1)))
    return result.movedim(-1, axis)


def concatenate(parts: Sequence[Tensor], dim: int = 0) -> Tensor:
    if not all(map(has_channels_last, parts)):
        return torch.cat(list(parts), dim)
    rank = parts[0].dim()
    axis = [0, *range(2, rank), 1].index(dim % rank)
    return torch.cat([x.movedim(1, -1) for x in parts], axis).movedim(-1, 1)


def keep_channels_last(graph: Graph, known: dict[Node, Any]) -> None:
    for node in graph.find_nodes(op="call_function", target=aten.cat.default):
        if node not in known:
            node.target = concatenate
