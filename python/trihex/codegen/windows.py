"""The ops that convolutions.py reduces every convolution to, and their Triton kernels.

Each has its channels last, and weights in the order in which its kernel reads them. A window is
four numbers for each axis: its taps, its stride, its dilation, and how many positions it covers.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._inductor import ir
from torch._inductor.lowering import lowerings
from torch._inductor.utils import sympy_product
from torch._inductor.virtualized import V
from torch.utils._sympy.functions import FloorDiv

from trihex.codegen import products
from trihex.codegen.blocks import LANES, TRITON_ELEMENTS, covering, hint
from trihex.codegen.products import blocks_and_tails, instantiate, sum_type
from trihex.driver.kernel import LINE_BYTES

aten = torch.ops.aten

# A tile of this many sums is still in L2 when its epilogue reads it.
SUMS = 16384
# So many taps keep their weights in registers.
CHUNK = 12

library = torch.library.Library("trihex", "FRAGMENT")
LOWERINGS: dict[Any, Callable[..., Any]] = {}


def define(schema: str, shape: Callable[..., torch.Tensor], lower: Callable[..., Any]) -> Any:
    # Without the tag, Inductor first copies each operand to the strides that it has in eager mode.
    name = library.define(schema, tags=[torch.Tag.flexible_layout])
    library.impl(name, shape, "Meta")
    op = getattr(torch.ops.trihex, name).default
    LOWERINGS[op] = lower
    return op


def by_axis(window: Sequence[int]) -> tuple[tuple[int, ...], ...]:
    numbers = V.graph.sizevars.guard_int_seq(window)
    return tuple(tuple(numbers[at : at + 4]) for at in range(0, len(numbers), 4))


def positions(
    extents: Sequence[Any], window: Sequence[int], padding: Sequence[int], divide: Any = FloorDiv
) -> list[Any]:
    axes = zip(extents, window[1::4], window[3::4], padding or [0] * len(extents), strict=True)
    return [divide(extent + 2 * pad - reach, step) + 1 for extent, step, reach, pad in axes]


def floor_divide(a: Any, b: Any) -> Any:
    return a // b


def contiguous(tensor: Any) -> Any:
    """It is copied only if need be. Its producer may still be told to write it in this order."""
    sizes = list(tensor.get_size())
    strides = ir.FlexibleLayout.contiguous_strides(sizes)
    storage, layout = ir.as_storage_and_layout(
        ir.ExternKernel.require_exact_strides(tensor, strides)
    )
    fixed = ir.FixedLayout(layout.device, layout.dtype, sizes, strides, layout.offset)
    return ir.ReinterpretView(data=storage, layout=fixed)


def last_block(columns: Any, width: int) -> int:
    """A limit to a program's number, from which the compiler learns the range of its columns."""
    is_fixed = V.graph.sizevars.statically_known_equals(columns, hint(columns))
    return (hint(columns) - 1) // width if is_fixed else 2**31 - 1


def product_shape(
    x: torch.Tensor, weight: torch.Tensor, window: list[int], padding: list[int], *channels: int
) -> torch.Tensor:
    sizes = positions(x.shape[1:-1], window, padding, floor_divide)
    return x.new_empty([x.shape[0], *sizes, channels[0]], dtype=sum_type(x.dtype))


def byte_blocks(rows: Any, columns: int, depth: int) -> dict[str, int]:
    """One dot takes the whole depth, so that the sums stay in registers."""
    block_k = covering(depth, TRITON_ELEMENTS)
    block_n = max(LANES, covering(columns, min(1024, TRITON_ELEMENTS // block_k)))
    most_rows = min(max(64, SUMS // block_n), TRITON_ELEMENTS // block_k)
    # With a block of one row, the compiler would tile the grid along the columns, across panels.
    block_m = max(2, covering(rows, most_rows))
    return {"BLOCK_M": block_m, "BLOCK_N": block_n, "BLOCK_K": block_k}


def lower_product(
    x: Any, weight: Any, window: list[int], padding: list[int], *channels: int
) -> Any:
    """An implicit matrix product: a row for each output position, a column for each channel. Each
    group has so many columns, but the last may have fewer."""
    outputs, columns = V.graph.sizevars.guard_int_seq(channels)
    batch, *extents, _ = x.get_size()
    sizes = positions(extents, window, padding)
    rows, dtype = batch * sympy_product(sizes), x.get_dtype()
    _, depth, width, *_ = V.graph.sizevars.guard_int_seq(weight.get_size())
    depth *= 1 if dtype.is_floating_point else 4
    run = depth // int(sympy_product(window[::4]))
    meta: dict[str, Any] = {
        "WINDOW": by_axis(window),
        "GROUPS": -(-outputs // columns),
        "COLUMNS": columns,
        "DEPTH": depth,
    }
    if dtype.is_floating_point:
        meta |= blocks_and_tails(rows, columns, run, dtype)
        meta |= {"BLOCK_N": width, "EVEN_N": columns % width == 0, "PADDING": tuple(padding)}
    else:
        meta |= byte_blocks(rows, columns, depth)
    meta["LAST_BLOCK"] = last_block(columns, meta["BLOCK_N"])
    name = "convolution" if dtype.is_floating_point else "byte_convolution"
    inputs, shape = [contiguous(x), contiguous(weight)], [rows, outputs]
    matrix = instantiate(name, inputs, sum_type(dtype), shape, RUN=run, **meta)
    return lowerings[aten.view](matrix, [batch, *sizes, outputs])


def depthwise_shape(
    x: torch.Tensor, weight: torch.Tensor, window: list[int], *row: Any
) -> torch.Tensor:
    sizes = positions(x.shape[2:-1], window[:-4], [], floor_divide)
    return x.new_empty([len(weight), x.shape[1], *sizes, *row[:2]], dtype=sum_type(x.dtype))


def depthwise_blocks(rows: Any, columns: Any, lanes: int, is_looped: bool) -> dict[str, int]:
    """Only the sums of a loop over the taps are ever stored."""
    room = 2 * SUMS if is_looped else TRITON_ELEMENTS
    block_k = covering(lanes, 16 * LINE_BYTES)
    block_n = covering(columns, min(128, room // block_k))
    block_m = covering(rows, min(128, room // block_k // block_n))
    return {"BLOCK_M": block_m, "BLOCK_N": block_n, "BLOCK_K": block_k}


def chunk_of(taps: int, of_a_plane: int, dtype: torch.dtype) -> int:
    if taps <= CHUNK or of_a_plane <= CHUNK:  # whole windows can slide in registers
        return min(taps, CHUNK // of_a_plane * of_a_plane)
    # vrmpy takes four taps at a time.
    return -(-taps // -(-taps // CHUNK)) if dtype.is_floating_point else CHUNK


def lower_depthwise(x: Any, weight: Any, window: list[int], width: Any, *row: int) -> Any:
    channels, fold, start, phases = V.graph.sizevars.guard_int_seq(row)
    outputs, taps, repeated = V.graph.sizevars.guard_int_seq(weight.get_size())
    _, batch, *extents, _ = x.get_size()
    sizes = positions(extents, window[:-4], [])
    shape = [outputs, batch * sympy_product(sizes), FloorDiv(width, fold), fold * channels]
    chunk = chunk_of(taps, int(sympy_product(window[::4])), x.get_dtype())
    meta: dict[str, Any] = depthwise_blocks(shape[1], shape[2], shape[3], taps > chunk)
    meta |= {
        "WINDOW": by_axis(window),
        "CHANNELS": channels,
        "REPEATED": repeated,
        "START": start,
        "PHASES": phases,
        "TAPS": taps,
        "CHUNK": chunk,
    }
    meta["LAST_BLOCK"] = last_block(shape[2], meta["BLOCK_N"])
    meta["STRIPS"] = -(-hint(shape[3]) // meta["BLOCK_K"])
    inputs = [contiguous(x), contiguous(weight)]
    sums = instantiate("depthwise", inputs, sum_type(x.get_dtype()), shape, **meta)
    return lowerings[aten.view](sums, [outputs, batch, *sizes, width, channels])


def lower_stored(x: Any) -> Any:
    x.realize()
    return ir.ExternKernel.require_exact_strides(x, V.graph.current_node.meta["val"].stride())


def lower_settled(x: Any) -> Any:
    x.realize()
    inner, axes = x, list(range(len(x.get_size())))
    while isinstance(inner, ir.MutableBox | ir.PermuteView):
        if isinstance(inner, ir.PermuteView):
            axes = [inner.dims[axis] for axis in axes]
        inner = inner.data
    if isinstance(inner, ir.Buffer) and isinstance(inner.layout, ir.FlexibleLayout):
        inner.freeze_layout_with_fill_order(axes[::-1])
    return ir.TensorBox(ir.ExternKernel.realize_input(x))


product = define(
    "product(Tensor x, Tensor weight, int[] window, int[] padding, int outputs, int columns) -> Tensor",
    product_shape,
    lower_product,
)
depthwise = define(
    "depthwise(Tensor x, Tensor weight, int[] window, SymInt width, int channels, int fold, "
    "int start, int phases) -> Tensor",
    depthwise_shape,
    lower_depthwise,
)
# With sums that are not rounded to the operands' type.
matrix_product = define(
    "matrix_product(Tensor a, Tensor b) -> Tensor",
    lambda a, b: a.new_empty([*a.shape[:-1], b.shape[-1]], dtype=sum_type(a.dtype)),
    lambda a, b: products.product(a, b, sum_type(a.get_dtype())),
)
# Its operand, stored contiguously.
dense = define(
    "dense(Tensor x) -> Tensor",
    lambda x: x.new_empty(x.shape),
    lambda x: ir.TensorBox(contiguous(x)),
)
# Its operand, with eager mode's strides. It is then not computed again within its users.
stored = define("stored(Tensor x) -> Tensor", torch.empty_like, lower_stored)
# The same, but contiguous if its producer is still free to choose, and else as it lies.
settled = define("settled(Tensor x) -> Tensor", torch.empty_like, lower_settled)
