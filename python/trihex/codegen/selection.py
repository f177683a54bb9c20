"""topk and non-maximum suppression, by kernels that look for the few greatest elements. Inductor's
own topk sorts the whole row."""

import math
from collections.abc import Callable
from typing import Any

import sympy
import torch
from torch._higher_order_ops.triton_kernel_wrap import (
    kernel_side_table,
    triton_kernel_wrapper_mutation,
)
from torch._inductor import ir
from torch._inductor.lowering import lowerings
from torch._inductor.utils import ceildiv, sympy_product
from torch._inductor.virtualized import V

from trihex.codegen import selection_kernels as kernels
from trihex.codegen.blocks import LANES, TILE_ELEMENTS, covering
from trihex.driver.command import Error

aten = torch.ops.aten

# Those whose order an i32 holds, with room for a key below all.
ORDERED = (torch.float32, torch.float16, torch.bfloat16, torch.int16, torch.int8, torch.uint8)
LONGEST_SHORT_ROW = 256
LONGEST_ROW = 1 << 20  # the most elements that Triton allows a tile


def launch(kernel: Any, programs: Any, arguments: dict[str, Any], **constants: Any) -> None:
    lowerings[triton_kernel_wrapper_mutation](
        kernel_idx=kernel_side_table.add_kernel(kernel),
        constant_args_idx=kernel_side_table.add_constant_args(constants),
        grid=[(programs, 1, 1)],
        tma_descriptor_metadata={},
        kwargs=arguments,
    )


def dense(x: Any) -> Any:
    return ir.TensorBox(ir.ExternKernel.require_contiguous(x))


def empty(sizes: list[Any], like: Any, dtype: torch.dtype) -> Any:
    return lowerings[aten.empty](sizes, dtype=dtype, device=like.get_device())


def chunks_of(length: int) -> dict[str, int]:
    """Taking an element reads every chunk's peak and then one chunk, so the two are about equal."""
    chunk = max(covering(math.isqrt(length), LONGEST_ROW), 2 * LANES)
    return {"LENGTH": length, "CHUNK": chunk, "CHUNKS": covering(-(-length // chunk), LONGEST_ROW)}


def sorting_is_quicker(length: int, count: int) -> bool:
    """A sorting network has a stage for each pair of an index's bits."""
    bits = (length - 1).bit_length()
    return length <= LONGEST_SHORT_ROW and count > 2 * bits * (bits + 1)


def topk(x: Any, count: Any, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    rank = len(x.get_size())
    if not rank or x.get_dtype() not in ORDERED or 0 in [count, *x.get_size()]:
        return None
    order = list(range(rank))
    order[dim], order[-1] = order[-1], order[dim]
    *batch, length = (x.get_size()[axis] for axis in order)
    if not all(sympy.sympify(size).is_Integer for size in (length, count)):
        return None
    length, count, rows = int(length), int(count), sympy_product(batch)
    if length > LONGEST_ROW or sorting_is_quicker(length, count):
        return None
    results = {
        "values": empty([*batch, count], x, x.get_dtype()),
        "indices": empty([*batch, count], x, torch.int64),
    }
    arguments = {"x": dense(lowerings[aten.permute](x, order)), **results}
    wanted = {"COUNT": count, "LARGEST": largest}
    if length > LONGEST_SHORT_ROW:
        launch(kernels.top_of_long_row, rows, arguments, **wanted, **chunks_of(length))
    else:
        columns = covering(length, LONGEST_SHORT_ROW)
        block = covering(rows, TILE_ELEMENTS // columns)
        shape = {"LENGTH": length, "ROWS": block, "COLUMNS": columns}
        arguments["rows"] = rows
        launch(kernels.top_of_short_rows, ceildiv(rows, block), arguments, **wanted, **shape)
    return tuple(lowerings[aten.permute](result, order) for result in results.values())


def kept_boxes(boxes: torch.Tensor, scores: torch.Tensor, threshold: float, most: int) -> list[int]:
    corners, ends = boxes[:, :2], boxes[:, 2:]
    areas = (ends - corners).prod(1)
    rest = scores.argsort(descending=True, stable=True)[: int((scores > -math.inf).sum())]
    kept: list[int] = []
    while len(rest) and len(kept) < most:
        best, rest = rest[0], rest[1:]
        kept.append(int(best))
        sides = ends[rest].minimum(ends[best]) - corners[rest].maximum(corners[best])
        shared = sides.clamp(min=0).prod(1)
        rest = rest[~(shared / (areas[best] + areas[rest] - shared) > threshold)]
    return kept + [-1] * (most - len(kept))


@torch.library.custom_op("trihex::nms", mutates_args=())
def nms_op(boxes: torch.Tensor, scores: torch.Tensor, threshold: float, most: int) -> torch.Tensor:
    """For a batch of images. Scores are not NaN or -0, and one of -inf marks no candidate."""
    kept = [kept_boxes(*image, threshold, most) for image in zip(boxes, scores, strict=True)]
    return torch.tensor(kept, dtype=torch.int64).reshape(len(boxes), most)


@nms_op.register_fake
def _(boxes: torch.Tensor, scores: torch.Tensor, threshold: float, most: int) -> torch.Tensor:
    return boxes.new_empty((boxes.shape[0], most), dtype=torch.int64)


def lower_nms(boxes: Any, scores: Any, threshold: float, most: int) -> Any:
    images, length = scores.get_size()
    kept = empty([images, most], boxes, torch.int64)
    arguments = {"boxes": dense(boxes), "scores": dense(scores), "kept": kept}
    wanted = {"COUNT": most, "THRESHOLD": threshold, "SLOTS": covering(most, LONGEST_ROW)}
    launch(
        kernels.suppress,
        images,
        arguments,
        **wanted,
        **chunks_of(V.graph.sizevars.guard_int(length)),
    )
    return kept


def nms(
    boxes: torch.Tensor,
    scores: torch.Tensor,
    iou_threshold: float,
    max_boxes: int,
    score_threshold: float = -math.inf,
) -> torch.Tensor:
    """Non-maximum suppression with a result of fixed size, so that it can be exported.

    `boxes` has the shape (..., N, 4), each as (x1, y1, x2, y2), and `scores` (..., N). The result
    has the shape (..., max_boxes): the indices of the boxes that are kept, by falling score, and
    then -1. A box is dropped if its score is not above `score_threshold`, or if its intersection
    over union with a box that was kept is above `iou_threshold`.
    """
    if scores.dim() == 0 or boxes.shape != (*scores.shape, 4):
        raise Error(
            f"nms takes boxes (..., N, 4) and scores (..., N), not {boxes.shape} and {scores.shape}"
        )
    *batch, length = scores.shape
    if not (1 <= length <= LONGEST_ROW and 1 <= max_boxes <= LONGEST_ROW):
        raise Error(f"nms takes from 1 to {LONGEST_ROW:,} boxes, and keeps as many")
    scores = scores.float()
    scores = torch.where(scores > score_threshold, scores.masked_fill(scores == 0, 0), -math.inf)
    images = boxes.float().reshape(-1, length, 4), scores.reshape(-1, length)
    kept: torch.Tensor = nms_op(*images, float(iou_threshold), max_boxes)
    return kept.reshape(*batch, max_boxes)


LOWERINGS: dict[Any, Callable[..., Any]] = {
    aten.topk.default: topk,
    torch.ops.trihex.nms.default: lower_nms,
}
