"""Keeps Inductor's arithmetic that of eager PyTorch, where its own would round differently."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch._inductor import config, ir, lowering
from torch._inductor.lowering import lowerings, make_pointwise, to_dtype, transform_args
from torch._inductor.runtime import compile_tasks
from torch._inductor.virtualized import ops
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND as PROMOTION

from trihex.codegen.float8 import widened

aten = torch.ops.aten

NARROW = (torch.float16, torch.bfloat16)


def settings(math: str) -> dict[str, Any]:
    """Eager mode rounds to f16 or bf16 after each op. Fast mode lets fused ops skip that."""
    return {"emulate_precision_casts": math != "fast"}


def rounded(x: Any, dtype: torch.dtype) -> Any:
    """Inductor's own cast to f16 or bf16 leaves a fused value as wide as it was."""
    is_needed = config.emulate_precision_casts and dtype in NARROW
    return to_dtype(x, dtype, use_compute_types=not is_needed)


def by_wide_number(op: Any) -> Callable[..., Any]:
    """Eager mode multiplies and divides f16 and bf16 by a number without rounding that first."""

    def lower(x: Any, number: Any) -> Any:
        is_narrow = isinstance(x, ir.TensorBox) and x.get_dtype() in NARROW
        if not is_narrow or isinstance(number, ir.TensorBox):
            return None
        return rounded(lowerings[op](widened(x), number), x.get_dtype())

    return lower


def round_to_decimals(x: torch.Tensor, *, decimals: int = 0) -> torch.Tensor:
    """Inductor multiplies by the reciprocal of the scale."""
    wide, scale = x.to(torch.promote_types(x.dtype, torch.float32)), 10.0 ** abs(decimals)
    result = (wide * scale).round() / scale if decimals >= 0 else (wide / scale).round() * scale
    return result.to(x.dtype)


def halves(x: Any) -> tuple[Any, Any]:
    """An f32 as a sum of two numbers of 12 bits, whose products are exact."""
    bits = ops.to_dtype_bitcast(x, torch.int32, torch.float32)
    bits = ops.bitwise_and(bits, ops.constant(-1 << 12, torch.int32))
    high = ops.to_dtype_bitcast(bits, torch.float32, torch.int32)
    return high, x - high


def lowered_if_rounded_up(floor: Any, a: Any, b: Any) -> Any:
    """Where a / b is whole, the sign of the exact remainder tells. fmod would cost far more."""
    zero, one, most = (ops.constant(n, torch.float32) for n in (0, 1, 2**24))
    rest = a
    for left, right in itertools.product(halves(floor), halves(b)):
        rest = rest - left * right
    is_over = ops.lt(ops.where(ops.lt(b, zero), -rest, rest), zero)
    is_whole = ops.logical_and(ops.eq(floor, ops.div_rn(a, b)), ops.lt(ops.abs(floor), most))
    return ops.where(ops.logical_and(is_whole, is_over), floor - one, floor)


def divide(a: Any, b: Any, rounding_mode: str | None = None) -> Any:
    """Inductor takes the floor of the rounded quotient, which makes 1 // 0.1 ten, not nine."""
    quotient = lowerings[aten.div.Tensor_mode](a, b, rounding_mode=rounding_mode)
    if rounding_mode != "floor" or quotient.get_dtype() != torch.float32:
        return quotient
    operands, _ = transform_args([quotient, a, b], {}, True, PROMOTION.DEFAULT, False)
    return make_pointwise(lowered_if_rounded_up)(*operands)


def power(x: Any, exponent: Any) -> Any:
    """Inductor squares the reciprocal, which rounds differently."""
    if not isinstance(exponent, int | float) or exponent != -2 or x.get_dtype() != torch.float32:
        return None
    return lowerings[aten.reciprocal](lowerings[aten.mul](x, x))


DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {aten.round.decimals: round_to_decimals}
LOWERINGS: dict[Any, Callable[..., Any]] = {
    aten.mul.Tensor: by_wide_number(aten.mul.Tensor),
    aten.div.Tensor: by_wide_number(aten.div.Tensor),
    aten.div.Tensor_mode: divide,
    aten.pow.Tensor_Scalar: power,
}


@contextmanager
def as_in_eager_mode() -> Iterator[None]:
    if not config.emulate_precision_casts:
        yield
        return
    with (
        patch.dict(lowering.user_lowerings, LOWERINGS),
        # Welford's running mean is inexact even where the mean is a whole number.
        patch.object(lowering, "use_two_step_variance", lambda *_, **__: True),
        # The setting also makes Inductor look for CUDA's libdevice, and warn if there is none.
        patch.object(compile_tasks, "_set_triton_libdevice_path_impl", lambda: None),
    ):
        yield
