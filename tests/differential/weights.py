"""Products with narrow weights: codes of 4 or 8 bits in several layouts, and rows by 16-bit floats."""

from __future__ import annotations

import numpy as np
import samples
from floats import FORMATS
from launch import CAPACITY, Argument
from spaces import Dimension, Kernel, Space
from ttir import Value


def numbers(k: Kernel, element: str, low: float, high: float) -> Value:
    """A buffer of ordinary magnitudes, so that the bound on a product stays tight."""
    data = np.random.RandomState(k.random.getrandbits(32)).uniform(low, high, CAPACITY)
    data = FORMATS[element].round(data) if element in FORMATS else data.astype(np.int64)
    return k.argument("*" + element, Argument(k.pick([0, 0, 16]), data, is_divisible=k.is_aligned))


def sum_of(k: Kernel, *terms: tuple[Value, int]) -> Value:
    total, *others = (k.map("muli", index, factor) for index, factor in terms)
    for term in others:
        total = k.map("addi", total, term)
    return total


def codes(
    k: Kernel, row: Value, column: Value, sizes: tuple[int, int], mask: Value | None
) -> Value:
    """Unsigned fields of words or of bytes, in rows, columns or panels; or signed bytes."""
    bits, element = k.pick([(4, "i32"), (4, "i32"), (4, "i8"), (8, "i32"), (8, "i8"), (2, "i8")])
    fields = (32 if element == "i32" else 8) // bits
    lines, width = -(-sizes[0] // fields), -(-sizes[1] // 32) * 32
    line, field = k.map("divsi", row, fields), k.map("remsi", row, fields)
    panel, lane = k.map("divsi", column, 32), k.map("remsi", column, 32)
    offsets = k.pick(
        [
            sum_of(k, (line, k.pick([width, width, sizes[1]])), (column, 1)),
            sum_of(k, (line, 1), (column, lines)),
            sum_of(k, (panel, lines * 32), (line, 32), (lane, 1)),
        ]
    )
    top = 2 ** (31 if element == "i32" else 7)
    value = k.load(k.offset(numbers(k, element, -top, top), offsets), mask, 0)
    if fields == 1:
        return k.convert(value, "i32", signed=k.chance(0.7))
    field = field if k.chance(0.85) else k.map("subi", fields - 1, field)
    shift = k.convert(k.map("muli", field, bits), element)
    value = k.map("andi", k.map(k.pick(["shrui", "shrsi"]), value, shift), 2**bits - 1)
    return k.convert(value, "i32")


def dequantized(
    k: Kernel, row: Value, column: Value, sizes: tuple[int, int], mask: Value | None
) -> Value:
    group = k.pick([0, 16, 32, 32, 32, 64, 96])

    def by_group(element: str, low: float, high: float) -> Value:
        buffer = numbers(k, element, low, high)
        if not group:
            return k.load(k.offset(buffer, column), k.compare("slt", column, sizes[1]), 0)
        index = k.map("divsi", row, group)
        layouts = [[(index, sizes[1]), (column, 1)], [(index, 1), (column, -(-sizes[0] // group))]]
        return k.load(k.offset(buffer, sum_of(k, *k.pick(layouts))), mask, 0)

    value, zero = codes(k, row, column, sizes, mask), k.pick(["none", "number", "tile"])
    is_taken_as_integer = k.chance(0.5)
    value = value if is_taken_as_integer else k.convert(value, "f32")
    if zero != "none":
        point = k.convert(by_group("i8", 0, 16), value.element) if zero == "tile" else None
        value = k.map(
            "subi" if is_taken_as_integer else "subf", value, point or k.pick([3, 8, 128])
        )
    value = k.convert(value, "f32")
    if k.chance(0.85):
        scale = k.convert(by_group(k.pick(["f32", "f32", "f16", "bf16"]), 0.25, 1), "f32")
        value = k.map("mulf", *k.pick([(value, scale), (scale, value)]))
        if k.chance(0.2):
            value = k.map("addf", value, by_group("f32", -4, 4))
    return value


def product(k: Kernel, height: int, is_quantized: bool) -> None:
    width, depth = k.pick([32, 64, 128]), k.pick([32, 64, 128])
    m, n, length = (
        k.random.randint(1, most * x) if k.chance(0.4) else x * k.pick([1, most])
        for x, most in ((height, 1), (width, 1 if depth == 128 else 2), (depth, 2))
    )
    left = k.pick(["f32", "f32", "f16", "bf16"])
    rows, columns = k.grid_space(0, [m], height, 0, 2), k.grid_space(1, [n], width, 1, 2)
    row, column = (k.convert(x.dimensions[0].index, "i32") for x in (rows, columns))
    is_transposed, selects = k.chance(0.5), k.chance(0.5)

    def step(start: Value, total: Value) -> list[Value]:
        across, down = (k.map("addi", start, k.range(depth, axis, 2)) for axis in (1, 0))
        is_ragged = length % depth or k.is_dynamic
        ends = [k.compare("slt", x, k.bound(length)) if is_ragged else None for x in (across, down)]
        pointers = k.offset(k.buffer(left), sum_of(k, (row, length), (across, 1)))
        a = k.load(pointers, k.all_of(rows.mask, ends[0]), 0)
        mask = k.all_of(columns.mask, ends[1])
        if is_quantized:
            b = dequantized(k, down, column, (length, n), mask)
            b = k.map("select", ends[1], b, 0) if ends[1] and selects else b
        else:
            terms = [(down, 1), (column, length)] if is_transposed else [(down, n), (column, 1)]
            buffer = k.buffer(k.pick([left, left, "f32", "f16", "bf16"]))
            b = k.load(k.offset(buffer, sum_of(k, *terms)), mask, 0)
        if a.element != b.element:
            a, b = k.convert(a, "f32"), k.convert(b, "f32")
        return [k.value("tt.dot", [a, b, total], total.type, _is_quantized=is_quantized)]

    zero = k.constant(0, "f32", (height, width))
    is_one_step = length <= depth and k.chance(0.5)
    result = (
        step(k.constant(0), zero) if is_one_step else k.loop(k.bound(length), depth, [zero], step)
    )
    k.write(
        Space([Dimension(row, m), Dimension(column, n)], k.all_of(rows.mask, columns.mask)),
        result[0],
    )


def quantized(k: Kernel) -> None:
    k.theme = k.pick([[samples.noise], [samples.noise], samples.ROWS, k.theme])
    product(k, k.pick([1, 1, 2, 4, 16]), is_quantized=True)


def few_rows(k: Kernel) -> None:
    product(k, k.pick([1, 1, 2, 4]), is_quantized=False)
