"""Lays out a quantized matrix, whose rows a product sums over, as the quantized dot reads it."""

import math
from dataclasses import dataclass

import torch
from torch.nn.functional import pad

from trihex.codegen.blocks import LANES
from trihex.passes.dequantization import Quantized

STEP = 32  # the dot takes so many rows at a time
LEAST_GROUP = 8  # smaller groups save little over floats


@dataclass(frozen=True)
class Packed:
    """The weight is `(field + offset - zeros) * scales + biases`, with a row of each to a group.

    `codes` is [columns / 32][rows / fields][32] words, whose fields of `bits` are consecutive rows.
    Columns are padded to a multiple of 32, and so are the rows of `codes`.
    """

    codes: torch.Tensor
    zeros: torch.Tensor | None
    scales: torch.Tensor | None
    biases: torch.Tensor | None
    bits: int
    offset: int
    group: int  # 0 if all rows are one group


def group_of(parts: list[torch.Tensor]) -> int:
    changes = [(x[1:] != x[:-1]).any(1).nonzero().flatten() + 1 for x in parts if x.stride(0)]
    return math.gcd(*(row for rows in changes for row in rows.tolist()))


def narrowest(values: torch.Tensor, types: frozenset[torch.dtype]) -> torch.Tensor:
    for dtype in sorted(types, key=lambda dtype: (dtype.itemsize, str(dtype))):
        if dtype.itemsize < 4 and torch.equal(values.to(dtype).float(), values):
            return values.to(dtype)
    return values


def words(fields: torch.Tensor, bits: int) -> torch.Tensor:
    """`fields` is [columns][rows] of bytes."""
    fields = pad(fields, (0, -fields.shape[1] % STEP, 0, -fields.shape[0] % LANES))
    if bits == 4:
        fields = fields[:, ::2] | fields[:, 1::2] << 4
    return torch.unflatten(fields.contiguous().view(torch.int32), 0, (-1, LANES)).mT.contiguous()


def common_zero(zero: torch.Tensor | None) -> int | None:
    """The zero point, if it is one integer throughout."""
    if zero is None:
        return 0
    first = zero[0, 0].item()
    return int(first) if abs(first) < 2**16 and first % 1 == 0 and (zero == first).all() else None


def pack(weight: Quantized) -> Packed | None:
    """None if its codes take over 8 bits, or hardly share their scales."""
    if not weight.codes.numel():
        return None
    least, most = (int(x) for x in weight.codes.aminmax())
    group = group_of([x for x in (weight.zero, weight.scale, weight.bias) if x is not None])
    if most - least > 255 or max(-least, most) > 2**16 or 0 < group < LEAST_GROUP:
        return None
    bits = 4 if most - least < 16 else 8
    zero = common_zero(weight.zero)
    # The dot has least to do if the middle of the fields' range stands for zero.
    base = min(max((zero or 0) - 2 ** (bits - 1), most + 1 - 2**bits), least)
    rows, columns = weight.codes.shape

    def by_group(part: torch.Tensor | None, types: frozenset[torch.dtype]) -> torch.Tensor | None:
        if part is None:
            return None
        part = part[:: group or rows]
        missing = -(-(rows + -rows % STEP) // group) - len(part) if group else 0
        return narrowest(pad(part, (0, -columns % LANES, 0, missing)).contiguous(), types)

    floats = frozenset(dtype for dtype in weight.types if dtype in (torch.half, torch.bfloat16))
    return Packed(
        words(weight.codes.T.to(torch.uint8) - base % 256, bits),
        by_group(weight.zero if zero is None else None, floats | {torch.int8, torch.uint8}),
        by_group(weight.scale, floats),
        by_group(weight.bias, floats),
        bits,
        base - (zero or 0),
        group,
    )
