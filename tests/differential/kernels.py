"""Families of random kernels: those that Inductor emits, and those that people write."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from expressions import Generator, Scope
from launch import Launch
from ttir import Block, Shape, Type, Value, bits_of, is_float

SIZES = [1, 2, 3, 4, 5, 7, 8, 12, 16, 24, 31, 32, 33, 48, 63, 64, 65, 96, 100, 127, 128, 129]
SIZES += [160, 200, 255, 256, 257, 384, 500, 512, 1000, 1024]


@dataclass
class Dimension:
    index: Value
    size: int


@dataclass
class Space:
    """What a tile ranges over: the dimensions of an array, and which positions lie inside it."""

    dimensions: list[Dimension]
    mask: Value | None = None


class Kernel(Generator):
    def __init__(self, seed: str, mode: str) -> None:
        super().__init__(seed, mode)
        self.is_dynamic = self.chance(0.35)
        self.index_type = "i64" if self.chance(0.12) else "i32"
        self.sizes: dict[tuple[int, str], Value] = {}

    def size(self, number: int, element: str = "i32") -> Value | int:
        if not self.is_dynamic or number == 1:
            return number
        if (number, element) not in self.sizes:
            self.sizes[number, element] = self.scalar(number, element)
        return self.sizes[number, element]

    def bound(self, number: int) -> Value:
        size = self.size(number)
        return size if isinstance(size, Value) else self.constant(size)

    def extents(self, most: int) -> list[int]:
        """The sizes of the dimensions that one index runs over, outermost first."""
        sizes = []
        for _ in range(self.pick([1, 1, 1, 2, 2, 3])):
            sizes.append(self.pick([x for x in SIZES if x * math.prod(sizes) <= most]))
        return [0] if self.chance(0.015) else sizes[:: self.pick([1, -1])]

    def space(self, index: Value, sizes: list[int], block: int) -> Space:
        """Splits a flat index with / and %."""
        total = math.prod(sizes)
        is_full = total % block == 0 and total > 0 and not self.is_dynamic and self.chance(0.8)
        mask = None if is_full else self.compare("slt", index, self.size(total))
        index = self.convert(index, self.index_type)
        dimensions = []
        for i, size in enumerate(sizes):
            part, inner = index, math.prod(sizes[i + 1 :])
            part = self.map("divsi", part, self.size(inner, part.element)) if inner > 1 else part
            part = self.map("remsi", part, self.size(size, part.element)) if i > 0 else part
            dimensions.append(Dimension(part, size))
        return Space([Dimension(index, total)] if self.chance(0.15) else dimensions, mask)

    def grid_space(
        self, grid_axis: int, sizes: list[int], block: int, axis: int, rank: int
    ) -> Space:
        self.grid[grid_axis] = max(-(-math.prod(sizes) // block), 1) + self.chance(0.03)
        start = self.value("tt.get_program_id", [], Type("i32"), axis=grid_axis)
        index = self.map("addi", self.map("muli", start, block), self.range(block, axis, rank))
        is_overrun = self.grid[grid_axis] * block >= math.prod(sizes) + block
        return self.space(index, sizes, 1 << 30 if is_overrun else block)

    def product(self, *spaces: Space) -> Space:
        dimensions = [x for space in spaces for x in space.dimensions]
        return Space(dimensions, self.all_of(*(space.mask for space in spaces)))

    def linear(self, dimensions: Sequence[Dimension], is_plain: bool) -> Value:
        """The offsets of distinct elements, in row-major order if `is_plain`."""
        order = list(dimensions[::-1])
        if not is_plain and self.chance(0.6):
            self.random.shuffle(order)
        stride = 1 if is_plain else self.pick([1, 1, 1, 1, 2, 3])
        terms = []
        for dimension in order:
            term = self.convert(dimension.index, self.index_type)
            if not is_plain and self.chance(0.08):
                term = self.map("subi", dimension.size - 1, term)
            terms.append(
                self.map("muli", term, self.size(stride, term.element)) if stride > 1 else term
            )
            stride *= max(dimension.size, 1) + (0 if is_plain else self.pick([0, 0, 0, 1, 5]))
        offset = terms[0] if terms else self.constant(0)
        for term in terms[1:]:
            offset = self.map("addi", offset, term)
        return (
            offset
            if is_plain or self.chance(0.7)
            else self.map("addi", offset, self.pick([1, 7, 32]))
        )

    def distort(self, dimension: Dimension, space: Space) -> tuple[Dimension, Value | None]:
        """Reads a dimension as padding, upsampling, rolling or an embedding does."""
        index, size = dimension.index, max(dimension.size, 1)
        kind, step = self.random.randrange(6), self.pick([1, 2, 3, 5, 32])
        if kind == 0:
            index = self.map("subi", index, step)
            limit = max(size - step * self.pick([1, 2]), 1)
            inside = self.all_of(self.compare("sge", index, 0), self.compare("slt", index, limit))
            return Dimension(index, limit), inside
        if kind == 1:
            return Dimension(self.map("divsi", index, step), -(-size // step)), None
        if kind == 2:
            limit = self.pick([size, size, step + 1])
            rolled = self.map(
                "remsi", self.map("addi", index, step), self.size(limit, index.element)
            )
            return Dimension(rolled, limit), None
        if kind == 3:
            index = self.map("minsi", self.map("maxsi", self.map("subi", index, step), 0), size - 1)
            return Dimension(index, size), None
        if kind == 4:
            return dimension, self.compare("eq", self.map("remsi", index, step + 1), 0)
        table = self.buffer(self.pick(["i32", "i64"]), below=size)
        rows = self.load(self.offset(table, index), space.mask, 0)
        if self.chance(0.3):
            self.op("tt.assert", [self.compare("slt", rows, size)], message="a row is out of range")
        return Dimension(rows, size), None

    def loader(self, space: Space) -> Callable[[str], Value]:
        def load(element: str) -> Value:
            is_plain = self.chance(0.55)
            dimensions = [x for x in space.dimensions if self.chance(0.93 if is_plain else 0.7)]
            inside = None
            if dimensions and self.chance(0.2):
                i = self.random.randrange(len(dimensions))
                dimensions[i], inside = self.distort(dimensions[i], space)
            pointers = self.offset(self.buffer(element), self.linear(dimensions, is_plain))
            mask = self.all_of(space.mask if dimensions else None, inside)
            other = self.pick([0, 0, self.number(element)]) if inside or self.chance(0.5) else None
            return self.load(pointers, mask, other)

        return load

    def scope(self, space: Space, *values: Value) -> Scope:
        indices = [x.index for x in space.dimensions if self.chance(0.3)]
        return Scope(self.loader(space), [*indices, *values])

    def write(self, space: Space, value: Value, buffer: Value | None = None) -> None:
        if not buffer and is_float(value.element) and self.chance(0.3):
            value = self.convert(value, self.element(floats=True))
        offsets = self.linear(space.dimensions, self.chance(0.75))
        self.store(self.offset(buffer or self.buffer(value.element), offsets), value, space.mask)

    def write_some(self, space: Space, scope: Scope) -> None:
        for _ in range(self.pick([1, 1, 1, 2, 3])):
            kind = self.random.randrange(16)
            if kind == 0:
                self.update_atomically(space, scope)
            elif kind < 3:
                self.update_in_place(space, scope)
            elif kind == 3:
                mask = self.all_of(space.mask, self.condition(scope, 0))
                self.write(Space(space.dimensions, mask), self.expression(scope, self.element()))
            elif kind == 4:
                self.write(space, self.many_live_values(scope))
            else:
                self.write(space, self.expression(scope, self.element()))

    def mix(self, scope: Scope, x: Value) -> Value:
        """An expression that uses `x`."""
        y = self.expression(scope, x.element, max(self.depth - 1, 0))
        names = (
            ["addf", "subf", "mulf"] if is_float(x.element) else ["addi", "subi", "muli", "xori"]
        )
        return self.map(
            "xori" if x.element == "i1" else self.pick(names), *self.pick([(x, y), (y, x)])
        )

    def update_in_place(self, space: Space, scope: Scope) -> None:
        buffer = self.buffer(self.element())
        offsets = self.linear(space.dimensions, self.chance(0.8))
        shift = self.pick([0, 0, 1, 5, 32]) if math.prod(self.grid) == 1 else 0
        pointers = [buffer, self.alias(buffer, shift) if shift or self.chance(0.5) else buffer]
        source, target = (self.offset(x, offsets) for x in pointers[:: self.pick([1, -1])])
        old = self.load(source, space.mask)
        self.store(target, self.mix(scope, old), space.mask)
        if self.chance(0.4):
            self.write(
                space, self.mix(scope, old if self.chance(0.5) else self.load(source, space.mask))
            )

    def update_atomically(self, space: Space, scope: Scope) -> None:
        element = self.pick(["f32", "i32", "i32", "i64"])
        dimensions = [x for x in space.dimensions if self.chance(0.7)]
        pointers = self.offset(self.buffer(element), self.linear(dimensions, True))
        value = self.expression(scope, element)
        kind = 5 if element == "f32" else self.pick([1, 2, 3, 4, 4, 4, 6, 7, 8, 9, 10])
        operands = [pointers, value, *filter(None, [space.mask])]
        old = self.map("tt.atomic_rmw", *operands, to=element, atomic_rmw_op=kind)
        if len(dimensions) == len(space.dimensions):
            self.write(space, old)

    def many_live_values(self, scope: Scope) -> Value:
        element = self.pick(["f32", "i32"])
        add, multiply = ("addf", "mulf") if element == "f32" else ("addi", "muli")
        seeds = [self.leaf(scope, element) for _ in range(3)]
        live = [self.map(multiply, self.pick(seeds), i + 2) for i in range(self.pick([12, 24, 40]))]
        total = live[0]
        for x in live[1:]:
            total = self.map(add, total, x)
        result = total
        for x in live[::-1]:
            result = self.map(add, result, self.map(multiply, x, total))
        return result

    def combiner(self, element: str) -> str:
        if element == "i1":
            return self.pick(["ori", "andi", "xori"])
        if is_float(element):
            return self.pick(
                ["addf"] * 4 + ["maximumf", "maximumf", "minimumf", "maxnumf", "minnumf"]
            )
        return self.pick(
            ["addi"] * 4 + ["maxsi", "minsi", "maxui", "minui", "ori", "andi", "xori", "muli"]
        )

    def combine(self, name: str, x: Value, y: Value) -> Value:
        if name in ("maximumf", "minimumf") and self.chance(0.5):
            x, y = self.align(x, y)
            wins = self.compare("ogt" if name == "maximumf" else "olt", x, y)
            return self.map("select", self.map("ori", wins, self.compare("une", x, x)), x, y)
        return self.map(name, x, y, _sum=name == "addf")

    def fold(
        self,
        name: str,
        xs: list[Value],
        axis: int,
        combine: Callable[..., list[Value]],
        is_sum: bool,
    ) -> list[Value]:
        """A tt.reduce or a tt.scan."""
        with self.inside([Type(x.element) for x in xs] * 2) as body:
            self.op(name + ".return", combine(*body.arguments))
        shape = xs[0].shape
        if name == "tt.scan":
            types = [x.type for x in xs]
            return self.op(
                name, xs, types, [body], axis=axis, reverse=self.chance(0.25), _sum=is_sum
            )
        types = [Type(x.element, shape[:axis] + shape[axis + 1 :]) for x in xs]
        return self.op(name, xs, types, [body], axis=axis, _sum=is_sum)

    def fold_with(self, name: str, x: Value, axis: int, combiner: str) -> Value:
        return self.fold(
            name, [x], axis, lambda a, b: [self.combine(combiner, a, b)], combiner == "addf"
        )[0]

    def best_with_index(self, is_max: bool, *pairs: Value) -> list[Value]:
        """Inductor's argmax: a NaN wins, and the lower index breaks a tie."""
        a, i, b, j = self.align(*pairs)
        order = ("o" if is_float(a.element) else "s") + ("gt" if is_max else "lt")
        wins, ties = (
            self.compare(order, a, b),
            self.compare("oeq" if is_float(a.element) else "eq", a, b),
        )
        if is_float(a.element):
            a_nan, b_nan = self.compare("une", a, a), self.compare("une", b, b)
            wins = self.map("ori", wins, self.map("andi", a_nan, self.map("xori", b_nan, 1)))
            ties = self.map("ori", ties, self.map("andi", a_nan, b_nan))
        wins = self.map("ori", wins, self.map("andi", ties, self.compare("slt", i, j)))
        return [self.map("select", wins, a, b), self.map("select", wins, i, j)]

    def compose(self, a: Value, b: Value, c: Value, d: Value) -> list[Value]:
        """Composes x -> a x + b with x -> c x + d: associative, but not commutative."""
        return [self.map("muli", a, c), self.map("addi", self.map("muli", b, c), d)]

    def filled(self, space: Space, x: Value, filler: float, shape: Shape) -> Value:
        x = self.map("select", space.mask, x, filler) if space.mask else x
        return self.stretch(x, shape)

    def loop(
        self, upper: Value, step: int, initial: list[Value], body: Callable[..., list[Value]]
    ) -> list[Value]:
        bounds = [self.constant(0, upper.element), upper, self.constant(step, upper.element)]
        with self.inside([upper.type, *(x.type for x in initial)]) as block:
            self.finish(body(*block.arguments), initial)
        return self.op("scf.for", bounds + initial, [x.type for x in initial], [block])

    def finish(self, values: list[Value], like: list[Value]) -> None:
        pairs = zip(values, like, strict=True)
        self.op("scf.yield", [self.stretch(x, model.shape) for x, model in pairs])


def identity(combiner: str, element: str) -> float:
    if combiner.startswith(("max", "min")) and is_float(element):
        return math.inf if combiner.startswith("min") else -math.inf
    top = 2 ** (bits_of(element) - 1)
    return {"muli": 1, "andi": -1, "minui": -1, "minsi": top - 1, "maxsi": -top}.get(combiner, 0)


def pointwise(k: Kernel) -> None:
    block = k.pick([1, 4, 16, 32, 64, 128, 128, 256, 256, 512, 1024])
    space = k.grid_space(0, k.extents(min(block * 6, 3000)), block, 0, 1)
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

    def __init__(self, k: Kernel) -> None:
        self.k = k
        self.height, self.width = k.pick(
            [
                (1, 32),
                (1, 128),
                (1, 256),
                (1, 1024),
                (2, 64),
                (4, 16),
                (8, 64),
                (8, 128),
                (32, 4),
                (32, 32),
                (64, 8),
                (16, 2),
            ]
        )
        self.axis = k.pick([1, 1, 1, 0])
        self.shape = (self.height, self.width)[:: 1 if self.axis else -1]
        self.rows = k.grid_space(0, k.extents(self.height * 3), self.height, 1 - self.axis, 2)
        self.is_looped = k.chance(0.5)
        self.columns = k.extents(self.width * 4 if self.is_looped else self.width)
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
        return k.loop(k.bound(math.prod(self.columns)), self.width, initial, step)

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


def whole_tile(k: Kernel, shape: Shape) -> Space:
    """One tile for each program."""
    program = Dimension(k.value("tt.get_program_id", [], Type("i32"), axis=0), k.grid[0])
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
    first = k.map("muli", k.value("tt.get_program_id", [], Type("i32"), axis=0), shape[0])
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


FAMILIES = [pointwise] * 6 + [tiled] * 2 + [reduction] * 6 + [scan, matmul, matmul, windows]
FAMILIES += [shapes] * 2 + [control] * 2


def generate(seed: int, attempt: int, mode: str) -> tuple[str, Launch]:
    """The seed alone picks the family, so that rejected attempts do not thin out any of them."""
    family = FAMILIES[seed % len(FAMILIES)]
    k = Kernel(f"{seed}.{attempt}", mode)
    family(k)
    return family.__name__, Launch(k.body, k.arguments, (k.grid[0], k.grid[1], k.grid[2]), mode)
