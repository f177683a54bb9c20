"""Loops that hand values on to later iterations, in variables or through memory."""

from __future__ import annotations

from collections.abc import Callable

from expressions import Scope
from launch import Argument
from spaces import Dimension, Kernel, Space
from ttir import Value, bits_of, is_float

ELEMENTS = ["i32"] * 6 + ["f32"] * 4 + ["i8", "i16", "i16", "i64", "i64", "f16", "f64"]
LENGTHS = [0, 1, 2, 3, 4, 5, 7, 8, 12, 13, 17]
MARGIN = 8  # samples on each side of a signal, which a loop may reach into


class Signal:
    """A loop over samples, which are scalars or tiles. It reads and writes one in each iteration."""

    def __init__(self, k: Kernel) -> None:
        self.k = k
        self.element = k.pick(ELEMENTS)
        k.palette, k.depth = [self.element], min(k.depth, 2)
        k.is_dynamic = k.chance(0.8)
        self.length = k.pick(LENGTHS)
        width = k.pick([8, 32, 64, 128]) if k.chance(0.25) else 1
        self.lanes = Space([Dimension(k.range(width), width)] if width > 1 else [])
        if width > 1 and k.chance(0.3):
            live = k.size(k.random.randint(1, width))
            self.lanes.mask = k.compare("slt", self.lanes.dimensions[0].index, live)
        self.stride = width * k.pick([1, 1, 1, 1, -1, -1, 2])
        self.bumps_pointers = k.chance(0.6)
        self.starts = self.buffers(width)

    def buffers(self, width: int) -> list[Value]:
        """Where the first sample is read, and where it is written if that is another pointer."""
        k = self.k
        bases = [k.buffer(self.element)]
        if k.chance(0.3):
            shift = k.pick([0, 1, width, 2 * width])
            bases.append(k.alias(bases[0], shift) if k.chance(0.5) else k.buffer(self.element))
        first = k.constant((MARGIN + self.length * (self.stride < 0)) * abs(self.stride))
        if self.lanes.dimensions:
            first = k.map("addi", first, self.lanes.dimensions[0].index)
        return [k.offset(base, first) for base in bases[:: k.pick([1, -1])]]

    def load(self, pointer: Value, delay: int = 0) -> Value:
        k = self.k
        pointer = k.offset(pointer, k.constant(-delay * self.stride)) if delay else pointer
        return k.load(pointer, self.lanes.mask, 0)

    def store(self, pointer: Value, x: Value) -> None:
        self.k.store(pointer, x, self.lanes.mask)

    def given(self) -> Value:
        """A value that the compiler cannot know. A float is below 1, so that feedback decays."""
        k = self.k
        if is_float(self.element):
            return k.convert(
                k.argument("f32", Argument(k.random.randint(-31, 31) / 64)), self.element
            )
        return k.convert(k.scalar(k.random.randint(-1000, 1000)), self.element)

    def state(self, count: int) -> list[Value]:
        k = self.k
        values = [
            self.given() if k.chance(0.8) else k.constant(0, self.element) for _ in range(count)
        ]
        return [k.stretch(x, self.starts[0].shape) for x in values]

    def arithmetic(self, name: str, x: Value, y: Value) -> Value:
        return self.k.map(name + ("f" if is_float(self.element) else "i"), x, y)

    def blend(self, x: Value, y: Value) -> Value:
        """A term of a filter, a hash or a number of many digits."""
        k = self.k
        kind, bits = k.random.randrange(8), bits_of(self.element)
        if kind < 4:
            y = self.arithmetic("mul", y, self.given())
        elif kind < 6 and not is_float(self.element):
            count = k.random.randrange(1, bits)
            low = x if k.chance(0.5) else y
            y = k.map("ori", k.map("shrui", low, count), k.map("shli", y, bits - count))
            return y if low is x else k.map("xori", x, y)
        return self.arithmetic(k.pick(["add", "add", "sub"]), x, y)

    def run(self, state: list[Value], step: Callable[..., list[Value]]) -> None:
        """Calls `step(source, target, *state)` for each sample, and stores the last state."""
        k = self.k
        bumped = self.starts if self.bumps_pointers else []

        def body(index: Value, *carried: Value) -> list[Value]:
            pointers = list(carried[: len(bumped)])
            at = pointers or [k.offset(x, k.map("muli", index, self.stride)) for x in self.starts]
            news = step(at[0], at[-1], *carried[len(bumped) :])
            return [*(k.offset(x, k.constant(self.stride)) for x in pointers), *news]

        count, initial = k.bound(self.length), bumped + state
        results = (
            counted_while(k, count, initial, body)
            if k.chance(0.25)
            else k.loop(count, 1, initial, body)
        )
        for x in results[len(bumped) :]:
            if k.chance(0.5):
                k.write(self.lanes, x, k.buffer(self.element))


def counted_while(
    k: Kernel, count: Value, initial: list[Value], body: Callable[..., list[Value]]
) -> list[Value]:
    initial = [k.constant(0), *initial]
    types = [x.type for x in initial]
    with k.inside(types) as test:
        goes_on = k.compare(k.pick(["slt", "ne"]), test.arguments[0], count)
        k.op("scf.condition", [goes_on, *test.arguments])
    with k.inside(types) as block:
        k.finish([k.map("addi", block.arguments[0], 1), *body(*block.arguments)], initial)
    return k.op("scf.while", initial, types, [test, block])[1:]


def delay_line(k: Kernel) -> None:
    """FIR, IIR and comb filters, which keep their past inputs and outputs in variables."""
    signal = Signal(k)
    inputs, outputs = k.pick(
        [(1, 0), (2, 0), (2, 0), (3, 0), (4, 0), (6, 0), (0, 1), (0, 3), (2, 2)]
    )
    is_comb = k.chance(0.5)

    def step(source: Value, target: Value, *past: Value) -> list[Value]:
        x = signal.load(source)
        y = signal.arithmetic("mul", x, signal.given()) if k.chance(0.7) else x
        lines = past[:inputs], past[inputs:]
        for line in lines:
            for tap in line[-1:] if is_comb else line:
                y = signal.blend(y, tap)
        signal.store(target, y)
        return [x, *lines[0]][:inputs] + [y, *lines[1]][:outputs]

    signal.run(signal.state(inputs + outputs), step)


def recurrence(k: Kernel) -> None:
    """Each carried value becomes a copy of any other value, or a random function of them."""
    signal = Signal(k)

    def step(source: Value, target: Value, *state: Value) -> list[Value]:
        scope = Scope(
            lambda element: k.convert(k.pick(state), element), [signal.load(source), *state]
        )
        values = list(scope.values)
        for _ in range(k.pick([1, 2, 3])):
            x = k.pick([values[0], values[-1], k.pick(values)])
            values.append(k.mix(scope, x) if k.chance(0.3) else signal.blend(x, k.pick(values)))
        signal.store(target, values[-1])
        return [k.pick([values[i], values[i], k.pick(values)]) for i in range(len(state))]

    signal.run(signal.state(k.pick([1, 2, 2, 3, 3, 5])), step)


def in_place(k: Kernel) -> None:
    """Each sample is made from its neighbours in memory, of which some are already updated."""
    signal = Signal(k)

    def step(source: Value, target: Value, *carries: Value) -> list[Value]:
        delays = k.random.sample([0, 0, 1, 1, 2, 3, 7, MARGIN, -1, -2], k.pick([1, 2, 2, 4]))
        first, *others = (signal.load(source, delay) for delay in delays)
        y = first
        for term in [*others, *carries[-1:]] or [first]:
            y = signal.blend(y, term)
        signal.store(target, y)
        kept = signal.load(source, k.pick([0, 1])) if k.chance(0.2) else first
        return [kept, *carries][: len(carries)]

    signal.run(signal.state(k.pick([0, 0, 1, 1, 2])), step)
