"""Fits the polynomials of piecewise.h and prints polynomials.h. `make math-tables` runs it.

A polynomial maps an integer w to an integer, mostly to the bits of an f32 or to a correction of them.
Each segment is fitted by least squares at Chebyshev nodes, a coefficient is rounded and the rest
are fitted again, and then the neighbouring integers are tried on an exact model of the evaluation.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
Integers = NDArray[np.int64]
Function = Callable[[Reals], Reals]

BINADE = 1 << 23
ONE = 127 * BINADE
SPAN = 4 * BINADE  # of saturating.c's polynomials
HALFWORD = range(-(1 << 15), 1 << 15)


@dataclass(frozen=True)
class Polynomial:
    name: str
    meaning: str
    function: Function
    degree: int
    input_bits: int = 23
    segment_bits: int = 4
    has_c1: bool = True
    low_unit: int = 1
    pins: dict[int, int] = field(default_factory=dict)  # values that must come out exactly

    @property
    def width(self) -> int:
        return 1 << (self.input_bits - self.segment_bits)

    @property
    def powers(self) -> list[int]:
        return [power for power in range(1, self.degree + 1) if power > 1 or self.has_c1]


@dataclass(frozen=True)
class Segment:
    slope: int
    terms: tuple[int, ...]  # for Polynomial.powers
    constant: int
    bend: tuple[int, int]  # the least and the greatest sum of the terms
    error: float


def bits_of(x: Reals) -> Reals:
    """An f32's bits, continued to all positive reals."""
    fraction, exponent = np.frexp(x)
    return np.asarray((2 * fraction + exponent + 125) * BINADE)


def number_of(bits: Reals) -> Reals:
    exponent, fraction = np.divmod(bits / BINADE, 1)
    return np.asarray((1 + fraction) * 2.0 ** (exponent - 127))


def ratio(function: Function, x: Reals) -> Reals:
    """function(x) / x, with its limit at zero."""
    x = np.where(x == 0, 1e-30, x)
    return function(x) / x


def erf(x: Reals) -> Reals:
    return np.array([math.erf(value) for value in x])


def log2_1p(x: Reals) -> Reals:
    return np.log1p(x) / math.log(2)


def log_offset(w: Reals) -> Reals:
    return number_of(w + ONE - BINADE // 2) - 1


def distance(w: Reals, origin: float) -> Reals:
    return number_of(w + bits_of(np.array(origin))) - origin


def levelled(function: Function, origin: float, knee: float) -> Function:
    def bits(w: Reals) -> Reals:
        x = distance(w, origin)
        return bits_of(np.where(x < knee, ratio(function, x) * knee, function(x)))

    return bits


def finer(function: Function, origin: float, knee: float, shifts: tuple[int, int]) -> Function:
    """The bits less those of 1, shifted left by one amount below the knee and by another above."""

    def bits(w: Reals) -> Reals:
        scale = np.where(distance(w, origin) < knee, 1 << shifts[0], 1 << shifts[1])
        half = scale // 2  # so that the shift back rounds
        return np.asarray((levelled(function, origin, knee)(w) - ONE) * scale + half)

    return bits


def root_bits(w: Reals, power: float) -> Reals:
    """The bits of x^power, where w is half of x's bits less ONE / 2 + BINADE / 2."""
    return bits_of(number_of(2 * w + ONE + BINADE) ** power)


HALVED = (ONE + BINADE) // 2
EXP2 = Polynomial(
    "exp2",
    "The bits of 2^(w / 2^23), less w.",
    lambda w: bits_of(2 ** (w / BINADE)) - w,
    degree=3,
    pins={0: ONE},
)
RECIPROCAL = Polynomial(
    "reciprocal",
    "The bits of 1 / x plus those of x, by x's fraction.",
    lambda w: bits_of(1 / number_of(w + ONE)) + w + ONE,
    degree=4,
    pins={0: 2 * ONE, BINADE - 1: 2 * ONE - 1},
)
POLYNOMIALS = [
    EXP2,
    replace(EXP2, name="exp2_rough", degree=2, has_c1=False),
    RECIPROCAL,
    replace(RECIPROCAL, name="reciprocal_rough", degree=3, has_c1=False),
    Polynomial(
        "expm1",
        "The bits of expm1(x) / x, for x from -1 to 1.",
        lambda w: bits_of(ratio(np.expm1, w / (2 * BINADE) - 1)),
        degree=3,
        input_bits=25,
    ),
    Polynomial(
        "sqrt",
        "The bits of sqrt(x) less half those of x, by the fraction of that half.",
        lambda w: root_bits(w, 0.5) - (w + HALVED),
        degree=3,
        pins={BINADE // 2: ONE // 2},
    ),
    Polynomial(
        "rsqrt",
        "The bits of 1 / sqrt(x) plus half those of x, by the fraction of that half.",
        lambda w: root_bits(w, -0.5) + (w + HALVED),
        degree=4,
        pins={BINADE // 2: ONE + ONE // 2},
    ),
    Polynomial(
        "log2",
        "log2(1 + d) / d in Q26, by 8 times the bits of 1 + d less those of 3/4.",
        lambda w: ratio(log2_1p, log_offset(w / 8)) * 2**26,
        degree=4,
        input_bits=26,
    ),
    Polynomial(
        "log2_rough",
        "log2(x) in Q23 less the bits of x, by x's fraction.",
        lambda w: log2_1p(w / BINADE) * BINADE - w - ONE,
        degree=3,
        has_c1=False,
        pins={0: -ONE},
    ),
    Polynomial(
        "tanh",
        "The bits of tanh(x) / min(x, 1), by the bits of x + 5/8 less those of 5/8.",
        levelled(np.tanh, 0.625, 1),
        degree=4,
        input_bits=25,
        segment_bits=5,
        low_unit=2,
        pins={SPAN - 1: ONE},
    ),
    Polynomial(
        "erf",
        "The bits of erf(x) / min(2 x, 1), by twice the bits of x + 1/4 less those of 1/4.",
        lambda w: levelled(erf, 0.25, 0.5)(w / 2),
        degree=4,
        input_bits=26,
        segment_bits=5,
        low_unit=1,
        pins={2 * SPAN - 2: ONE},
    ),
    Polynomial(
        "tanh_fine",
        "As tanh, in eighths below 1 and quarters above, and by 8 times its argument.",
        lambda w: finer(np.tanh, 0.625, 1, (3, 2))(w / 8),
        degree=4,
        input_bits=28,
        segment_bits=5,
        low_unit=6,
        pins={8 * SPAN - 8: 0},
    ),
    Polynomial(
        "erf_fine",
        "As erf, in quarters below 1/2.",
        lambda w: finer(erf, 0.25, 0.5, (2, 0))(w / 2),
        degree=4,
        input_bits=26,
        segment_bits=5,
        pins={2 * SPAN - 2: 0},
    ),
    Polynomial(
        "erf_fixed",
        "erf(x) in Q24, by twice the bits of x + 1/4 less those of 1/4.",
        lambda w: erf(distance(w / 2, 0.25)) * 2**24,
        degree=4,
        input_bits=26,
        segment_bits=5,
        pins={2: 0, 2 * SPAN - 2: 2**24},  # qfloat's 0 + 1/4 is one step high
    ),
    Polynomial(
        "exp2_fixed",
        "2^(w / 2^27) in Q26.",
        lambda w: 2 ** (26 + w / 2**27),
        degree=3,
        input_bits=27,
        pins={0: 2**26},
    ),
    Polynomial(
        "reciprocal_fine",
        "As reciprocal, less twice the bits of 1, in halves, and by 16 times its argument.",
        lambda w: (RECIPROCAL.function(w / 16) - 2 * ONE) * 2 + 1,
        degree=4,
        input_bits=27,
        pins={0: 1},
    ),
    Polynomial(
        "tanh_rough",
        "tanh(x) in Q23, by the bits of x + 1/2 less those of 1/2.",
        lambda w: np.tanh(distance(w, 0.5)) * BINADE,
        degree=4,
        input_bits=25,
        has_c1=False,
        low_unit=3,
        pins={1: 0, SPAN - 1: BINADE},  # qfloat's 0 + 1/2 is one step high
    ),
    Polynomial(
        "erf_rough",
        "erf(x) in Q23, by the bits of x + 1/4 less those of 1/4.",
        lambda w: erf(distance(w, 0.25)) * BINADE,
        degree=4,
        input_bits=25,
        has_c1=False,
        low_unit=3,
        pins={1: 0, SPAN - 1: BINADE},
    ),
    Polynomial(
        "sinc",
        "The bits of sin(x) / x, for x from 0 to pi / 2.",
        lambda w: bits_of(ratio(np.sin, (w + 0.5) * math.pi / 2**25)),
        degree=3,
        input_bits=24,
        pins={0: ONE},
    ),
    Polynomial(
        "sinc_fine",
        "The same in Q26.",
        lambda w: ratio(np.sin, (w + 0.5) * math.pi / 2**27) * 2**26,
        degree=4,
        input_bits=26,
        pins={0: 1 << 26},
    ),
]


def multiply_q15(x: Integers | int, y: Integers | int) -> Integers:
    return np.asarray((x * y + (1 << 14)) >> 15)


def bend_of(polynomial: Polynomial, terms: tuple[int, ...], r: Integers) -> Integers:
    by_power = dict(zip(polynomial.powers, terms, strict=True))
    total = np.zeros_like(r)
    for power in range(polynomial.degree, 0, -1):
        total = total + by_power.get(power, 0)
        if int(total.min()) not in HALFWORD or int(total.max()) not in HALFWORD:
            raise ValueError(f"{polynomial.name} bends too much for its low_unit")
        total = multiply_q15(total, r)
    return total


def position_of(polynomial: Polynomial, w: Integers) -> Integers:
    """r, in Q15."""
    return (w % polynomial.width << 16) // polynomial.width - (1 << 15)


def first_guess(polynomial: Polynomial, start: int, pins: dict[int, int]) -> list[int]:
    """The slope and the terms."""
    nodes = start + (1 - np.cos(np.linspace(0, math.pi, 129))) / 2 * (polynomial.width - 1)
    w = np.concatenate([nodes, list(pins)])
    wanted = np.concatenate([polynomial.function(nodes), list(pins.values())])
    weight = np.concatenate([np.ones_like(nodes), np.full(len(pins), 1e3)])
    r = (w - start + 0.5) / polynomial.width * 2 - 1 - 2.0**-16  # the model truncates r
    columns = [(w - start) / (1 << 15)] + [
        r**power * polynomial.low_unit for power in polynomial.powers
    ]
    wanted -= wanted[0]
    chosen: dict[int, int] = {}
    for index in [0, *range(len(columns) - 1, 0, -1)]:
        free = [i for i in range(len(columns)) if i not in chosen]
        if index == 0 and polynomial.has_c1:
            free.remove(1)
        matrix = np.column_stack([columns[i] for i in free] + [np.ones_like(w)])
        solution = np.linalg.lstsq(matrix * weight[:, None], wanted * weight, rcond=None)[0]
        chosen[index] = round(solution[free.index(index)])
        wanted -= chosen[index] * columns[index]
    return [chosen[i] for i in range(len(columns))]


def fit_segment(polynomial: Polynomial, start: int) -> Segment:
    pins = {w: value for w, value in polynomial.pins.items() if 0 <= w - start < polynomial.width}
    samples = np.linspace(start, start + polynomial.width - 1, 4093).astype(np.int64)
    w = np.concatenate([np.array(list(pins), np.int64), samples])
    wanted = polynomial.function(w.astype(np.float64))
    r = position_of(polynomial, w)
    slope, *guess = first_guess(polynomial, start, pins)
    if slope not in HALFWORD:
        raise ValueError(f"{polynomial.name} is too steep for its input_bits")

    def candidate(terms: tuple[int, ...]) -> Segment:
        bend = bend_of(polynomial, terms, r)
        value = multiply_q15(w, slope) + bend * polynomial.low_unit
        missing = wanted - value
        constant = round((missing.min() + missing.max()) / 2)
        for pinned in pins.values():
            constant = pinned - int(value[0])
        error = float(np.abs(missing - constant).max())
        # The margin is for the roundings between the samples.
        return Segment(slope, terms, constant, (bend.min() - 2, bend.max() + 2), error)

    nearby = itertools.product(*[(term, term - 1, term + 1) for term in guess])
    return min(map(candidate, nearby), key=lambda segment: round(segment.error, 2))


def split_constant(
    polynomial: Polynomial, segment: Segment, high_unit: int
) -> tuple[int, int] | None:
    """high and c0, such that c0 plus the terms stays within a halfword."""
    nearest = round(segment.constant / high_unit)
    for high in range(nearest - 8, nearest + 9):
        c0, rest = divmod(segment.constant - high * high_unit, polynomial.low_unit)
        if rest == 0 and high in HALFWORD and all(int(c0 + b) in HALFWORD for b in segment.bend):
            return high, c0
    return None


def rows_of(polynomial: Polynomial, segments: list[Segment]) -> tuple[int, Integers]:
    """The high unit, and the coefficients in rows of 16."""
    for high_unit in range(0xFFFF, 0x4000, -1):
        table = []
        for segment in segments:
            split = split_constant(polynomial, segment, high_unit)
            if split is None:
                break
            table.append((segment.slope, *split, *segment.terms))
        else:
            return high_unit, np.array(table).T.reshape(-1, 16)
    raise ValueError(f"no unit fits the constants of {polynomial.name}")


def register_of(rows: list[bytes]) -> str:
    """Up to four tables of 32 bytes, placed where vlut32 looks for tables 0 to 3."""
    register = bytearray(128)
    for number, row in enumerate(rows):
        start = number % 2 * 64 + number // 2
        register[start : start + 64 : 2] = row
    words = [f"0x{word:08x}" for word in np.frombuffer(register, "<u4")]
    lines = [", ".join(words[i : i + 8]) for i in range(0, 32, 8)]
    return "    {" + ",\n     ".join(lines) + "}"


def polynomial_text(polynomial: Polynomial) -> Iterator[str]:
    segments = [
        fit_segment(polynomial, w) for w in range(0, 1 << polynomial.input_bits, polynomial.width)
    ]
    high_unit, rows = rows_of(polynomial, segments)
    tables = [
        np.concatenate([row & 255, row >> 8 & 255]).astype(np.uint8).tobytes() for row in rows
    ]
    error = max(segment.error for segment in segments)
    yield f"/* {polynomial.meaning} Off by about {error:.1f}. */"
    yield f"static const struct polynomial {polynomial.name}_polynomial = {{"
    yield (
        f"    .input_bits = {polynomial.input_bits}, .segment_bits = {polynomial.segment_bits},"
        f" .degree = {polynomial.degree}, .has_c1 = {str(polynomial.has_c1).lower()},"
    )
    yield f"    .low_unit = {polynomial.low_unit}, .high_unit = {high_unit},"
    for i in range(0, len(tables), 4):
        yield f"    .rows[{i // 4}].words ="
        yield register_of(tables[i : i + 4]) + ","
    yield "};\n"


def log2_series() -> Iterator[str]:
    d = 0.125 + 0.375 * np.cos((np.arange(256) + 0.5) * math.pi / 256)
    series = np.polynomial.polynomial.polyfit(d, ratio(log2_1p, d), 10)
    yield "/* log2(1 + d) / d in Q30, by powers of d, for d from -1/4 to 1/2. */"
    yield "static const int32_t log2_series[] = {"
    for line in (series[:6], series[6:]):
        yield "    " + " ".join(f"{round(term * 2**30)}," for term in line)
    yield "};\n"


def turns_per_radian() -> Iterator[str]:
    def arctan_of_inverse(n: int) -> int:
        return sum((-1) ** k * ((1 << 256) // (2 * k + 1) // n ** (2 * k + 1)) for k in range(64))

    pi = 16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239)  # Machin's formula, times 2^256
    yield "/* The bytes of 2^194 / (2 pi), lowest first. */"
    yield "static const union table turns_per_radian = {"
    yield register_of([((1 << (194 + 256)) // (2 * pi)).to_bytes(32, "little")])
    yield "};\n"


def main() -> None:
    print("/* Written by fit.py. */")
    print("#ifndef TRIHEX_MATH_POLYNOMIALS_H\n#define TRIHEX_MATH_POLYNOMIALS_H\n")
    print('#include "kernels-rt/math/piecewise.h"\n\n// clang-format off')
    for line in itertools.chain(
        *map(polynomial_text, POLYNOMIALS), log2_series(), turns_per_radian()
    ):
        print(line)
    print("// clang-format on\n\n#endif")


if __name__ == "__main__":
    main()
