"""Finds the weights that a model works out from small integers, however it spells that.

Each op between the integers and their use is applied to the parts of `(codes - zero) * scale + bias`
instead of to the floats. Which elements share a scale is then read from the numbers.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.fx import Node, map_arg

from trihex.check.reference import CASTS, dtype_of, is_f32, op_name
from trihex.codegen.arithmetic import NARROW

# Each element of the result is one of the first operand's.
MOVES = {"view", "_unsafe_view", "reshape", "permute", "t", "transpose", "expand", "clone", "alias"}
MOVES |= {"squeeze", "unsqueeze", "slice", "select", "detach"}


@dataclass(frozen=True)
class Quantized:
    """`(codes - zero) * scale + bias`. The last three are f32 of the codes' shape, or absent."""

    codes: torch.Tensor
    zero: torch.Tensor | None = None
    scale: torch.Tensor | None = None
    bias: torch.Tensor | None = None
    rounding: torch.dtype | None = None  # the narrow type of the product and the sum
    types: frozenset[torch.dtype] = frozenset()  # in which the model holds the other parts

    def moved(self, move: Callable[[torch.Tensor], torch.Tensor]) -> "Quantized":
        parts = [None if x is None else move(x) for x in (self.zero, self.scale, self.bias)]
        return replace(self, codes=move(self.codes), zero=parts[0], scale=parts[1], bias=parts[2])


def is_exact_in(dtype: torch.dtype, weight: Quantized) -> bool:
    """Of a weight that has no scale yet."""
    if dtype not in NARROW:
        return True
    values = weight.codes if weight.zero is None else weight.codes - weight.zero
    return torch.equal(values.to(dtype).float(), values.float())


def rounded(weight: Quantized, dtype: torch.dtype) -> Quantized | None:
    if dtype == torch.float32 or dtype == weight.rounding:
        return weight
    if dtype not in NARROW or weight.rounding or weight.bias is not None:
        return None
    if weight.scale is None:
        return weight if is_exact_in(dtype, weight) else None
    return replace(weight, rounding=dtype)


def combined(weight: Quantized, op: str, other: Any, dtype: torch.dtype) -> Quantized | None:
    other = torch.as_tensor(other)
    if torch.broadcast_shapes(other.shape, weight.codes.shape) != weight.codes.shape:
        return None
    term = (-other.float() if op == "sub" else other.float()).expand(weight.codes.shape)
    if op == "mul" and weight.bias is None and not weight.rounding:
        weight = replace(weight, scale=term if weight.scale is None else weight.scale * term)
    elif op != "mul" and weight.scale is None:
        weight = replace(weight, zero=-term if weight.zero is None else weight.zero - term)
    elif op != "mul" and weight.bias is None and dtype == (weight.rounding or torch.float32):
        return replace(weight, bias=term)
    else:
        return None
    return rounded(weight, dtype)


def by_blocks(values: torch.Tensor, shape: torch.Size, block: list[int]) -> torch.Tensor:
    counts = [size // length for size, length in zip(shape, block, strict=True)]
    apart = values.reshape([n for count in counts for n in (count, 1)])
    return apart.expand([n for pair in zip(counts, block, strict=True) for n in pair]).reshape(
        shape
    )


def block_of(name: str, arguments: dict[str, Any]) -> list[int]:
    """The elements that share a scale in one of torchao's or PT2E's ops."""
    block = list(arguments["input" if "input" in arguments else "w_int8"].shape)
    if name == "dequantize_per_channel":
        block[arguments["axis"]] = 1
    if name == "dequantize_per_channel_group":
        block = [1] * (len(block) - 1) + [min(arguments.get("group_size", 128), block[-1])]
    return list(arguments.get("block_size", block))


DEQUANTIZERS = {"dequantize_affine", "dequantize_per_tensor", "dequantize_per_channel"}
DEQUANTIZERS |= {"dequantize_per_channel_group"}


class Dequantizations:
    """For one graph. `known` has the values of the constants that were folded."""

    def __init__(self, known: dict[Node, Any]) -> None:
        self.known = known
        self.constants: dict[Node, bool] = {}

    def is_constant(self, node: Node) -> bool:
        """Nodes are to be asked about in the graph's order, which keeps the recursion shallow."""
        if node not in self.constants:
            is_pure = isinstance(node.target, torch._ops.OpOverload) and not node.is_impure()
            self.constants[node] = node in self.known or (
                is_pure and all(map(self.is_constant, node.all_input_nodes))
            )
        return self.constants[node]

    def value(self, node: Node) -> Any:
        if node in self.known:
            return self.known[node]
        args, kwargs = map_arg((node.args, node.kwargs), self.value)
        return node.target(*args, **kwargs)  # type: ignore[operator]

    def types_behind(self, node: Any) -> frozenset[torch.dtype]:
        if not isinstance(node, Node):
            return frozenset()
        if node in self.known:
            return frozenset([dtype_of(node)])
        return frozenset().union(*map(self.types_behind, node.all_input_nodes))

    def by_op(self, node: Node) -> Quantized | None:
        args, kwargs = map_arg((node.args, node.kwargs), self.value)
        names = [argument.name for argument in node.target._schema.arguments]  # type: ignore[union-attr]
        arguments = dict(zip(names, args, strict=False)) | dict(kwargs)
        codes: Any = args[0]
        block = block_of(op_name(node), arguments)
        scale, zero = (arguments.get(n, arguments.get(n + "s")) for n in ("scale", "zero_point"))
        if codes.is_floating_point() or any(map(int.__mod__, codes.shape, block)):
            return None
        weight: Quantized | None = Quantized(codes)
        for op, other in ("sub", zero), ("mul", scale):
            if (
                weight
                and other is not None
                and torch.as_tensor(other).count_nonzero() + (op == "mul")
            ):
                spread = by_blocks(torch.as_tensor(other), codes.shape, block)
                weight = combined(weight, op, spread, dtype_of(node))
        return weight

    def by_arithmetic(self, node: Node) -> Quantized | None:
        """Scales may be made of integers too, so the codes are the operand that has most."""
        op = op_name(node)
        operands: list[Any] = list(node.args)
        sides = [0] if op == "sub" else [0, 1]
        for side in sorted(sides, key=lambda side: -self.stored_integers(operands[side])):
            if isinstance(operands[side], Node) and (weight := self.of(operands[side])):
                other = map_arg(operands[1 - side], self.value)
                return combined(weight, op, other, dtype_of(node))
        return None

    def stored_integers(self, node: Any) -> int:
        if not isinstance(node, Node):
            return 0
        if node not in self.known:
            return max(map(self.stored_integers, node.all_input_nodes), default=0)
        value = self.known[node]
        return value.nbytes if torch.is_tensor(value) and not value.is_floating_point() else 0

    def of_integers(self, node: Node) -> Quantized:
        """A zero point that is taken off in integers would widen the codes."""
        if op_name(node) == "sub" and node not in self.known and not node.kwargs:
            operands: Any = map_arg(node.args, self.value)
            codes, zero = operands
            is_whole = torch.is_tensor(codes) and codes.shape == node.meta["val"].shape
            if is_whole and torch.is_tensor(zero):
                weight = Quantized(codes, zero.float().expand(codes.shape))
                if torch.equal(codes - zero.float(), (codes - zero).float()):  # it does not wrap
                    return weight
        return Quantized(self.value(node))

    def of(self, node: Node) -> Quantized | None:
        """`node` is a constant."""
        name, dtype = op_name(node), dtype_of(node)
        if not dtype.is_floating_point and dtype != torch.bool and not dtype.is_complex:
            return self.of_integers(node)
        if node in self.known:
            return None
        if name in DEQUANTIZERS:
            return self.by_op(node)
        if name in ("add", "sub", "mul") and len(node.args) == 2 and not node.kwargs:
            return self.by_arithmetic(node)
        source = node.args[0] if name in MOVES | CASTS else None
        weight = self.of(source) if isinstance(source, Node) else None
        if not weight or name in CASTS:
            return weight and rounded(weight, dtype)
        target: Any = torch.ops.aten.reshape.default if "view" in name else node.target
        return weight.moved(lambda part: target(part, *node.args[1:], **node.kwargs))

    def before_widening(self, node: Any) -> torch.Tensor | None:
        """The value in f16 or bf16, of a constant that is only cast from that to f32 and moved."""
        if not isinstance(node, Node) or not self.is_constant(node) or not is_f32(node):
            return None
        source: Any = node
        while source not in self.known and op_name(source) in MOVES | CASTS and is_f32(source):
            source = source.args[0]
        is_narrow = dtype_of(source) in NARROW and source.meta["val"].numel()
        return self.value(node).to(dtype_of(source)) if is_narrow else None

    def weight(self, node: Any) -> Quantized | None:
        if not isinstance(node, Node) or not self.is_constant(node):
            return None
        weight = self.of(node) if dtype_of(node) in (torch.float32, *NARROW) else None
        return weight and replace(weight, types=self.types_behind(node))
