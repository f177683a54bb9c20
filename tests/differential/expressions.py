"""Random arguments, data and elementwise expressions."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import samples
from elementwise import wrap
from floats import FORMATS, Array
from launch import CAPACITY, Argument
from ttir import FLOAT_PREDICATES, INT_PREDICATES, Builder, Operand, Type, Value, bits_of, is_float

T = TypeVar("T")
PALETTES = [
    ["f32"],
    ["f32"],
    ["f32", "f32", "f32", "i32"],
    ["f32", "f32", "f16"],
    ["f32", "f32", "bf16"],
    ["f32", "f32", "i8", "i32"],
    ["f32", "f32", "i64", "i1"],
    ["f16"],
    ["i32"],
    ["i8"],
    ["i8", "i16", "i32"],
    ["i32", "i64", "i1"],
    ["f32", "f64", "i32"],
    ["i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"],
]
SPECIALS = [math.inf, -math.inf, math.nan, 0.0, -0.0]
LIBDEVICE = {"roundeven": "nearbyint", "powf": "pow", "remf": "fmod"}
INTEGER_EXTERNS = {"mulhi": 2, "brev": 1, "ffs": 1, "hadd": 2, "urhadd": 2, "umul24": 2}
INTEGER_EXTERNS |= {"sad": 3, "byte_perm": 3}


@dataclass
class Scope:
    """The values that expressions may use. All broadcast to one shape."""

    load: Callable[[str], Value]  # gives a fresh input of an element type
    values: list[Value] = field(default_factory=list)

    def nested(self, *values: Value) -> Scope:
        return Scope(self.load, [*self.values, *values])


class Generator(Builder):
    def __init__(self, seed: str, mode: str) -> None:
        super().__init__()
        self.random = random.Random(seed)
        self.mode = mode
        self.arguments: list[Argument] = []
        self.grid = [1, 1, 1]
        self.palette = self.pick(PALETTES)
        self.has_specials = mode != "fast" and self.chance(0.25)
        self.theme: Sequence[samples.Sampler] = self.pick(samples.THEMES)
        self.is_aligned = self.chance(0.6)
        self.depth = self.pick([0, 1, 1, 2, 2, 3, 3, 4])

    def pick(self, choices: Sequence[T]) -> T:
        return self.random.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def element(self, floats: bool | None = None) -> str:
        fitting = [x for x in self.palette if floats in (None, is_float(x))]
        return self.pick(fitting or ["f32" if floats else "i32"])

    def argument(self, element: str, argument: Argument) -> Value:
        self.arguments.append(argument)
        self.body.arguments.append(Value(Type(element)))
        return self.body.arguments[-1]

    def scalar(self, value: int, element: str = "i32") -> Value:
        is_divisible = value % 16 == 0 and self.is_aligned
        return self.argument(element, Argument(value, is_divisible=is_divisible))

    def data(self, element: str, below: int) -> Array:
        source = np.random.RandomState(self.random.getrandbits(32))
        if below:
            return source.randint(0, below, CAPACITY).astype(np.int64)
        if not is_float(element):
            limit = 2 ** self.pick([2, 7, 7, 15, 63, 63])
            return wrap(source.randint(-limit, limit, CAPACITY, np.int64), bits_of(element))
        data = self.pick(self.theme)(source, CAPACITY, FORMATS[element])
        if self.mode == "fast":
            data = np.where(np.isinf(data), -1e4, data)
        if self.has_specials and self.chance(0.6):
            count = CAPACITY // self.pick([5, 50, 500])
            kinds = self.random.sample(SPECIALS, self.pick([1, 1, 2, 5]))
            data[source.randint(0, CAPACITY, count)] = source.choice(kinds, count)
        return FORMATS[element].round(data)

    def buffer(self, element: str, below: int = 0) -> Value:
        """A new pointer argument. With `below`, its data are indices."""
        is_divisible = self.is_aligned and self.chance(0.9)
        offset = self.pick([0, 0, 0, 0, 16, 48] if is_divisible else [0, 0, 1, 3, 31])
        data = self.data(element, below)
        return self.argument("*" + element, Argument(offset, data, is_divisible=is_divisible))

    def alias(self, pointer: Value, shift: int = 0) -> Value:
        index = self.body.arguments.index(pointer)
        first = self.arguments[index]
        is_divisible = first.is_divisible and shift % 16 == 0
        return self.argument(
            pointer.element, Argument(first.value + shift, None, index, is_divisible)
        )

    def number(self, element: str) -> float:
        if is_float(element):
            if self.has_specials and self.chance(0.05):
                return self.pick(SPECIALS)
            if self.chance(0.06):
                most = FORMATS[element].most
                huge = [-most, -1e9, 2.0**100, 2.0**-100, 1.5 * 2**23]
                return self.pick([x for x in huge if abs(x) <= most])
            if self.chance(0.25):
                return self.pick([4.0, 6.0, 10.0, 16.0, 20.0, 127.0, 255.0, 0.1, 1 / 255])
            return self.pick([0.0, 1.0, -1.0, 0.5, 2.0, 3.0, 0.125, self.random.uniform(-4, 4)])
        top = 2 ** (bits_of(element) - 1)
        numbers = [
            0,
            1,
            -1,
            2,
            3,
            7,
            8,
            100,
            127,
            255,
            top - 1,
            -top,
            self.random.randrange(-top, top),
        ]
        return int(wrap(self.pick(numbers), bits_of(element)))

    def expression(self, scope: Scope, element: str, depth: int | None = None) -> Value:
        depth = self.depth if depth is None else depth
        if depth <= 0 or self.chance(0.08):
            return self.leaf(scope, element)
        if self.chance(0.12):
            value = self.conversion(scope, element, depth - 1)
        elif self.chance(0.12):
            value = self.selection(scope, element, depth - 1)
        elif element == "i1":
            value = self.condition(scope, depth - 1)
        elif is_float(element):
            value = self.real(scope, element, depth - 1)
        else:
            value = self.integer(scope, element, depth - 1)
        scope.values.append(value)
        return value

    def operand(self, scope: Scope, element: str, depth: int) -> Operand:
        """A second operand, which may be a constant or a scalar argument."""
        if self.chance(0.25):
            return self.number(element)
        if self.chance(0.06) and element in ("f32", "f64", "i32", "i64"):
            number = self.number(element) if element[0] == "i" else self.pick([0.75, -1.5, 3.0])
            return self.argument(element, Argument(number))
        return self.expression(scope, element, self.random.randint(0, depth))

    def leaf(self, scope: Scope, element: str) -> Value:
        known = [x for x in scope.values if x.element == element]
        if known and (len(self.arguments) > 12 or self.chance(0.55)):
            return self.pick(known[-4:] if self.chance(0.5) else known)
        stored = self.element(is_float(element)) if self.chance(0.4) else element
        value = self.convert(scope.load(stored), element, self.chance(0.7))
        scope.values.append(value)
        return value

    def conversion(self, scope: Scope, element: str, depth: int) -> Value:
        source = self.element()
        if element == "i1":
            return self.condition(scope, depth)
        if self.chance(0.1):
            return self.convert(self.condition(scope, depth), element)
        if element[0] == "i" and self.chance(0.1):
            return self.convert(self.whole_arithmetic(scope), element)
        if element == "f32" and self.chance(0.05):
            narrow = self.convert(self.leaf(scope, element), self.pick(["f8E4M3FN", "f8E5M2"]))
            return self.convert(narrow, element)
        if is_float(source) and not is_float(element) and self.chance(0.15):
            bits = self.map("bitcast", self.leaf(scope, source), to=f"i{bits_of(source)}")
            return self.convert(bits, element)
        x = self.expression(scope, source, depth)
        signed = self.chance(0.7)
        if is_float(source) and not is_float(element):
            x = self.map("minnumf", self.map("maxnumf", x, -100 if signed else 0), 120)
        elif is_float(element) and source[0] == "i" and bits_of(source) > 8 and self.chance(0.8):
            x = self.map("remsi", x, 1000) if signed else self.map("andi", x, 255)
        return self.convert(x, element, signed)

    def whole_arithmetic(self, scope: Scope) -> Value:
        """Floats that are known to hold integers, whose arithmetic must be exact."""
        x = self.leaf(scope, "f32")
        x = self.map("math.floor", self.map("minnumf", self.map("maxnumf", x, -90), 90))
        for _ in range(self.pick([1, 2])):
            y = (
                self.convert(self.leaf(scope, "i8"), "f32")
                if self.chance(0.5)
                else self.pick([1, 3, 7])
            )
            x = self.map(self.pick(["addf", "subf", "mulf"]), x, y, _whole=True)
        return self.convert(x, "i32")

    def selection(self, scope: Scope, element: str, depth: int) -> Value:
        x = self.expression(scope, element, depth)
        x, y = self.align(x, self.operand(scope, element, depth))
        if self.chance(0.3):
            orders = ["ogt", "olt", "oge", "ule"] if is_float(element) else ["sgt", "slt", "uge"]
            condition = self.compare(self.pick(orders), *self.pick([(x, y), (y, x)]))
            if is_float(element) and self.chance(0.5):
                condition = self.map("ori", condition, self.compare("une", x, x))
        else:
            condition = self.condition(scope, depth)
        return self.map("select", condition, *self.pick([(x, y), (x, y), (y, x)]))

    def condition(self, scope: Scope, depth: int) -> Value:
        if depth > 0 and self.chance(0.25):
            x, y = self.condition(scope, depth - 1), self.operand(scope, "i1", depth - 1)
            return self.map(self.pick(["andi", "ori", "xori"]), x, y)
        element = self.element() if self.chance(0.8) else "i32"
        x = self.expression(scope, element, depth)
        if element in ("f32", "f64") and self.chance(0.1):
            test = self.pick(["isnan", "isinf"])
            symbol = f"__nv_{test}{'f' if element == 'f32' else 'd'}"
            flag = self.map("tt.extern_elementwise", x, to="i32", symbol=symbol, _as=test)
            return self.compare("ne", flag, 0)
        predicate = self.pick(FLOAT_PREDICATES[1:-1] if is_float(element) else INT_PREDICATES)
        return self.compare(predicate, x, self.operand(scope, element, depth))

    def integer(self, scope: Scope, element: str, depth: int) -> Value:
        x = self.expression(scope, element, depth)
        kind = self.random.randrange(20)
        if kind == 0:
            return self.map(
                self.pick(["math.absi"] * 4 + ["math.ctlz", "math.cttz", "math.ctpop"]), x
            )
        if kind == 1 and element == "i32" and self.chance(0.5):
            name, count = self.pick(list(INTEGER_EXTERNS.items()))
            rest = [self.operand(scope, element, 0) for _ in range(count - 1)]
            return self.map("tt.extern_elementwise", x, *rest, symbol="__nv_" + name)
        y = self.operand(scope, element, depth)
        if kind < 5:
            bits = bits_of(element)
            y = self.map("andi", y, bits - 1) if isinstance(y, Value) else int(y) % bits
            return self.map(self.pick(["shli", "shrsi", "shrui"]), x, y)
        if kind < 8:
            y = self.map("ori", y, 2) if isinstance(y, Value) else y or 5
            names = ["divsi", "remsi", "divui", "remui"] * 3 + [
                "floordivsi",
                "ceildivsi",
                "ceildivui",
            ]
            return self.map(self.pick(names), x, y)
        if kind == 8 and bits_of(element) >= 32:
            return self.map("tt.mulhiui", x, y)
        names = ["addi", "subi", "muli"] * 3 + [
            "andi",
            "ori",
            "xori",
            "minsi",
            "maxsi",
            "minui",
            "maxui",
        ]
        return self.map(self.pick(names), x, y)

    def function(self, name: str, *operands: Value) -> Value:
        element = operands[0].element
        if bits_of(element) < 32 or name == "fma" or self.chance(0.5):
            return self.map(name if name == "remf" else "math." + name, *operands)
        base = LIBDEVICE.get(name, name)
        spellings = [f"__nv_{base}{'f' if element == 'f32' else ''}", f"__ocml_{base}_{element}"]
        return self.map("tt.extern_elementwise", *operands, symbol=self.pick(spellings), _as=name)

    def positive(self, x: Value) -> Value:
        if self.has_specials and self.chance(0.5):
            return x
        return self.map("addf", self.map("math.absf", x), self.pick([0.25, 1.0]))

    def real_function(self, x: Value) -> Value:
        kind = self.random.randrange(12)
        if kind < 2:
            return self.map(self.pick(["negf", "math.absf"]), x)
        if kind < 4:
            return self.function(self.pick(["floor", "ceil", "trunc", "round", "roundeven"]), x)
        if bits_of(x.element) < 32:  # Triton has math functions for f32 and f64 only
            return self.convert(self.real_function(self.convert(x, "f32")), x.element)
        if kind < 7:
            names = ["sqrt", "rsqrt", "log"] * 2 + ["log2", "log1p", "log10"]
            return self.function(self.pick(names), self.positive(x))
        if kind < 8:
            denominator = self.map("addf", self.function("exp", self.map("subf", 0.0, x)), 1.0)
            return self.map("divf", self.pick([1.0, x]), denominator)
        if kind < 10:
            x = self.map("minimumf", x, 4.0) if self.chance(0.7) else x
            return self.function(self.pick(["exp", "exp", "exp2", "expm1"]), x)
        if self.chance(0.1):
            return self.map("tt.precise_sqrt", self.map("math.absf", x))
        return self.function(self.pick(["tanh", "erf", "sin", "cos"] * 2 + ["atan", "asinh"]), x)

    def real(self, scope: Scope, element: str, depth: int) -> Value:
        x = self.expression(scope, element, depth)
        if self.chance(0.3):
            return self.real_function(x)
        x, y = self.align(x, self.operand(scope, element, depth))
        kind = self.random.randrange(30)
        if kind < 4:
            return self.map(self.pick(["maximumf", "minimumf", "maxnumf", "minnumf"]), x, y)
        if kind < 7:
            name = "tt.precise_divf" if element == "f32" and self.chance(0.2) else "divf"
            return self.map(name, x, self.positive(y))
        if kind == 7:
            return self.map("tt.clampf", x, -0.5, 1.5, propagateNan=self.pick([0, 0xFFFF]))
        if kind == 8 and bits_of(element) >= 32:
            exponent = self.pick([2.0, 3.0, 0.5, -1.0, 1.5]) if self.chance(0.6) else y
            return self.function("powf", *self.align(self.positive(x), exponent))
        if kind == 9:
            return self.function("fma", x, y, self.leaf(scope, element))
        if kind == 10 and bits_of(element) >= 32:
            return self.function(self.pick(["copysign", "remf"]), self.leaf(scope, element), y)
        return self.map(self.pick(["addf", "subf", "mulf"]), *self.pick([(x, y), (x, y), (y, x)]))
