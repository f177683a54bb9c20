"""Folds the constant scales and shifts that follow a product, such as a batch norm, into its weights.

That changes roundings, so it is done only where docs/numbers.md leaves them free: in f32, on a product
whose real weights make it approximate, and whose last bit nothing magnifies.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Graph, Node

from trihex.check.reference import CASTS, is_f32, op_name
from trihex.codegen import exactness, ties

aten = torch.ops.aten

# The positions of the weight and the bias among each op's arguments.
PRODUCTS: dict[Any, tuple[int, int | None]] = {
    aten.convolution.default: (1, 2),
    aten.addmm.default: (2, 0),
    aten.mm.default: (1, None),
}
AFFINE = {aten.add.Tensor, aten.sub.Tensor, aten.mul.Tensor, aten.div.Tensor}
HARMLESS = exactness.CHOICES | exactness.ARITHMETIC | exactness.SMOOTH
HARMLESS |= {"div", "clamp", "clamp_min", "clamp_max", "clone"}


@dataclass
class Chain:
    """The ops after a product that come to `product * scale + shift`, channel by channel."""

    ops: list[Node]
    scale: torch.Tensor
    shift: torch.Tensor


def by_channel(value: Any, shape: torch.Size, axis: int) -> torch.Tensor | None:
    """One number for each channel, if broadcasting `value` to the shape comes to that."""
    value = torch.as_tensor(value, dtype=torch.float64)
    sizes = [1] * (len(shape) - value.dim()) + list(value.shape)
    if len(sizes) > len(shape) or value.numel() != sizes[axis] or sizes[axis] > shape[axis]:
        return None
    return value.flatten().expand(shape[axis]) if value.isfinite().all() else None


def extend(chain: Chain, user: Node, known: dict[Node, Any], axis: int) -> bool:
    last = chain.ops[-1]
    shape = last.meta["val"].shape
    if user.target is aten.view.default and axis == -1:  # a linear layer's batch axes come back
        return bool(user.meta["val"].shape[-1:] == shape[-1:])
    if user.target not in AFFINE or user.kwargs or not is_f32(user):
        return False
    commutes = user.target in (aten.add.Tensor, aten.mul.Tensor)
    first, other = user.args[::-1] if commutes and user.args[1] is last else user.args
    if first is not last or (isinstance(other, Node) and other not in known):
        return False
    constant = by_channel(known[other] if isinstance(other, Node) else other, shape, axis)
    if constant is None:
        return False
    if user.target in (aten.mul.Tensor, aten.div.Tensor):
        factor = constant if user.target is aten.mul.Tensor else 1 / constant
        if factor.abs().max() >= exactness.HUGE_FACTOR:
            return False
        chain.scale, chain.shift = chain.scale * factor, chain.shift * factor
    else:
        chain.shift = chain.shift + (constant if user.target is aten.add.Tensor else -constant)
    return True


def chain_after(product: Node, bias: Any, known: dict[Node, Any]) -> Chain | None:
    shape = product.meta["val"].shape
    axis = 1 if product.target is aten.convolution.default else -1
    shift = by_channel(bias, torch.Size([1, shape[axis]]), -1)
    if shift is None:
        return None
    chain = Chain([product], torch.ones_like(shift), shift)
    while len(users := list(chain.ops[-1].users)) == 1 and extend(chain, users[0], known, axis):
        chain.ops.append(users[0])
    return chain if any(op.target in AFFINE for op in chain.ops) else None


def elementwise_users(node: Node) -> Iterator[Node]:
    pending, seen = list(node.users), set()
    while pending:
        user = pending.pop()
        is_view = getattr(user.target, "is_view", False)
        is_pointwise = torch.Tag.pointwise in getattr(user.target, "tags", ())
        if user not in seen and (is_view or is_pointwise or op_name(user) in CASTS):
            seen.add(user)
            pending += user.users
            yield from [] if is_view else [user]
        elif op_name(user).startswith("quantize"):
            yield user


def is_magnified(node: Node) -> bool:
    def magnifies(user: Node) -> bool:
        numbers = [abs(x) for x in user.args if isinstance(x, int | float)]
        if op_name(user) in ("mul", "div"):
            limit = exactness.HUGE_FACTOR
            return any(x >= limit if op_name(user) == "mul" else x <= 1 / limit for x in numbers)
        return op_name(user) not in HARMLESS

    return any(map(magnifies, elementwise_users(node)))


def is_shared(weight: Node) -> bool:
    return len(weight.users) > 1 or any(map(is_shared, weight.all_input_nodes))


def scaled_weight(product: Node, weight: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    if product.target is not aten.convolution.default:
        return (weight * scale).float()
    taps = [1] * (weight.dim() - 2)
    if not product.args[6]:
        return (weight * scale.view(-1, 1, *taps)).float()
    grouped: torch.Tensor = weight.unflatten(
        0, (product.args[8], -1)
    )  # transposed: inputs come first
    return (grouped * scale.view(len(grouped), 1, -1, *taps)).flatten(0, 1).float()


def keeps_range(weight: torch.Tensor) -> bool:
    """HVX may take a subnormal number as zero."""
    is_subnormal = (weight != 0) & (weight.abs() < torch.finfo(weight.dtype).tiny)
    return bool(weight.isfinite().all() and not is_subnormal.any())


def constant(graph: Graph, known: dict[Node, Any], value: torch.Tensor) -> Node:
    with graph.inserting_before(None):
        node = graph.placeholder("folded")
    node.meta["val"] = known[node] = value
    return node


def replace_chain(chain: Chain, weight: Node, bias: Node) -> None:
    product = chain.ops[0]
    if product.target is aten.convolution.default:
        product.args = (product.args[0], weight, bias, *product.args[3:])
    else:
        product.target, product.args = aten.addmm.default, (bias, product.args[-2], weight)
    for op in chain.ops:
        ties.untie(op)
        if op.target in AFFINE:
            op.replace_all_uses_with(next(x for x in op.all_input_nodes if x in chain.ops))
            op.graph.erase_node(op)


def fold_into(product: Node, known: dict[Node, Any]) -> None:
    weight, bias = (None if at is None else product.args[at] for at in PRODUCTS[product.target])
    if not isinstance(weight, Node) or weight not in known or is_shared(weight):
        return
    if bias is not None and not (isinstance(bias, Node) and bias in known):
        return
    chain = chain_after(product, known[bias] if isinstance(bias, Node) else 0, known)
    if not chain or is_magnified(chain.ops[-1]) or not exactness.are_real(known[weight]):
        return
    scaled, shift = scaled_weight(product, known[weight], chain.scale), chain.shift.float()
    if keeps_range(scaled) and keeps_range(shift) and exactness.are_real(scaled):
        replace_chain(chain, *(constant(product.graph, known, x) for x in (scaled, shift)))


def fold_scales(graph: Graph, known: dict[Node, Any]) -> None:
    """`known` has the value of each constant node, and gains the new weights."""
    for node in list(graph.nodes):
        if node.target in PRODUCTS and node not in known and is_f32(node) and not node.kwargs:
            fold_into(node, known)
