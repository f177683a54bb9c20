"""The parts that kernels share: index spaces, accesses, combiners and loops."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from expressions import Generator, Scope
from ttir import Shape, Type, Value, bits_of, is_float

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
        count = max(-(-math.prod(sizes) // block), 1)
        self.grid[grid_axis] = max(count + self.pick([0] * 25 + [1, -1]), 1)
        start = self.program(grid_axis)
        if self.chance(0.05):
            start = self.map("subi", self.programs(grid_axis), self.map("addi", start, 1))
        index = self.map("addi", self.map("muli", start, block), self.range(block, axis, rank))
        is_overrun = self.grid[grid_axis] * block >= math.prod(sizes) + block
        return self.space(index, sizes, 1 << 30 if is_overrun else block)

    def program(self, axis: int = 0) -> Value:
        return self.value("tt.get_program_id", [], Type("i32"), axis=axis)

    def programs(self, axis: int = 0) -> Value:
        return self.value("tt.get_num_programs", [], Type("i32"), axis=axis)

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
        self,
        upper: Value,
        step: Value | int,
        initial: list[Value],
        body: Callable[..., list[Value]],
        lower: Value | int = 0,
    ) -> list[Value]:
        bounds = self.align(lower, upper, step)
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
