"""Kernels of quantized networks: dots of bytes, depthwise filters, and requantization."""

from __future__ import annotations

import numpy as np
from launch import CAPACITY, Argument
from spaces import Dimension, Kernel, Space
from ttir import Value


def affine(k: Kernel, *terms: tuple[Value, int]) -> Value:
    parts = [k.map("muli", index, stride) for index, stride in terms]
    total = parts[0]
    for part in parts[1:]:
        total = k.map("addi", total, part)
    return total


def bounded(k: Kernel, size: int, axis: int, rank: int) -> Space:
    index = k.range(1 << (size - 1).bit_length(), axis, rank)
    return Space([Dimension(index, size)], k.compare("slt", index, size))


def scales(k: Kernel, typical: float) -> Value:
    """Near `typical`, and some of them powers of two, negative, zero, tiny or huge."""
    source = np.random.RandomState(k.random.getrandbits(32))
    data = typical * 2 ** source.uniform(-3, 3, CAPACITY)
    for odd in k.random.sample([0.0, -typical, 2.0**-9, 0.5, 3e-6, 1e-20, 1e3], k.pick([0, 0, 2])):
        data[source.random_sample(CAPACITY) < 0.1] = odd
    return k.argument("*f32", Argument(0, data.astype("f4").astype(float)))


def finish(k: Kernel, space: Space, channel: Value, live: Value | None, sums: Value) -> None:
    """Stores the sums as they are, or requantized in floats or in fixed point."""

    def by_channel(buffer: Value) -> Value:
        return k.load(k.offset(buffer, channel), live, 0)

    if k.chance(0.6):
        sums = k.map("addi", sums, by_channel(k.buffer("i32", below=5000)))
    kind = k.pick(["sums", "floats", "floats", "fixed point"])
    low = k.pick([0, -128])
    limits = low + k.pick([0, 0, 37]), low + k.pick([255, 255, 200])
    if kind == "floats" and k.mode != "fast":
        scale = by_channel(scales(k, 1e-3)) if k.chance(0.8) else k.pick([2.0**-8, 0.00123])
        x = k.function("roundeven", k.map("mulf", k.convert(sums, "f32"), scale))
        x = k.map("addf", x, low + k.pick([3, 128])) if k.chance(0.4) else x
        x = k.map("minimumf", k.map("maximumf", x, limits[0]), limits[1])
        sums = k.convert(x, "i8", low < 0)
    elif kind != "sums":
        factors = k.map("shli", sums, k.pick([0, 7])), by_channel(k.buffer("i32"))
        x = k.map("shrsi", k.map("muli", *(k.convert(x, "i64") for x in factors)), k.pick([32, 35]))
        x = k.map("shrsi", k.convert(x, "i32"), k.pick([0, 9, 15]))
        sums = k.convert(k.map("minsi", k.map("maxsi", x, limits[0]), limits[1]), "i8")
    k.store(k.offset(k.buffer(sums.element), k.linear(space.dimensions, True)), sums, space.mask)


def byte_product(k: Kernel) -> None:
    """A convolution as one dot, whose rows are runs of bytes and whose weights may be packed."""
    k.is_dynamic = k.chance(0.15)
    taps, run = k.pick([1, 1, 2, 3]), k.pick([8, 16, 24, 32, 40, 12, 128, 136])
    m, n = k.random.randint(1, 70), k.pick([8, 16, 24, 32, 33, 64] + [96, 144] * (taps * run < 150))
    rows = k.grid_space(0, [m], k.pick([16, 64]), 0, 2)
    columns, depths = bounded(k, n, 1, 2), [bounded(k, taps * run, axis, 2) for axis in (1, 0)]
    row, column, across, down = (x.dimensions[0].index for x in (rows, columns, *depths))
    row, tap = k.convert(row, "i32"), k.map("divsi", across, run)
    step, mask = k.pick([run, run, 8, run + 8]), k.all_of(rows.mask, depths[0].mask)
    offsets = affine(k, (row, step), (tap, 5 * step), (k.map("remsi", across, run), 1))
    if k.chance(0.3):  # padding
        mask = k.all_of(mask, k.compare("ne", k.map("remsi", k.map("addi", row, tap), 5), 0))
    a = k.load(k.offset(k.buffer("i8"), offsets), mask, k.pick([0, 0, 9]))
    offsets = affine(k, (down, n), (column, 1))
    if is_packed := k.chance(0.6):
        parts = [
            (k.map(op, x, size))
            for x, size in ((column, 32), (down, 4))
            for op in ("divsi", "remsi")
        ]
        offsets = affine(k, *zip(parts, [32 * -(-taps * run // 8) * 8, 4, 128, 1], strict=True))
    weights = k.argument("*i8", Argument(0, k.data("i8", 0), is_divisible=True, divisor=128))
    zero = k.pick([128, 128, 0, 77]) if is_packed or k.chance(0.5) else None
    b = k.load(k.offset(weights, offsets), k.all_of(columns.mask, depths[1].mask), zero or 0)
    b = k.convert(b, "i16") if zero is None else k.map("subi", k.convert(b, "i16", False), zero)
    a = k.convert(a, "i16", k.chance(0.5))
    start = k.constant(0, "i32", (a.shape[0], b.shape[1]))
    sums = k.value("tt.dot", [a, b, start], start.type)
    finish(k, k.product(rows, columns), column, columns.mask, sums)


def depthwise(k: Kernel) -> None:
    """A sum of shifted products, with several positions on the lanes."""
    k.is_dynamic = k.chance(0.15)
    element, channels = k.pick(["i8", "i8", "i8", "i16", "f32"]), k.pick([1, 24, 32, 96, 144])
    width = channels * k.pick([n for n in (1, 2, 4, 5, 40, 160) if n * channels <= 300])
    rows = k.grid_space(0, [k.random.randint(1, 20)], k.pick([8, 32]), 0, 2)
    lanes = bounded(k, width, 1, 2)
    space, lane = k.product(rows, lanes), lanes.dimensions[0].index
    (height, length), pitch = k.pick([(3, 3), (3, 3), (2, 1), (5, 1), (2, 5), (4, 3)]), width + 600
    row, channel = k.convert(rows.dimensions[0].index, "i32"), k.map("remsi", lane, channels)
    corner = k.offset(
        k.buffer(element), affine(k, (row, pitch * k.pick([1, 1, 2]) // 2 * 2), (lane, 1))
    )
    weights = k.offset(k.buffer(element), channel)
    signs, kind = (k.chance(0.5), k.chance(0.7)), "f" if element == "f32" else "i"
    sums = None
    for tap in range(height * length):
        x = k.load(
            k.offset(corner, k.constant(tap // length * pitch + tap % length * channels)),
            space.mask,
            0,
        )
        w = k.load(k.offset(weights, k.constant(tap * channels)), lanes.mask, 0)
        factors = [k.convert(y, kind + "32", sign) for y, sign in zip((x, w), signs, strict=True)]
        product = k.map("mul" + kind, factors[0], factors[1] if k.chance(0.9) else k.pick([3, -7]))
        sums = k.map("add" + kind, sums, product) if sums else product
    assert sums
    if element == "f32":
        k.write(space, sums)
    else:
        finish(k, space, channel, lanes.mask, sums)
