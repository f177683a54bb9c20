"""Kernels that lean on the last bit: masks, counts, pixels, ties and requantization."""

from __future__ import annotations

from collections.abc import Callable

import samples
from expressions import Scope
from floats import FORMATS
from inductor import Rows
from spaces import Kernel, Space
from ttir import Value

Read = Callable[..., Value]  # takes the samplers to draw from, and gives a fresh input


def reader(k: Kernel, scope: Scope, element: str = "f32") -> Read:
    def read(*samplers: samples.Sampler) -> Value:
        k.theme = samplers
        return scope.load(element)

    return read


def mask_bias(k: Kernel, read: Read) -> Value:
    keeps = read(samples.mask)
    keeps = k.map("mulf", keeps, read(samples.mask)) if k.chance(0.5) else keeps
    filler = k.pick([-FORMATS[keeps.element].most] * 2 + [-1e4])
    bias = k.map("mulf", k.map("subf", 1.0, keeps), filler)
    return k.map("addf", read(samples.noise), bias)


def gamma(k: Kernel, read: Read) -> Value:
    x = k.map("subf", 1.0, k.map("divf", read(samples.pixels), 255.0))
    return k.function("sqrt", x) if k.chance(0.5) else k.function("powf", *k.align(x, 0.8))


def hard_sigmoid(k: Kernel, read: Read) -> Value:
    x = k.map("addf", read(samples.saturated, samples.counts), 3.0)
    x = k.map("divf", k.map("minimumf", k.map("maximumf", x, 0.0), 6.0), 6.0)
    k.op("tt.assert", [k.compare("ule", k.map("minimumf", x, 2.0), 1.0)], message="above 1")
    return x


def quotient(k: Kernel, read: Read) -> Value:
    x = read(samples.counts, samples.pixels)
    y = k.pick([k.pick([3.0, 4.0, 15.0, 20.0]), k.map("addf", read(samples.pixels), 1.0)])
    x = k.map("divf", k.map("mulf", x, y) if k.chance(0.5) else x, y)
    if k.chance(0.4):
        return k.convert(x, k.pick(["i32", "i64"]))
    return k.function(k.pick(["ceil", "floor", "trunc", "roundeven"]), x)


def saturation(k: Kernel, read: Read) -> Value:
    x = k.function("tanh", k.map("mulf", k.map("addf", read(samples.pixels), 1.0), 20.0))
    return k.function("sqrt", k.map("subf", 1.0, k.map("mulf", x, x)))


def rounding_by_addition(k: Kernel, read: Read) -> Value:
    x = read(samples.ties, samples.noise)
    shift = 1.5 * 2 ** (FORMATS[x.element].precision - 1)
    return k.map("subf", k.map("addf", x, shift), shift)


def requantized(k: Kernel, x: Value) -> Value:
    scale = k.pick([1 / 16, 0.5, 0.1, 1 / 255, k.random.uniform(0.001, 0.1)])
    x = k.map("mulf", x, scale) if k.chance(0.6) else k.map("divf", x, 1 / scale)
    x = k.map("addf", k.function(k.pick(["roundeven"] * 3 + ["round"]), x), k.pick([0, 3, 128]))
    low = k.pick([0, -128])
    return k.convert(k.map("minimumf", k.map("maximumf", x, low), low + 255), "i8", low < 0)


def requantization(k: Kernel, read: Read) -> Value:
    x = read(samples.counts, samples.ties, samples.runs)
    x = k.convert(k.convert(read(samples.counts), "i32"), "f32") if k.chance(0.4) else x
    return requantized(k, k.map("addf", x, read(samples.ties)) if k.chance(0.3) else x)


def arithmetic(k: Kernel, read: Read) -> Value:
    samplers = k.pick([[samples.extremes], [samples.ties], samples.ANY, samples.ANY])
    x = read(*samplers)
    for _ in range(k.pick([1, 1, 2])):
        y = read(*samplers) if k.chance(0.8) else k.number(x.element)
        x = k.map(k.pick(["addf", "subf", "mulf", "divf"]), *k.pick([(x, y), (y, x)]))
    return k.map("math.sqrt", k.map("math.absf", x)) if k.chance(0.15) else x


ANY_TYPE = [arithmetic] * 5 + [mask_bias, rounding_by_addition]
F32_ONLY = [gamma, hard_sigmoid, quotient, quotient, saturation, requantization, requantization]


def pointwise_idiom(k: Kernel) -> None:
    block = k.pick([128, 512, 512, 1024, 1024])
    size = k.pick([block, 2 * block, k.random.randint(400, 2500)])
    space = k.grid_space(0, [size], block, 0, 1)
    # Fast mode promises nothing of a last bit, so the others would have no defined answer.
    idiom = k.pick(ANY_TYPE + F32_ONLY * (k.mode != "fast"))
    element = k.pick(["f32", "f32", "f16", "bf16"]) if idiom in ANY_TYPE else "f32"
    k.write(space, idiom(k, reader(k, k.scope(space), element)))


class Table:
    """One tile of rows, with the ops that a row idiom needs."""

    def __init__(self, k: Kernel, rows: Rows, space: Space, scope: Scope, column: Value) -> None:
        self.k, self.rows, self.space, self.column = k, rows, space, column
        self.read = reader(k, scope)
        self.length = float(max(rows.length, 1))

    def whole_rows(self, samplers: list[samples.Sampler]) -> Value:
        k = self.k
        k.theme = samplers
        pointers = k.offset(
            k.buffer(k.pick(["f32"] * 3 + ["f16", "bf16"])), k.linear(self.space.dimensions, True)
        )
        return k.convert(k.load(pointers, self.space.mask, 0), "f32")

    def fold(self, x: Value, name: str = "addf", filler: float = 0.0) -> Value:
        k, axis = self.k, self.rows.axis
        x = k.filled(self.space, x, filler, self.rows.shape)
        return k.expand(k.fold_with("tt.reduce", x, axis, name), axis)


def lengths(k: Kernel, table: Table) -> None:
    total = table.fold(table.read(samples.mask, samples.zeros))
    k.write(table.space, k.compare("olt", k.convert(table.column, "f32"), total))
    k.write(table.rows.rows, k.compare("oeq", total, 0.0) if k.chance(0.5) else total)


def weighted_sum(k: Kernel, table: Table) -> None:
    x = table.whole_rows(samples.ROWS)
    x = k.map("mulf", x, table.read(*samples.WHOLE)) if k.chance(0.6) else x
    total = table.fold(x)
    k.write(table.rows.rows, requantized(k, total) if k.chance(0.2) else total)


def layer_norm(k: Kernel, table: Table) -> None:
    x = table.whole_rows(k.pick([samples.ROWS, [samples.balanced]]))
    mean = k.map("divf", table.fold(x), table.length)
    centred = k.map("subf", x, mean)
    variance = k.map("divf", table.fold(k.map("mulf", centred, centred)), table.length)
    if k.chance(0.5):
        scale = k.function("rsqrt", k.map("addf", variance, k.pick([1e-12, 1e-5])))
        k.write(table.space, k.map("mulf", centred, scale))
    for statistic in k.pick([[mean], [variance], [mean, variance]]):
        k.write(table.rows.rows, statistic)


def masked_softmax(k: Kernel, table: Table) -> None:
    x = mask_bias(k, table.read)
    lowest = -FORMATS["f32"].most
    x = k.function("exp", k.map("subf", x, table.fold(x, "maximumf", lowest)))
    k.write(table.space, k.map("divf", x, table.fold(x)))


def peak_normalized(k: Kernel, table: Table) -> None:
    x = table.read(samples.noise, samples.counts, samples.extremes)
    x = k.map("divf", x, table.fold(k.map("math.absf", x), "maximumf"))
    k.write(table.space, k.function("sqrt", k.map("subf", 1.0, k.map("mulf", x, x))))


def row_idiom(k: Kernel) -> None:
    rows = Rows(k, [(1, 512), (1, 1024), (2, 512), (4, 128), (8, 64), (32, 32)], may_loop=False)
    idioms = [weighted_sum] * 3 + [layer_norm] * 2
    idiom = k.pick(idioms + [lengths, masked_softmax, peak_normalized] * (k.mode != "fast"))

    def body(space: Space, scope: Scope, column: Value) -> list[Value]:
        idiom(k, Table(k, rows, space, scope, column))
        return []

    rows.sweep([], body)
