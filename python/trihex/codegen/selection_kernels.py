"""Triton kernels that take the greatest elements of a row one after another.

They order elements by i32 keys, of which NONE is lower than any. Of equal keys the first is taken.
"""

import triton
import triton.language as tl

NONE = tl.constexpr(-(2**31))


@triton.jit
def reordered(bits: tl.tensor) -> tl.tensor:
    """Between a float's bits and an integer of the same order, both ways."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@triton.jit
def keys_at(x: tl.tensor, is_live: tl.tensor, LARGEST: tl.constexpr) -> tl.tensor:
    """As in PyTorch, NaN is the greatest. Integers have at most 16 bits."""
    value = tl.load(x, is_live, 0)
    if value.dtype.is_floating():
        bits = value.to(tl.float32).to(tl.int32, bitcast=True)
        keys = tl.where((bits & 0x7FFFFFFF) > 0x7F800000, 0x7FC00000, reordered(bits))
    else:
        keys = value.to(tl.int32)
    return tl.where(is_live, keys if LARGEST else ~keys, NONE)


@triton.jit
def value_of(key: tl.tensor, values: tl.tensor, LARGEST: tl.constexpr) -> tl.tensor:
    key = key if LARGEST else ~key
    if values.dtype.element_ty.is_floating():
        key = reordered(key).to(tl.float32, bitcast=True)
    return key


@triton.jit
def top_of_short_rows(
    x: tl.tensor,
    values: tl.tensor,
    indices: tl.tensor,
    rows: tl.tensor,
    LENGTH: tl.constexpr,
    COUNT: tl.constexpr,
    LARGEST: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    column = tl.arange(0, COLUMNS)[None, :]
    is_live = (row < rows)[:, None] & (column < LENGTH)
    keys = keys_at(x + row[:, None] * LENGTH + column, is_live, LARGEST)
    for rank in range(COUNT):
        top = tl.max(keys, 1)
        index = tl.min(tl.where(keys == top[:, None], column, COLUMNS), 1)
        tl.store(values + row * COUNT + rank, value_of(top, values, LARGEST), row < rows)
        tl.store(indices + row * COUNT + rank, index, row < rows)
        keys = tl.where(column == index[:, None], NONE, keys)


@triton.jit
def peaks_of(
    x: tl.tensor,
    LENGTH: tl.constexpr,
    LARGEST: tl.constexpr,
    CHUNKS: tl.constexpr,
    CHUNK: tl.constexpr,
) -> tl.tensor:
    """The greatest key of each chunk of a row."""
    at = tl.arange(0, CHUNKS)[:, None] * CHUNK + tl.arange(0, CHUNK)[None, :]
    return tl.max(keys_at(x + at, at < LENGTH, LARGEST), 1)


@triton.jit
def take(
    x: tl.tensor,
    peaks: tl.tensor,
    top: tl.tensor,
    start: tl.tensor,
    LENGTH: tl.constexpr,
    LARGEST: tl.constexpr,
    CHUNK: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """The first element from `start` on whose key is `top`, and the peaks of what it leaves."""
    chunks = tl.arange(0, peaks.shape[0])
    chunk = tl.min(tl.where(peaks == top, chunks, peaks.shape[0]))
    at = chunk * CHUNK + tl.arange(0, CHUNK)
    keys = keys_at(x + at, at < LENGTH, LARGEST)
    index = tl.min(tl.where((keys == top) & (at >= start), at, LENGTH))
    is_left = (keys < top) | ((keys == top) & (at > index))
    return index, tl.where(chunks == chunk, tl.max(tl.where(is_left, keys, NONE)), peaks)


@triton.jit
def top_of_long_row(
    x: tl.tensor,
    values: tl.tensor,
    indices: tl.tensor,
    LENGTH: tl.constexpr,
    COUNT: tl.constexpr,
    LARGEST: tl.constexpr,
    CHUNKS: tl.constexpr,
    CHUNK: tl.constexpr,
) -> None:
    """After one pass over the row, each element that is taken costs only its chunk."""
    row = tl.program_id(0)
    x += row * LENGTH
    peaks = peaks_of(x, LENGTH, LARGEST, CHUNKS, CHUNK)
    last, index = NONE, 0
    for rank in range(COUNT):
        top = tl.max(peaks)
        start = tl.where(top == last, index + 1, 0)
        index, peaks = take(x, peaks, top, start, LENGTH, LARGEST, CHUNK)
        tl.store(values + row * COUNT + rank, value_of(top, values, LARGEST))
        tl.store(indices + row * COUNT + rank, index)
        last = top


@triton.jit
def suppress(
    boxes: tl.tensor,
    scores: tl.tensor,
    kept: tl.tensor,
    LENGTH: tl.constexpr,
    COUNT: tl.constexpr,
    THRESHOLD: tl.constexpr,
    CHUNKS: tl.constexpr,
    CHUNK: tl.constexpr,
    SLOTS: tl.constexpr,
) -> None:
    """Takes boxes by falling score, and keeps each that overlaps none of those kept so far. A score
    of -inf marks a box that is no candidate."""
    image, slot = tl.program_id(0), tl.arange(0, SLOTS)
    boxes, scores = boxes + image * LENGTH * 4, scores + image * LENGTH
    peaks = peaks_of(scores, LENGTH, True, CHUNKS, CHUNK)
    empty = tl.zeros((SLOTS,), tl.float32)
    lefts, tops, rights, bottoms, areas = empty, empty, empty, empty, empty
    indices = tl.full((SLOTS,), -1, tl.int32)
    key, start, count = tl.max(peaks), 0, 0
    while (count < COUNT) & (key > reordered(tl.full((), -0x800000, tl.int32))):
        index, peaks = take(scores, peaks, key, start, LENGTH, True, CHUNK)
        box = boxes + index * 4
        left, top, right, bottom = (
            tl.load(box),
            tl.load(box + 1),
            tl.load(box + 2),
            tl.load(box + 3),
        )
        area = (right - left) * (bottom - top)
        widths = tl.maximum(tl.minimum(rights, right) - tl.maximum(lefts, left), 0.0)
        heights = tl.maximum(tl.minimum(bottoms, bottom) - tl.maximum(tops, top), 0.0)
        shared = widths * heights
        overlaps = (shared / (areas + area - shared) > THRESHOLD) & (slot < count)
        if tl.max(overlaps.to(tl.int32)) == 0:
            is_new = slot == count
            lefts, tops = tl.where(is_new, left, lefts), tl.where(is_new, top, tops)
            rights, bottoms = tl.where(is_new, right, rights), tl.where(is_new, bottom, bottoms)
            areas, indices = tl.where(is_new, area, areas), tl.where(is_new, index, indices)
            count += 1
        following = tl.max(peaks)
        key, start = following, tl.where(following == key, index + 1, 0)
    tl.store(kept + image * COUNT + slot, indices, slot < COUNT)
