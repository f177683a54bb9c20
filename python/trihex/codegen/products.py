"""Matrix products as Triton kernels whose dots have contiguous operands.

Inductor's own templates are shaped for GPUs. Each template here writes plain sums, and Inductor
fuses the bias and whatever follows into its store.
"""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import torch
from torch._inductor import ir
from torch._inductor.lowering import lowerings, to_dtype
from torch._inductor.select_algorithm import SymbolicGridFn, TritonTemplate, realize_inputs
from torch._inductor.virtualized import V

from trihex.codegen.arithmetic import NARROW, rounded
from trihex.codegen.blocks import dot_blocks, hint

aten = torch.ops.aten

SUM_TYPES = {
    **dict.fromkeys([torch.float32, *NARROW], torch.float32),
    torch.float64: torch.float64,
    torch.int8: torch.int32,
}


def sum_type(dtype: torch.dtype) -> torch.dtype:
    return SUM_TYPES[dtype] if dtype.is_floating_point else torch.int32


def grid(*sizes_and_meta: Any, cdiv: Callable[[Any, Any], Any]) -> tuple[Any, Any, Any]:
    *batch, rows, columns, meta = sizes_and_meta
    groups = meta.get("GROUPS", 1)
    if "STRIPS" in meta:  # the last axis is cut into so many
        *batch, rows, columns = batch[0] * meta["STRIPS"], batch[1], rows
    return (
        cdiv(rows, meta["BLOCK_M"]),
        cdiv(columns, meta["BLOCK_N"] * groups),
        batch[0] if batch else groups,
    )


@cache
def template(name: str) -> TritonTemplate:
    source = files("trihex.templates").joinpath(f"{name}.py.jinja").read_text()
    return TritonTemplate(f"trihex_{name}", SymbolicGridFn(grid), source, always_freeze_layout=True)


def instantiate(name: str, inputs: Any, dtype: torch.dtype, sizes: list[Any], **meta: Any) -> Any:
    layout = ir.FixedLayout(inputs[0].get_device(), dtype, sizes)
    wide = str(sum_type(inputs[0].get_dtype())).replace("torch", "tl")
    choice = template(name).generate(tuple(inputs), layout, 1, 1, ACC_TYPE=wide, **meta)
    return choice.output_node()


def divides(block: int, size: Any) -> bool:
    return V.graph.sizevars.statically_known_multiple_of(size, block)


def blocks_and_tails(rows: Any, columns: Any, depth: Any, dtype: torch.dtype) -> dict[str, Any]:
    blocks = dot_blocks(rows, columns, depth, dtype.itemsize)
    sizes = {"M": rows, "N": columns, "K": depth}
    even = {f"EVEN_{n}": divides(blocks[f"BLOCK_{n}"], sizes[n]) for n in sizes}
    # Only the mask tells the compiler that there are few rows, and no program after the first.
    even["EVEN_M"] &= not 1 < hint(rows) == blocks["BLOCK_M"]
    return blocks | even


def product(a: Any, b: Any, dtype: torch.dtype | None = None) -> Any:
    """Of two matrices, or of two batches of them."""
    *batch, rows, depth = a.get_size()
    columns = b.get_size()[-1]
    dtype = dtype or a.get_dtype()
    if not {a.get_dtype()} == {b.get_dtype()} <= SUM_TYPES.keys() or 0 in (rows, columns, depth):
        left = lowerings[aten.unsqueeze](to_dtype(a, dtype), -1)
        right = lowerings[aten.unsqueeze](to_dtype(b, dtype), -3)
        return lowerings[aten.sum](lowerings[aten.mul](left, right), [-2], dtype=dtype)
    meta = blocks_and_tails(rows, columns, depth, a.get_dtype())
    sizes = [*batch, rows, columns]
    return instantiate("product", realize_inputs(a, b), dtype, sizes, BATCHED=bool(batch), **meta)


def wide_type(x: Any) -> torch.dtype:
    """Eager mode adds a bias to an f16 or bf16 sum before it rounds that."""
    dtype: torch.dtype = x.get_dtype()
    return torch.float32 if dtype in NARROW else dtype


def product_plus(addend: Any, a: Any, b: Any, *, beta: float = 1, alpha: float = 1) -> Any:
    def scaled(value: Any, factor: float) -> Any:
        return value if factor == 1 else lowerings[aten.mul](value, factor)

    result = scaled(product(a, b, wide_type(a)), alpha)
    if beta != 0:
        result = lowerings[aten.add](result, scaled(to_dtype(addend, wide_type(a)), beta))
    result = rounded(result, a.get_dtype())
    result.realize()  # so that it can be the product's epilogue
    return result


LOWERINGS: dict[Any, Callable[..., Any]] = {
    aten.mm.default: product,
    aten.bmm.default: product,
    aten._int_mm.default: lambda a, b: product(a, b, torch.int32),
    aten.addmm.default: product_plus,
    aten.baddbmm.default: product_plus,
}
