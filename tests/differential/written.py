"""Kernels that rearrange tiles, branch, loop and use windows, as people write them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from expressions import Scope
from spaces import Dimension, Kernel, Space
from ttir import Block, Shape, Type, Value, is_float


def whole_tile(k: Kernel, shape: Shape) -> Space:
    """One tile for each program."""
    program = Dimension(k.program(), k.grid[0])
    lines = [Dimension(k.range(size, axis, len(shape)), size) for axis, size in enumerate(shape)]
    return Space([program, *lines])


def random_shape(k: Kernel, size: int) -> Shape:
    cuts = sorted(
        k.random.randint(0, size.bit_length() - 1) for _ in range(k.pick([0, 1, 1, 2, 3]))
    )
    edges = [0, *cuts, size.bit_length() - 1]
    return tuple(2 ** (high - low) for low, high in zip(edges, edges[1:], strict=False))


def rearrange(k: Kernel, x: Value) -> Value:
    shape, size, rank = x.shape, math.prod(x.shape), len(x.shape)
    axis, kind = k.random.randrange(rank), k.random.randrange(10)
    scope = k.scope(whole_tile(k, shape))
    if kind == 0:
        order = tuple(k.random.sample(range(rank), rank))
        return k.value(
            "tt.trans", [x], Type(x.element, tuple(shape[i] for i in order)), order=order
        )
    if kind == 1 and size <= 512:
        other = k.stretch(k.expression(scope, x.element, 1), shape)
        name, joined = (
            ("tt.cat", (2 * size,)) if rank == 1 and k.chance(0.5) else ("tt.join", (*shape, 2))
        )
        return k.value(name, [x, other], Type(x.element, joined))
    if kind == 2 and size > 2:
        halved = random_shape(k, size // 2)
        pairs = k.value("tt.reshape", [x], Type(x.element, (*halved, 2)))
        halves = k.op("tt.split", [pairs], [Type(x.element, halved)] * 2)
        return k.combine(k.combiner(x.element), *halves) if k.chance(0.6) else k.pick(halves)
    if kind == 3:
        indices = k.stretch(k.map("andi", k.expression(scope, "i32", 1), shape[axis] - 1), shape)
        return k.value("tt.gather", [x, indices], x.type, axis=axis)
    if kind == 4:
        total = k.fold_with("tt.reduce", x, axis, k.combiner(x.element))
        if total.shape and k.chance(0.5):
            return total
        return k.combine(k.combiner(x.element), x, k.expand(total, axis))
    if kind == 5:
        return k.fold_with("tt.scan", x, axis, k.combiner(x.element))
    if kind == 6 and size <= 256:
        x = k.expand(x, axis)
        return k.stretch(x, (*shape[:axis], k.pick([2, 4]), *shape[axis:]))
    if kind == 7 and rank == 1 and x.element == "i32":
        bins = k.pick([2, 16, 64])
        operands = k.align(k.map("andi", x, bins - 1), k.condition(scope, 0))
        return k.value("tt.histogram", operands, Type("i32", (bins,)))
    if kind == 8:
        return k.mix(scope, x)
    return k.value("tt.reshape", [x], Type(x.element, random_shape(k, size)))


def shapes(k: Kernel) -> None:
    k.grid[0] = k.pick([1, 1, 2, 3])
    shape = random_shape(k, k.pick([4, 32, 64, 128, 256, 512]))
    x = k.stretch(k.expression(k.scope(whole_tile(k, shape)), k.element(), 1), shape)
    for _ in range(k.pick([1, 2, 2, 3, 5])):
        x = rearrange(k, x)
    k.write(whole_tile(k, x.shape), x)


def statements(
    k: Kernel, space: Space, scalars: Scope, carried: list[Value], depth: int
) -> list[Value]:
    """Gives new values for `carried`: tiles, then a scalar, then pointers into an output."""
    *tiles, count, pointers = carried
    kind = k.random.randrange(4) if depth > 0 else 3
    types = [x.type for x in carried]

    def inner(values: Sequence[Value], *known: Value) -> list[Value]:
        return statements(k, space, scalars.nested(*known), list(values), depth - 1)

    if kind == 0:
        trips = (
            k.map("andi", k.expression(scalars, "i32", 1), 3)
            if k.chance(0.5)
            else k.bound(k.pick([0, 1, 2, 5]))
        )
        trips = k.convert(trips, k.index_type)
        carried = k.loop(trips, k.pick([1, 1, 2]), carried, lambda i, *xs: inner(xs, i))
    elif kind == 1:
        condition = k.condition(scalars, 1)
        blocks: list[Block] = []
        for is_idle in k.random.sample([False, k.chance(0.5)], 2):
            with k.inside() as block:
                k.finish(carried if is_idle else inner(carried), carried)
            blocks.append(block)
        carried = k.op("scf.if", [condition], types, blocks)
    elif kind == 2:
        fuel = k.map("andi", k.expression(scalars, "i32", 0), 7)
        with k.inside([fuel.type, *types]) as test:
            k.op("scf.condition", [k.compare("sgt", test.arguments[0], 0), *test.arguments])
        with k.inside([fuel.type, *types]) as body:
            left = k.map("shrsi", body.arguments[0], 1)
            k.finish([left, *inner(body.arguments[1:], left)], [fuel, *carried])
        carried = k.op("scf.while", [fuel, *carried], [fuel.type, *types], [test, body])[1:]
    else:
        scope = k.scope(space, *tiles, *scalars.values, count)
        if k.chance(0.3):
            scope.values.append(k.load(pointers, space.mask))
        news = [k.stretch(k.mix(scope, x), x.shape) if k.chance(0.7) else x for x in tiles]
        if k.chance(0.5):
            k.store(pointers, k.expression(scope, pointers.element[1:], 1), space.mask)
        if k.chance(0.4):
            pointers = k.offset(pointers, k.constant(k.pick([1, 3, 32])))
        if k.chance(0.3):  # a swap must read both old values
            news = tiles[::-1] if tiles[0].type == tiles[-1].type else news
        return [*news, k.mix(scalars.nested(count), count), pointers]
    return inner(carried) if k.chance(0.4) else carried


def control(k: Kernel) -> None:
    k.depth = min(k.depth, 2)
    k.grid[0] = k.pick([1, 1, 2, 3])
    shape = random_shape(k, k.pick([8, 32, 64, 128, 256]))[:2]
    space = whole_tile(k, shape)
    program, last = space.dimensions[0], space.dimensions[-1]
    if k.chance(0.6):
        space.mask = k.compare("slt", last.index, k.size(k.random.randint(0, last.size)))
    scalars = Scope(k.loader(Space([program])), [program.index])
    scope = k.scope(space)
    tiles = [k.stretch(k.leaf(scope, k.element()), shape) for _ in range(k.pick([1, 2, 2]))]
    offsets = k.linear([program, Dimension(k.linear(space.dimensions[1:], True), 2048)], True)
    element = k.element()
    base = k.buffer(element)
    if k.chance(0.2):
        base = k.map("select", k.condition(scalars, 0), base, k.buffer(element))
    carried = [*tiles, k.constant(1), k.stretch(k.offset(base, offsets), shape)]
    *tiles, count, _ = statements(k, space, scalars, carried, k.pick([1, 2, 2, 3]))
    for x in tiles:
        k.write(space, x)
    k.write(Space([program]), count)


def windows(k: Kernel) -> None:
    """Copies between block pointers or descriptors, along the last axis."""
    shape = k.pick([(64,), (128,), (8, 32), (32, 16), (4, 64), (2, 4, 32)])
    rank, kind = len(shape), k.pick(["ptr", "tensordesc"])
    sizes = [k.random.randint(1, 3 * x) for x in shape]
    element = k.pick([x for x in k.palette if x != "i1"])
    k.grid[0] = -(-sizes[0] // shape[0]) if rank > 1 else 1
    first = k.map("muli", k.program(), shape[0])
    padding = 2 if is_float(element) and k.has_specials else 1

    def make(shift: int) -> tuple[Value, list[Value]]:
        order = list(range(rank))[:: -1 if kind == "ptr" and k.chance(0.25) else 1]
        strides = [
            math.prod(sizes[i] for i in order[order.index(axis) + 1 :]) for axis in range(rank)
        ]
        start = [first, *(k.constant(shift) for _ in shape[1:])]
        given = [k.convert(k.bound(x), "i64" if kind == "ptr" else "i32") for x in sizes]
        given = [k.buffer(element), *given, *(k.convert(k.bound(x), "i64") for x in strides)]
        if kind == "ptr":
            return k.value("tt.make_tensor_ptr", given + start, Type(element, shape, kind)), start
        return k.value(
            "tt.make_tensor_descriptor", given, Type(element, shape, kind), padding=padding
        ), start

    (source, read_at), (target, write_at) = make(k.pick([0, 0, -1, 3])), make(0)
    tile, axes = Type(element, shape), tuple(range(rank))

    def step(column: Value, source: Value, target: Value) -> list[Value]:
        if kind == "ptr":
            x = k.value("tt.load", [source], tile, boundaryCheck=axes, padding=padding)
            k.op("tt.store", [target, k.mix(k.scope(whole_tile(k, shape)), x)], boundaryCheck=axes)
            move = [k.constant(shape[-1] if axis == rank - 1 else 0) for axis in axes]
            return [k.value("tt.advance", [x, *move], x.type) for x in (source, target)]
        x = k.value(
            "tt.descriptor_load", [source, *read_at[:-1], k.map("addi", read_at[-1], column)], tile
        )
        x = k.mix(k.scope(whole_tile(k, shape)), x)
        k.op(
            "tt.descriptor_store", [target, x, *write_at[:-1], k.map("addi", write_at[-1], column)]
        )
        return [source, target]

    k.loop(k.bound(sizes[-1]), shape[-1], [source, target], step)
