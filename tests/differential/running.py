"""Kernels that carry statistics through a loop: Welford's variance, online softmax and attention."""

from __future__ import annotations

import math

from expressions import Scope
from inductor import Rows
from spaces import Dimension, Kernel, Space
from ttir import Type, Value


def merge_moments(k: Kernel, *moments: Value) -> list[Value]:
    mean, squares, count, other_mean, other_squares, other_count = moments
    delta = k.map("subf", other_mean, mean)
    total = k.map("addf", count, other_count, _whole=True)
    share = k.map("select", k.compare("oeq", total, 0.0), 0.0, k.map("divf", other_count, total))
    spread = k.map("mulf", k.map("mulf", k.map("mulf", delta, delta), count), share)
    squares = k.map("addf", k.map("addf", squares, other_squares), spread)
    return [k.map("addf", mean, k.map("mulf", delta, share)), squares, total]


def kept_outside(k: Kernel, space: Space, news: list[Value], olds: list[Value]) -> list[Value]:
    if not space.mask:
        return news
    return [k.map("select", space.mask, new, old) for new, old in zip(news, olds, strict=True)]


def welford(k: Kernel, rows: Rows) -> None:
    zero, one = (k.constant(x, "f32", rows.shape) for x in (0.0, 1.0))

    def add(space: Space, scope: Scope, column: Value, *moments: Value) -> list[Value]:
        x = k.stretch(k.expression(scope, "f32"), rows.shape)
        if not rows.is_looped:
            return kept_outside(k, space, [x, zero, one], [zero] * 3)
        mean, squares, count = moments
        delta, count = k.map("subf", x, mean), k.map("addf", count, one, _whole=True)
        mean = k.map("addf", mean, k.map("divf", delta, count))
        squares = k.map("addf", squares, k.map("mulf", delta, k.map("subf", x, mean)))
        return kept_outside(k, space, [mean, squares, count], list(moments))

    parts = rows.sweep([zero] * 3, add)
    moments = k.fold("tt.reduce", parts, rows.axis, lambda *xs: merge_moments(k, *xs), False)
    rows.results += [k.expand(x, rows.axis) for x in moments[: k.pick([2, 3])]]


def rescaled(k: Kernel, x: Value, largest: Value, is_guarded: bool) -> Value:
    """exp(x - largest); the guard makes it 1 where both are -inf."""
    power = k.function("exp", k.map("subf", x, largest))
    if not is_guarded:
        return power
    return k.map("select", k.compare("oeq", largest, -math.inf), 1.0, power)


def online_softmax(k: Kernel, rows: Rows) -> None:
    def add(space: Space, scope: Scope, column: Value, *carried: Value) -> list[Value]:
        x = k.expression(scope, "f32")
        if k.chance(0.3):
            x = k.map("select", k.condition(scope, 0), x, -math.inf)
        largest = k.combine("maximumf", carried[0], x)
        total = k.map("mulf", carried[1], rescaled(k, carried[0], largest, True))
        total = k.map("addf", total, rescaled(k, x, largest, True))
        return kept_outside(k, space, [largest, total], list(carried))

    maxima, totals = rows.sweep([k.constant(x, "f32", rows.shape) for x in (-math.inf, 0.0)], add)
    largest = k.expand(k.fold_with("tt.reduce", maxima, rows.axis, "maximumf"), rows.axis)
    totals = k.map("mulf", totals, rescaled(k, maxima, largest, True))
    rows.results += [
        largest,
        k.expand(k.fold_with("tt.reduce", totals, rows.axis, "addf"), rows.axis),
    ]


def statistics(k: Kernel) -> None:
    k.depth = min(k.depth, 1)
    rows = Rows(k)
    (online_softmax if k.mode != "fast" and k.chance(0.5) else welford)(k, rows)
    if k.chance(0.3):
        rows.sweep([], rows.write_back)
    for x in rows.results:
        k.write(rows.rows, x)


def attention(k: Kernel) -> None:
    """A product feeds a softmax, and that a second product."""
    element = k.pick(["f32", "f32", "f16", "bf16"])
    height, width, depth = (k.pick([16, 32]) for _ in range(3))
    length = k.pick([width, 2 * width, k.random.randint(1, 3 * width)])
    rows = k.grid_space(0, [k.random.randint(1, 2 * height)], height, 0, 2)
    features = Space([Dimension(k.range(depth, 1, 2), depth)])

    def read(base: Value, outer: Space) -> Value:
        space = k.product(outer, features)
        return k.load(k.offset(base, k.linear(space.dimensions, True)), space.mask, 0)

    def across(x: Value, combiner: str) -> Value:
        return k.expand(k.fold_with("tt.reduce", x, 1, combiner), 1)

    queries, keys, values = read(k.buffer(element), rows), k.buffer(element), k.buffer(element)

    def step(start: Value, largest: Value, total: Value, mixed: Value) -> list[Value]:
        down, along = (k.map("addi", start, k.range(width, axis, 2)) for axis in (0, 1))
        block = k.space(down, [length], width)
        turned = k.value(
            "tt.trans", [read(keys, block)], Type(element, (depth, width)), order=(1, 0)
        )
        zero = k.constant(0, "f32", (height, width))
        scores = k.map("mulf", k.value("tt.dot", [queries, turned, zero], zero.type), 0.125)
        is_seen = k.compare("slt", along, k.size(length))
        if k.chance(0.5):
            is_seen = k.all_of(
                is_seen, k.compare("sle", along, k.convert(rows.dimensions[0].index, "i32"))
            )
        scores = k.map("select", is_seen, scores, -1e6 if k.mode == "fast" else -math.inf)
        new_largest = k.combine("maxnumf", largest, across(scores, "maxnumf"))
        weights, decay = (rescaled(k, x, new_largest, False) for x in (scores, largest))
        total = k.map("addf", k.map("mulf", total, decay), across(weights, "addf"))
        operands = [k.convert(weights, element), read(values, block), k.map("mulf", mixed, decay)]
        return [new_largest, total, k.value("tt.dot", operands, mixed.type)]

    initial = [k.constant(x, "f32", (height, 1)) for x in (-100.0, 0.0)]
    initial.append(k.constant(0, "f32", (height, depth)))
    _, total, mixed = k.loop(k.bound(length), width, initial, step)
    k.write(k.product(rows, features), k.map("divf", mixed, total))
