"""The op and the Triton kernel of a product with weights that quantized_weights.py has laid out."""

from functools import cache
from importlib.resources import files
from typing import Any

import torch
from torch._inductor import ir
from torch._inductor.lowering import register_lowering
from torch._inductor.select_algorithm import SymbolicGridFn, TritonTemplate

from trihex.codegen.blocks import LANES, covering, hint
from trihex.passes.quantized_weights import STEP

TRITON_TYPES = {None: "", torch.float16: "tl.float16", torch.bfloat16: "tl.bfloat16"}
BLOCK_BYTES = 256 * 1024  # of weights, which stay in a thread's share of L2 for all rows
FLOAT_BLOCK_BYTES = 32 * 1024  # of those that the compiler will dequantize in scratch
MOST_ELEMENTS = 2**20  # Triton's limit for a block
FEW_ROWS = 8
THREADS = 4  # that a large product with few rows has programs for


@torch.library.custom_op("trihex::quantized_product", mutates_args=())
def quantized_product(
    x: torch.Tensor,
    codes: torch.Tensor,
    zeros: torch.Tensor | None,
    scales: torch.Tensor | None,
    biases: torch.Tensor | None,
    columns: int,
    bits: int,
    offset: int,
    group: int,
    rounding: torch.dtype | None,
) -> torch.Tensor:
    """x times the weight, in f32. Only the graphs that go to Inductor hold it."""
    raise NotImplementedError("trihex::quantized_product runs only as a compiled kernel")


@quantized_product.register_fake
def shape_of_product(x: torch.Tensor, *others: Any) -> torch.Tensor:
    return x.new_empty(x.shape[0], others[4], dtype=torch.float32)


def grid(rows: Any, columns: Any, meta: dict[str, Any], *, cdiv: Any) -> tuple[Any, Any, Any]:
    return cdiv(rows, meta["BLOCK_M"]), cdiv(columns, meta["WIDTH"]), 1


@cache
def template() -> TritonTemplate:
    source = files("trihex.templates").joinpath("quantized_product.py.jinja").read_text()
    name = "trihex_quantized_product"
    return TritonTemplate(name, SymbolicGridFn(grid), source, always_freeze_layout=True)


def block_of(rows: int, depth: int, columns: int, unit: int, most_tiles: int) -> tuple[int, int]:
    """The depth, a multiple of `unit`, and the width of the block that costs least. Each block
    turns its part of a row into bytes once more, and starts a pipeline for each 32 columns."""
    steps, panels, units = depth // STEP, -(-columns // LANES), -(-depth // unit)
    wants_threads = rows < FEW_ROWS and steps * panels >= 2 * most_tiles
    widest = -(-panels // THREADS) if wants_threads else panels

    def cost(block: tuple[int, int]) -> tuple[int, int]:
        down, across = -(-depth // block[0]), -(-columns // block[1])
        packets = across * (14 * steps + 200 * down) + panels * (30 * down + 8 * (down - 1))
        return packets, block[0] * block[1]

    def fits(deep: int, wide: int) -> bool:
        elements = covering(deep, MOST_ELEMENTS) * covering(wide, MOST_ELEMENTS)
        return deep * wide <= most_tiles * STEP * LANES and elements <= MOST_ELEMENTS

    depths = {min(-(-units // parts) * unit, depth) for parts in range(1, units + 1)}
    blocks = [(d, p * LANES) for d in depths for p in range(1, min(widest, most_tiles) + 1)]
    return min((b for b in blocks if fits(*b)), key=cost, default=(min(depths), LANES))


def contiguous(x: Any) -> Any:
    strides = ir.FlexibleLayout.contiguous_strides(x.get_size())
    return ir.ExternKernel.realize_input(ir.ExternKernel.require_exact_strides(x, strides))


@register_lowering(torch.ops.trihex.quantized_product.default, type_promotion_kind=None)
def lower(x: Any, codes: Any, zeros: Any, scales: Any, biases: Any, *form: Any) -> Any:
    columns, bits, offset, group, rounding = form
    rows, depth = x.get_size()[0], int(x.get_size()[1])
    parts = {"ZEROS": zeros, "SCALES": scales, "BIASES": biases}
    parts = {name: part for name, part in parts.items() if part is not None}
    if group % STEP or rounding:
        unit, most_tiles = STEP, FLOAT_BLOCK_BYTES // (4 * STEP * LANES)
    else:
        unit = group or STEP
        most_tiles = BLOCK_BYTES * 8 // (LANES * (bits * STEP + 32 * len(parts) * (group > 0)))
    deep, wide = block_of(hint(rows), depth, columns, unit, most_tiles)
    inputs = [contiguous(tensor) for tensor in (x, codes, *parts.values())]
    meta: dict[str, Any] = {"BLOCK_M": covering(rows, 32)}
    meta |= {"BLOCK_N": covering(wide, wide * 2), "WIDTH": wide}
    meta |= {"BLOCK_K": covering(deep, deep * 2), "DEEP": deep, "DEPTH": depth, "COLUMNS": columns}
    meta |= {"BITS": bits, "OFFSET": offset, "GROUP": group, "IS_ROUNDED": bool(rounding)}
    meta |= {f"HAS_{name}": name in parts for name in ("ZEROS", "SCALES", "BIASES")}
    layout = ir.FixedLayout(x.get_device(), torch.float32, [rows, columns])
    rounded = TRITON_TYPES[rounding] or "tl.float32"
    choice = template().generate(tuple(inputs), layout, 1, 1, ROUNDED=rounded, **meta)
    return choice.output_node()
