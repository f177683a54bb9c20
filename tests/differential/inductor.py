"""Kernels of the forms that Inductor emits."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import samples
from expressions import Scope
from spaces import Dimension, Kernel, Space, identity
from ttir import Value, is_float

TILES = [(1, 32), (1, 128), (1, 256), (1, 512), (1, 1024), (2, 64), (2, 512), (4, 16), (8, 64)]
TILES += [(8, 128), (32, 4), (32, 32), (64, 8), (16, 2)]


def pointwise(k: Kernel) -> None:
    block = k.pick([1, 4, 16, 32, 64, 128, 128, 256, 256, 512, 1024])
    most = min(block * 40, 12000) if k.chance(0.15) else min(block * 6, 3000)
    space = k.grid_space(0, k.extents(most), block, 0, 1)
    k.write_some(space, k.scope(space))


def tiled(k: Kernel) -> None:
    blocks = k.pick(
        [(32, 32), (16, 64), (64, 16), (4, 128), (1, 64), (8, 8), (128, 2), (4, 4, 32), (2, 32, 8)]
    )
    rank = len(blocks)
    grid_axes = k.random.sample(range(rank), rank)
    spaces = [
        k.grid_space(grid_axes[axis], k.extents(block * (5 - rank) + 1), block, axis, rank)
        for axis, block in enumerate(blocks)
    ]
    space = k.product(*spaces)
    k.write_some(space, k.scope(space))


class Rows:
    """A program's rows, and passes over their columns: in one tile, or in a loop of tiles."""

    def __init__(
        self, k: Kernel, tiles: Sequence[tuple[int, int]] = TILES, may_loop: bool = True
    ) -> None:
        self.k = k
        self.height, self.width = k.pick(tiles)
        self.axis = k.pick([1, 1, 1, 0])
        self.shape = (self.height, self.width)[:: 1 if self.axis else -1]
        self.rows = k.grid_space(
            0,
            k.extents(min(max(self.height * 3, 2048 // self.width), self.height * 12)),
            self.height,
            1 - self.axis,
            2,
        )
        self.is_looped = may_loop and k.chance(0.5)
        self.columns = k.extents(self.width * 4 if self.is_looped else self.width)
        if k.chance(0.3):
            self.columns = [self.width]
        self.length = math.prod(self.columns)
        self.is_outer = k.chance(0.3)
        self.results: list[Value] = []

    def sweep(self, initial: list[Value], body: Callable[..., list[Value]]) -> list[Value]:
        """`body` takes the space, a scope, the column and the carried values."""
        k = self.k

        def step(start: Value | None, *carried: Value) -> list[Value]:
            column = k.range(self.width, self.axis, 2)
            column = k.map("addi", start, column) if start else column
            parts = [self.rows, k.space(column, self.columns, self.width)]
            space = k.product(*parts[:: -1 if self.is_outer else 1])
            return body(space, k.scope(space, *self.results[-2:]), column, *carried)

        if not self.is_looped:
            return step(None, *initial)
        return k.loop(k.bound(self.length), self.width, initial, step)

    def term(self, scope: Scope, element: str) -> Value:
        x = self.k.expression(scope, element)
        earlier = [y for y in self.results if y.element == element]
        if earlier and is_float(element) and self.k.chance(0.7):
            x = self.k.map("subf", x, earlier[-1])
            return self.k.map("mulf", x, x) if self.k.chance(0.5) else self.k.real_function(x)
        return x

    def reduce(self) -> None:
        k, element = self.k, self.k.element()
        name = k.combiner(element)
        filler = identity(name, element)

        def add(space: Space, scope: Scope, column: Value, *total: Value) -> list[Value]:
            x = self.term(scope, element)
            if k.chance(0.15):
                k.write(space, x)
            if not total:
                return [k.filled(space, x, filler, self.shape)]
            x = k.combine(name, total[0], x)
            return [k.map("select", space.mask, x, total[0]) if space.mask else x]

        initial = [k.constant(filler, element, self.shape)] if self.is_looped else []
        total = k.fold_with("tt.reduce", self.sweep(initial, add)[0], self.axis, name)
        self.results.append(k.expand(total, self.axis))

    def reduce_with_index(self) -> None:
        k, is_max = self.k, self.k.chance(0.5)
        element = k.pick([x for x in k.palette if x != "i1"])
        filler = identity(("max" if is_max else "min") + "si", element)

        def add(space: Space, scope: Scope, column: Value, *best: Value) -> list[Value]:
            pair = [
                k.filled(space, k.leaf(scope, element), filler, self.shape),
                k.stretch(column, self.shape),
            ]
            return k.best_with_index(is_max, *best, *pair) if best else pair

        initial = [
            k.constant(filler, element, self.shape),
            k.constant(2**31 - 1, "i32", self.shape),
        ]
        pair = self.sweep(initial if self.is_looped else [], add)
        best = k.fold(
            "tt.reduce", pair, self.axis, lambda *xs: k.best_with_index(is_max, *xs), False
        )
        self.results += [k.expand(x, self.axis) for x in best[k.pick([0, 1]) :]]

    def scan(self) -> None:
        k, element = self.k, self.k.element()
        name = k.combiner(element)
        filler = identity(name, element)

        def add(space: Space, scope: Scope, column: Value, carry: Value) -> list[Value]:
            x = k.filled(space, k.expression(scope, element), filler, self.shape)
            if element[0] == "i" and element != "i1" and k.chance(0.3):
                pair = [k.filled(space, k.leaf(scope, element), 1, self.shape), x]
                k.write(space, k.fold("tt.scan", pair, self.axis, k.compose, False)[1])
                return [carry]
            partial = k.fold_with("tt.scan", x, self.axis, name)
            k.write(space, k.combine(name, carry, partial) if self.is_looped else partial)
            total = k.expand(k.fold_with("tt.reduce", x, self.axis, name), self.axis)
            return [k.combine(name, carry, total)]

        self.sweep([k.constant(filler, element, (self.height, 1)[:: 1 if self.axis else -1])], add)

    def write_back(self, space: Space, scope: Scope, column: Value) -> list[Value]:
        self.k.write(space, self.k.mix(scope, self.results[-1]))
        return []


def reduction(k: Kernel) -> None:
    rows = Rows(k)
    for _ in range(k.pick([1, 1, 2, 2, 3])):
        (rows.reduce_with_index if k.chance(0.15) else rows.reduce)()
    writes_back = k.chance(0.4)
    if writes_back:
        rows.sweep([], rows.write_back)
    for x in rows.results:
        if not writes_back or k.chance(0.5):
            k.write(rows.rows, k.mix(k.scope(rows.rows), x) if k.chance(0.3) else x)


def scan(k: Kernel) -> None:
    Rows(k).scan()


def matmul(k: Kernel) -> None:
    factor, total = k.pick(
        [("f32", "f32")] * 3
        + [("f16", "f32")] * 2
        + [("bf16", "f32"), ("i8", "i32"), ("i8", "i32")]
    )
    k.theme = samples.ROWS if k.chance(0.4) else k.theme
    height, width, depth = (k.pick([16, 16, 32, 32, 64]) for _ in range(3))
    batch = (2,) * k.chance(0.1)
    rank, axis = len(batch) + 2, len(batch)
    m, n, length = (
        k.random.randint(1, 2 * x) if k.chance(0.6) else x * k.pick([1, 2])
        for x in (height, width, depth)
    )
    batches = [Space([Dimension(k.range(2, 0, rank), 2)])] * len(batch)
    rows = k.grid_space(0, [m], height, axis, rank)
    columns = k.grid_space(1, [n], width, axis + 1, rank)
    shapes = [(*batch, height, depth), (*batch, depth, width)]
    sides, pointers, steps = [], [], []
    for side, space in enumerate([rows, columns]):
        outer = space.dimensions[0]
        if k.chance(0.4):  # wraps in place of a mask
            space = Space(
                [
                    Dimension(
                        k.map("remsi", outer.index, k.size(outer.size, outer.index.element)),
                        outer.size,
                    )
                ]
            )
        inner = Dimension(k.range(depth, axis + 1 - side, rank), length)
        is_inner_last = (side == 0) != k.chance(0.25)
        pair = [space.dimensions[0], inner][:: 1 if is_inner_last else -1]
        offsets = k.linear([*(x.dimensions[0] for x in batches), *pair], True)
        pointers.append(k.stretch(k.offset(k.buffer(factor), offsets), shapes[side]))
        steps.append(1 if is_inner_last else outer.size)
        sides.append((space.mask, inner.index))
    carries_pointers = k.chance(0.5)

    def step(start: Value, sum: Value, *carried: Value) -> list[Value]:
        tiles = []
        for side, (mask, inner) in enumerate(sides):
            at = (
                carried[side]
                if carried
                else k.offset(pointers[side], k.map("muli", start, steps[side]))
            )
            if length % depth or k.is_dynamic:
                mask = k.all_of(
                    mask, k.compare("slt", inner, k.map("subi", k.bound(length), start))
                )
            tile = k.load(at, mask, 0)
            tiles.append(k.map("mulf", tile, 0.5) if factor == "f32" and k.chance(0.15) else tile)
        moved = [k.offset(x, k.bound(depth * steps[side])) for side, x in enumerate(carried)]
        if k.chance(0.8):
            return [k.value("tt.dot", [*tiles, sum], sum.type), *moved]
        product = k.value("tt.dot", [*tiles, k.constant(0, total, sum.shape)], sum.type)
        return [k.combine("addf" if total == "f32" else "addi", sum, product), *moved]

    zero = k.constant(0, total, (*batch, height, width))
    result = k.loop(k.bound(length), depth, [zero, *pointers * carries_pointers], step)[0]
    space = k.product(*batches, rows, columns)
    k.write(space, k.mix(k.scope(space), result) if k.chance(0.5) else result)
