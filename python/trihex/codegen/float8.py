"""Casts to 8-bit floats as eager PyTorch makes them.

Inductor writes Triton's casts, which saturate where PyTorch's give infinity or NaN. Triton lacks
the two unsigned types, so their casts are spelt in integer ops, and no kernel sees the types.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch._inductor.lowering import make_pointwise, to_dtype
from torch._inductor.virtualized import ops

aten, prims = torch.ops.aten, torch.ops.prims

# The magnitude from which rounding overflows, and the bits that it gives, less the sign.
OVERFLOWS = {
    torch.float8_e5m2: (61440.0, 0x7C),
    torch.float8_e5m2fnuz: (61440.0, 0x80),
    torch.float8_e4m3fnuz: (248.0, 0x80),
}
UNSIGNED = (torch.float8_e8m0fnu, torch.float8_e5m3fnu)
F32_INFINITY, F32_NAN = 0x7F800000, 0x7FC00000


def is_float8(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point and dtype.itemsize == 1


def widened(x: Any) -> Any:
    """As f32, or f64 if it is one. Inductor would not round a fused f16 or bf16 value first."""
    source = x.get_dtype()
    if source in (torch.float16, torch.bfloat16):
        x = to_dtype(to_dtype(x, torch.float32), source, use_compute_types=False)
    return x if source == torch.float64 else to_dtype(x, torch.float32)


def narrowed(x: Any, dtype: torch.dtype) -> Any:
    if dtype not in OVERFLOWS:
        return to_dtype(x, dtype)
    source, (limit, overflow) = x.get_dtype(), OVERFLOWS[dtype]

    def cast(value: Any) -> Any:
        bits = ops.to_dtype_bitcast(ops.to_dtype(value, dtype, source), torch.uint8, dtype)
        sign = ops.bitwise_and(bits, ops.constant(0x80, torch.uint8))
        special = ops.bitwise_or(sign, ops.constant(overflow, torch.uint8))
        overflows = ops.ge(ops.abs(value), ops.constant(limit, source))
        return ops.to_dtype_bitcast(ops.where(overflows, special, bits), dtype, torch.uint8)

    return make_pointwise(cast, override_return_dtype=dtype)(x)


def convert(x: Any, dtype: torch.dtype, copy: bool = False, use_compute_types: bool = True) -> Any:
    """Stands in for Inductor's `to_dtype`, through which copies and scatters cast as well."""
    source = x.get_dtype()
    if source != dtype and is_float8(dtype):
        return narrowed(widened(x), dtype)
    if source != dtype and is_float8(source):
        x = widened(x)
    return to_dtype(x, dtype, copy, use_compute_types)


def magnitude_bits(x: torch.Tensor) -> torch.Tensor:
    """Those of `x` as an f32. An inexact f64 is rounded to odd, so that it rounds only once."""
    single = x.float()
    bits = single.view(torch.int32) & 0x7FFFFFFF
    if x.dtype != torch.float64:
        return bits
    back, size = single.double().abs(), x.abs()
    return (bits - (back > size).int()) | (back != size).int()


def encode(x: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    bits = magnitude_bits(x)
    if dtype == torch.float8_e8m0fnu:
        # Ties go up. Code 0 is 2^-127, so the first tie is at an f32 subnormal.
        rounded = (bits.clamp(max=F32_INFINITY) + 0x400000) >> 23
        return torch.where(bits < 0x600000, 0, rounded)
    finite = bits.clamp(max=0x47E00000)  # 114688, the largest
    field = (finite >> 23).clamp(max=113)  # 113 is that of the least normal, 2^-14
    scaled, shift = finite - ((field - 1) << 23), (133 - field).clamp(max=30)
    rounded = (
        scaled + (torch.ones_like(shift) << (shift - 1)) - 1 + ((scaled >> shift) & 1)
    ) >> shift
    return torch.where(bits > F32_INFINITY, 0xFF, rounded)


def decode(x: torch.Tensor) -> torch.Tensor:
    code = x.view(torch.uint8).int()
    if x.dtype == torch.float8_e8m0fnu:
        bits = torch.where(code == 0, 0x400000, code << 23)
    else:
        subnormal = (code.float().view(torch.int32) - (17 << 23)).clamp(min=0)
        bits = torch.where(code < 8, subnormal, (code << 20) + (112 << 23))
    return torch.where(code == 0xFF, F32_NAN, bits).view(torch.float32)


def convert_unsigned(x: torch.Tensor, dtype: torch.dtype) -> Any:
    if x.dtype in UNSIGNED:
        return decode(x).to(dtype)
    return encode(x, dtype).to(torch.uint8).view(dtype) if dtype in UNSIGNED else NotImplemented


def clone_unsigned(x: torch.Tensor, **options: Any) -> Any:
    if x.dtype not in UNSIGNED:
        return NotImplemented
    return x.view(torch.uint8).clone(**options).view(x.dtype)


DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    prims.convert_element_type.default: convert_unsigned,
    aten.clone.default: clone_unsigned,
}
