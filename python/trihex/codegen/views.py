"""Lowerings that move or reinterpret bytes, where Inductor's own would call the host."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import torch
from torch._inductor import ir
from torch._inductor.lowering import clone, fallback_handler, to_dtype

from trihex.codegen.float8 import UNSIGNED

aten = torch.ops.aten


def cat(inputs: Sequence[Any], dim: int = 0) -> Any:
    """Inductor compiles the others. Empty inputs have been dropped by now."""
    dtypes = [x.get_dtype() for x in inputs]
    if not set(dtypes) <= {torch.int8, torch.uint8}:
        return None
    parts = [to_dtype(x, reduce(torch.promote_types, dtypes)) for x in inputs]
    if len(parts) == 1:
        return clone(parts[0])
    return ir.TensorBox(ir.ConcatKernel.create(parts, dim % len(parts[0].get_size())))


def view_dtype(x: Any, dtype: torch.dtype) -> Any:
    """Some views must happen between kernels: Triton lacks the unsigned 8-bit floats, its bool has one
    bit, and Inductor loads 16-bit floats as f32, which loses the bits of a NaN."""
    source = x.get_dtype()
    is_delicate = not {source, dtype}.isdisjoint(
        [*UNSIGNED, torch.bool, torch.float16, torch.bfloat16]
    )
    if is_delicate and source != dtype and source.itemsize == dtype.itemsize:
        return fallback_handler(aten.view.dtype, add_to_fallback_set=False)(x, dtype)
    return None


LOWERINGS: dict[Any, Callable[..., Any]] = {aten.cat.default: cat, aten.view.dtype: view_dtype}
