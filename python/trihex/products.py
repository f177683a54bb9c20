"""Matrix products and convolutions as Triton kernels whose dots have contiguous operands.

Inductor's own templates are shaped for GPUs, and its convolution drops the bias on CPUs. Each
template here writes a plain matrix, and Inductor fuses the bias and whatever follows into its store.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import cache, reduce
from importlib.resources import files
from typing import Any

import torch
from torch._inductor import ir
from torch._inductor.lowering import lowerings, to_dtype
from torch._inductor.select_algorithm import SymbolicGridFn, TritonTemplate, realize_inputs
from torch._inductor.utils import pad_listlike, sympy_product
from torch._inductor.virtualized import V
from torch.utils._sympy.functions import FloorDiv

from trihex.arithmetic import NARROW, rounded
from trihex.blocks import LANES, dot_blocks

aten = torch.ops.aten

SUM_TYPES = {
    torch.float32: "tl.float32",
    torch.float16: "tl.float32",
    torch.bfloat16: "tl.float32",
    torch.float64: "tl.float64",
    torch.int8: "tl.int32",
}


def grid(*sizes_and_meta: Any, cdiv: Callable[[Any, Any], Any]) -> tuple[Any, Any, Any]:
    *batch, rows, columns, meta = sizes_and_meta
    groups = meta.get("GROUPS", 1)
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
    sum_type = SUM_TYPES[inputs[0].get_dtype()]
    choice = template(name).generate(tuple(inputs), layout, 1, 1, ACC_TYPE=sum_type, **meta)
    return choice.output_node()


def divides(block: int, size: Any) -> bool:
    return V.graph.sizevars.statically_known_multiple_of(size, block)


def blocks_and_tails(rows: Any, columns: Any, depth: Any, dtype: torch.dtype) -> dict[str, Any]:
    blocks = dot_blocks(rows, columns, depth, dtype.itemsize)
    sizes = {"M": rows, "N": columns, "K": depth}
    return blocks | {f"EVEN_{n}": divides(blocks[f"BLOCK_{n}"], sizes[n]) for n in sizes}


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
    return rounded(result, a.get_dtype())


def laid_out(tensor: Any, axes: Sequence[int]) -> Any:
    """The tensor with its axes in that order, contiguous. It is copied only if need be."""
    sizes = [tensor.get_size()[axis] for axis in axes]
    strides = ir.FlexibleLayout.contiguous_strides(sizes)
    wanted = [strides[axes.index(axis)] for axis in range(len(axes))]
    # Asking before the axes are turned lets the tensor's producer write it in this order.
    storage, layout = ir.as_storage_and_layout(
        ir.ExternKernel.require_exact_strides(tensor, wanted)
    )
    turned = ir.FixedLayout(layout.device, layout.dtype, sizes, strides, layout.offset)
    return ir.ReinterpretView(data=storage, layout=turned)


def weight_axes(rank: int, transposed: bool) -> list[int]:
    """The order in which a convolution reads its weight: taps, input channels, output channels."""
    return [*range(2, rank), *((0, 1) if transposed else (1, 0))]


def padded(x: Any, padding: Sequence[int]) -> Any:
    return lowerings[aten.constant_pad_nd](x, [p for p in reversed(padding) for _ in range(2)], 0)


def depthwise(x: Any, weight: Any, sizes: list[Any], *window: Sequence[int]) -> Any:
    """With one channel to a group there is no dot, only a pointwise sum of shifted products."""
    stride, padding, dilation = window
    x = padded(x, padding)
    wide = wide_type(x)
    terms = []
    for tap in itertools.product(*map(range, weight.get_size()[2:])):
        shifted, factor = x, weight
        for axis, (at, size) in enumerate(zip(tap, sizes, strict=True)):
            start = at * dilation[axis]
            end = start + (size - 1) * stride[axis] + 1
            shifted = lowerings[aten.slice](shifted, axis + 2, start, end, stride[axis])
            factor = lowerings[aten.slice](factor, axis + 2, at, at + 1)
        factor = lowerings[aten.squeeze](factor, 1)
        terms.append(lowerings[aten.mul](to_dtype(shifted, wide), to_dtype(factor, wide)))
    return reduce(lowerings[aten.add], terms)


def convolution(
    x: Any,
    weight: Any,
    bias: Any,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
) -> Any:
    """An implicit matrix product: a row for each output position, a column for each channel."""
    if not x.get_dtype().is_floating_point or len(x.get_size()) != len(weight.get_size()):
        return None
    guard = V.graph.sizevars.guard_int_seq
    outer, inner, *taps = guard(weight.get_size())
    rank, groups = len(taps), V.graph.sizevars.guard_int(groups)
    stride, padding, dilation, output_padding = (
        list(pad_listlike(guard(values), rank))
        for values in (stride, padding, dilation, output_padding)
    )
    # Channels too few for a long dot are joined with their neighbours in the row. Padding the row
    # beforehand spares those loads a mask that differs from one position to the next.
    joined = inner < LANES and taps[-1] > 1 and groups == dilation[-1] == 1 and not transposed
    if joined and padding[-1]:
        x, padding[-1] = padded(x, padding[-1:]), 0
    batch, _, *extents = x.get_size()
    reach = [d * (k - 1) + 1 - 2 * p for k, p, d in zip(taps, padding, dilation, strict=True)]
    if transposed:
        depth, columns = outer // groups, inner
        sizes = [(extents[i] - 1) * stride[i] + reach[i] + output_padding[i] for i in range(rank)]
    else:
        depth, columns = inner, outer // groups
        sizes = [FloorDiv(extents[i] - reach[i], stride[i]) + 1 for i in range(rank)]

    if depth == columns == 1 and not transposed:
        result = depthwise(x, weight, sizes, stride, padding, dilation)
    else:
        rows = batch * sympy_product(sizes)
        meta = blocks_and_tails(rows, columns, depth * (taps[-1] if joined else 1), x.get_dtype())
        inputs = [
            laid_out(x, [0, *range(2, rank + 2), 1]),
            laid_out(weight, weight_axes(rank + 2, transposed)),
        ]
        window = zip(taps, stride, padding, dilation, reach, output_padding, strict=True)
        meta.update(WINDOW=tuple(window), TRANSPOSED=transposed, JOINED=joined, GROUPS=groups)
        meta.update(DEPTH=depth, COLUMNS=columns)
        matrix = instantiate("convolution", inputs, wide_type(x), [rows, columns * groups], **meta)
        result = lowerings[aten.view](matrix, [batch, *sizes, columns * groups])
        result = lowerings[aten.permute](result, [0, rank + 1, *range(1, rank + 1)])
    if bias is not None:
        result = lowerings[aten.add](result, lowerings[aten.view](bias, [-1, *[1] * rank]))
    return rounded(result, x.get_dtype())


LOWERINGS: dict[Any, Callable[..., Any]] = {
    aten.mm.default: product,
    aten.bmm.default: product,
    aten._int_mm.default: lambda a, b: product(a, b, torch.int32),
    aten.addmm.default: product_plus,
    aten.baddbmm.default: product_plus,
    aten.convolution.default: convolution,
}
