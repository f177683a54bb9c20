"""Kernels whose addresses, masks and aliases are arbitrary, to try the proofs about them."""

from __future__ import annotations

import math

from expressions import Scope
from launch import CAPACITY
from spaces import Kernel
from ttir import INT_PREDICATES, Operand, Shape, Value

NUMBERS = [1, 2, 2, 3, 4, 5, 7, 8, 12, 16, 31, 32, 33, 48, 64, 100, 128, 256]
TILES = [(32,), (64,), (128,), (256,), (8,), (4, 32), (8, 64), (32, 8), (2, 128), (2, 4, 32)]


class Indices:
    """Integer expressions over a tile's positions, the program id and loop counters."""

    def __init__(self, k: Kernel, shape: Shape) -> None:
        self.k, self.shape = k, shape
        self.lines = [k.range(size, axis, len(shape)) for axis, size in enumerate(shape)]
        self.flat = self.lines[0]
        for line, size in zip(self.lines[1:], shape[1:], strict=True):
            self.flat = k.map("addi", k.map("muli", self.flat, size), line)
        self.known = list(self.lines)

    def number(self, element: str = "i32") -> Operand:
        number = self.k.pick(NUMBERS)
        return self.k.size(number, element) if self.k.chance(0.5) else number

    def index(self, depth: int) -> Value:
        k = self.k
        if depth <= 0:
            return k.pick(self.known[-3:] if k.chance(0.6) else self.known)
        x, kind = self.index(depth - 1), k.random.randrange(16)
        if kind < 4:
            y = k.map("muli", self.index(k.random.randrange(depth)), self.number())
            x = k.map(k.pick(["addi", "addi", "addi", "subi"]), *k.pick([(x, y), (y, x)]))
        elif kind < 6:
            x = k.map(k.pick(["addi", "subi", "muli"]), x, self.number())
        elif kind < 10:
            x = k.map(k.pick(["divsi", "remsi"] * 4 + ["divui", "remui"]), x, self.number())
        elif kind == 10:  # splits and merges again, perhaps with a gap
            divisor = self.number()
            scale = divisor if k.chance(0.5) else self.number()
            x = k.map(
                "addi", k.map("muli", k.map("divsi", x, divisor), scale), k.map("remsi", x, divisor)
            )
        elif kind == 11:
            x = k.map(k.pick(["minsi", "maxsi", "minui", "xori", "ori", "andi"]), x, self.number())
        elif kind == 12:
            x = k.map(k.pick(["shli", "shrsi", "shrui"]), x, k.pick([1, 2, 5]))
        elif kind == 13:
            x = k.map("select", self.mask(depth - 1), x, self.index(0))
        elif kind == 14:  # may wrap
            other = k.pick(["i8", "i16", "i64", "i64"])
            x = k.map(k.pick(["addi", "muli"]), k.convert(x, other), k.pick([3, 100]))
            x = k.convert(x, "i32", k.chance(0.5))
        else:
            x = k.map("subi", k.pick([0, 63, 1000, 2**31 - 9]), x)
        self.known.append(x)
        return x

    def mask(self, depth: int) -> Value:
        k = self.k
        if depth > 0 and k.chance(0.35):
            return k.map(
                k.pick(["andi", "andi", "ori", "xori"]), self.mask(depth - 1), self.mask(0)
            )
        x = self.index(k.random.randint(0, depth))
        y = self.index(0) if k.chance(0.25) else self.number()
        return k.compare(k.pick(["slt"] * 5 + INT_PREDICATES), x, y)

    def load(self, element: str) -> Value:
        """What lies outside the buffer is masked off, or wrapped into it."""
        k = self.k
        index, mask = self.index(k.pick([0, 1, 2, 2, 3, 4])), None
        if k.chance(0.5):
            mask = k.compare("ult", index, k.size(k.pick([100, 1000, 8000])))
        elif k.chance(0.3):
            index = k.map("andi", index, 1023)
        mask = k.all_of(mask, self.mask(1) if k.chance(0.4) else None)
        pointers = k.offset(k.buffer(element), k.convert(index, k.index_type))
        return k.load(pointers, mask, k.number(element))


def indices(k: Kernel) -> None:
    """Tiles are dealt to programs directly, by a loop over the grid, or by a loop in each."""
    k.depth = min(k.depth, 1)
    space = Indices(k, k.pick(TILES))
    size, count = math.prod(space.shape), k.pick([1, 2, 3, 5, 9])
    k.grid[0] = count

    def tile(number: Value) -> list[Value]:
        step = size if k.chance(0.8) else k.pick([size // 2, size + 3, 1])
        position = k.map("addi", k.map("muli", number, step), space.flat)
        space.known += [number] * k.chance(0.3) + [position] * 3
        scope = Scope(space.load)
        for _ in range(k.pick([1, 1, 2])):
            value = space.index(3) if k.chance(0.2) else k.expression(scope, k.element())
            target, mask = position, space.mask(2) if k.chance(0.6) else None
            if step < size:
                mask = k.all_of(mask, k.compare("slt", space.flat, step))
            if k.chance(0.25):
                masked = k.map("select", mask, value, 0) if mask else value
                name = k.combiner(value.element)
                value = k.fold_with("tt.reduce", k.stretch(masked, space.shape), 0, name)
                rest = k.range(size // space.shape[0]) if value.shape else k.constant(0)
                value = (
                    k.value("tt.reshape", [value], rest.type.of(value.element))
                    if value.shape
                    else value
                )
                target, mask = k.map("addi", k.map("muli", number, size), rest), None
            elif k.chance(0.2):
                target = space.index(2)
                mask = k.all_of(mask, k.compare("ult", target, CAPACITY // 2))
            k.store(k.offset(k.buffer(value.element), target), value, mask)
        return []

    kind = k.random.randrange(8)
    if kind == 0:
        k.loop(k.bound(k.pick([count, 7, 12])), k.programs(), [], tile, k.program())
    elif kind == 1:
        first = k.map("muli", k.program(), 3)
        k.loop(k.map("addi", first, k.bound(k.pick([2, 3]))), 1, [], tile, first)
    elif kind == 2:
        k.grid[1:] = k.pick([[2, 1], [1, 3], [2, 2]])
        outer = k.map("addi", k.program(1), k.map("muli", k.program(2), k.programs(1)))
        tile(k.map("addi", k.program(), k.map("muli", outer, k.pick([count, k.programs()]))))
    elif kind == 3:
        is_live = k.compare(k.pick(["slt", "sge", "ne"]), k.program(), k.bound(k.pick([1, 2, 4])))
        with k.inside() as live:
            k.op("scf.yield", tile(k.program()))
        with k.inside() as idle:
            k.op("scf.yield", [])
        k.op("scf.if", [is_live], [], [live, idle])
    else:
        tile(k.program())


def memory(k: Kernel) -> None:
    """Loads and stores in any order on a part of a buffer, through pointers that may overlap."""
    k.depth = min(k.depth, 1)
    space = Indices(k, k.pick(TILES))
    element, size = k.element(), math.prod(space.shape)
    k.grid[0] = k.pick([1, 1, 2, 3])
    is_dense = k.chance(0.25)  # each program has just its tile, so that the grid can be merged
    start = k.map("muli", k.program(), size if is_dense else 4096)
    first = k.buffer(element)
    shifts = [0] if is_dense else [0, 0, 1, 32, size - 1, size]
    bases = [first, k.alias(first, k.pick(shifts)), k.buffer(element)]
    limit = k.size(k.random.randint(0, size)) if k.chance(0.6) else None

    def place(counter: Value | None) -> tuple[Value, Value | None]:
        index, kind = space.flat, k.random.randrange(8)
        if kind == 0:
            index = k.map("subi", size - 1, index)
        elif kind == 1 and len(space.shape) == 2:
            index = k.map("addi", space.lines[0], k.map("muli", space.lines[1], space.shape[0]))
        elif kind == 2:
            index = k.map("remsi", k.map("addi", index, space.number()), size)
        elif kind < 5 and not is_dense:
            index = k.map("addi", k.map("muli", index, k.pick([1, 1, 2])), space.number())
        if counter and not is_dense and k.chance(0.7):
            index = k.map("addi", index, k.map("muli", counter, k.pick([1, size, size, size // 2])))
        mask = k.compare("slt", space.flat, limit) if limit is not None and k.chance(0.8) else None
        return k.offset(k.pick(bases), k.map("addi", start, index)), mask

    def steps(counter: Value | None, *held: Value) -> list[Value]:
        values = list(held)
        for _ in range(k.pick([1, 2, 3, 5])):
            kind = k.random.randrange(10)
            if kind < 3:
                values.append(k.load(*place(counter), 0))
            elif kind == 3:
                at = k.offset(k.pick(bases), k.map("addi", start, k.pick([0, 1, size - 1])))
                values.append(k.stretch(k.load(at, None), space.shape))
            elif kind == 4:
                axis = k.random.randrange(len(space.shape))
                total = k.fold_with("tt.reduce", values[-1], axis, k.combiner(element))
                values.append(k.combine(k.combiner(element), k.pick(values), k.expand(total, axis)))
            elif kind == 5 and not counter:
                values += k.loop(k.bound(k.pick([2, 3, 4])), 1, [k.pick(values)], steps)
            else:
                pointers, mask = place(counter)
                k.store(pointers, k.combine(k.combiner(element), k.pick(values), values[-1]), mask)
        return [k.combine(k.combiner(element), k.pick(values), values[-1])]

    result = steps(None, k.load(*place(None), 0))[0]
    pointers, mask = place(None)
    k.store(pointers, result, mask)
