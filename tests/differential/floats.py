"""Float arithmetic with error bounds that follow from the promises of each math mode.

A tile holds the IEEE result and a bound on how far a correct compiler may stray from it. An infinite
bound means that nothing is promised. Integer tiles have bounds of 0 or infinity.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np

Array = Any


class Promise(Enum):
    """Where arithmetic must give IEEE's result. Elsewhere it has the allowance of qfloat."""

    NOWHERE = auto()
    ZEROS = auto()  # for x - x, 0 * x and 0 / x
    EXPONENT = auto()  # for those, and where the result is so low that its exp is zero
    WHOLE = auto()  # where the result is a whole number, with no rounding
    REPRESENTABLE = auto()  # where the result needs no rounding
    IEEE = auto()  # everywhere


@dataclass
class Tile:
    value: Array  # float64, or int64 extended by its sign
    error: Array
    mass: Array = None  # if it is a sum that may be reordered: the sum of its terms' sizes
    terms: int = 1

    def moved(self, move: Callable[[Array], Array]) -> Tile:
        return Tile(move(self.value), move(self.error))


def exact(value: Array) -> Tile:
    return Tile(np.asarray(value), np.zeros(np.shape(value)))


@dataclass(frozen=True)
class Format:
    precision: int
    least_normal: float
    most: float

    def ulp(self, x: Array) -> Array:
        size = np.minimum(np.fmax(np.abs(x), self.least_normal), self.most)
        return np.ldexp(1.0, np.frexp(size)[1] - self.precision)

    def round(self, x: Array) -> Array:
        ulp = self.ulp(x)
        rounded = np.rint(x / ulp) * ulp
        return np.where(np.abs(rounded) > self.most, np.copysign(np.inf, x), rounded)


FORMATS = {
    "f8E4M3FN": Format(4, 2.0**-6, 448.0),
    "f8E5M2": Format(3, 2.0**-14, 57344.0),
    "f16": Format(11, 2.0**-14, 65504.0),
    "bf16": Format(8, 2.0**-126, (2 - 2.0**-7) * 2.0**127),
    "f32": Format(24, 2.0**-126, (2 - 2.0**-23) * 2.0**127),
    "f64": Format(53, 2.0**-1022, (2 - 2.0**-52) * 2.0**1023),
}
SIGN_UNKNOWN = 5e-324  # the bound of a zero that may have either sign
EXACT_SUMS_BELOW = 2.0**22
TANH_SATURATES = 20


def is_known(tile: Tile) -> Array:
    """Whether only the sign of a zero is in doubt."""
    return tile.error <= SIGN_UNKNOWN


def is_whole(x: Array) -> Array:
    return np.isfinite(x) & (x == np.rint(x))


def known_where(condition: Array, tile: Tile) -> Tile:
    error = np.where(condition, (tile.value == 0) * SIGN_UNKNOWN, tile.error)
    return Tile(tile.value, error, tile.mass, tile.terms)


def distance(a: Array, b: Array) -> Array:
    is_same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(is_same, 0.0, np.where(np.isfinite(a - b), np.abs(a - b), np.inf))


def is_unknown(tiles: Sequence[Tile]) -> Array:
    return functools.reduce(np.logical_or, (np.isinf(t.error) for t in tiles))


def spread(function: Callable[..., Array], tiles: Sequence[Tile]) -> tuple[Array, Array]:
    """The function's value, and how far the operands' errors can move it, if it is monotonic."""
    centre = function(*(t.value for t in tiles))
    error = np.zeros(np.shape(centre))
    sides = [
        [np.where(is_known(t), t.value, t.value + side * t.error) for side in (-1, 1)]
        if not np.all(is_known(t))
        else [t.value]
        for t in tiles
    ]
    for corner in itertools.product(*sides):
        error = np.maximum(error, distance(function(*corner), centre))
    return centre, np.where(is_unknown(tiles), np.inf, error)


def settle(centre: Array, error: Array, format: Format) -> Tile:
    """Rounds a result. Near the largest float, it may or may not overflow."""
    value = format.round(centre)
    may_overflow = np.abs(np.abs(centre) - format.most) <= error + format.ulp(format.most)
    error = np.where(np.isfinite(value) | np.isinf(error), error, 0.0)
    return Tile(value, np.where(may_overflow, np.inf, error))


def flushable(tile: Tile, format: Format) -> Tile:
    size = np.abs(tile.value)
    return Tile(tile.value, tile.error + np.where(size < format.least_normal, size, 0.0))


def stray(mode: str, format: Format, centre: Array, error: Array, tiles: Sequence[Tile]) -> Tile:
    """Adds what `mode` allows any arithmetic: flushing and, in fast mode, no special values."""
    result = settle(centre, error + (mode != "strict") * format.least_normal, format)
    for tile in [*tiles, result] if mode == "fast" else []:
        result.error = np.where(np.isfinite(tile.value), result.error, np.inf)
    return result


def power(x: Array, y: Array) -> Array:
    return np.power(np.asarray(x, float), y)


BASIC: dict[str, Callable[..., Array]] = {
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "divf": np.divide,
    "sqrt": np.sqrt,
}
FUNCTIONS: dict[str, Callable[..., Array]] = {
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "exp": np.exp,
    "exp2": np.exp2,
    "expm1": np.expm1,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "tanh": np.tanh,
    "erf": np.vectorize(math.erf, otypes=[float]),
    "sin": np.sin,
    "cos": np.cos,
    "atan": np.arctan,
    "asinh": np.arcsinh,
    "powf": power,
    "fma": lambda x, y, z: x * y + z,
}
ABSOLUTE_WHEN_FAST = {"log", "log2", "log10", "log1p", "sin", "cos", "tanh", "erf"}
LIBM_ULPS = 4  # what newlib is allowed; it states no bound


def allowance(name: str, mode: str, format: Format, size: Array, tiles: Sequence[Tile]) -> Array:
    """The op's own error at a result of `size`, with half a ULP for the reference's rounding."""
    sizes = [np.abs(t.value) + t.error for t in tiles]
    if name in ("addf", "subf"):
        return 1.5 * format.ulp(np.maximum(size, np.maximum(*sizes)))
    if name == "mulf":
        return 1.5 * format.ulp(size)
    if name == "fma":
        return 3 * format.ulp(sizes[0] * sizes[1] + sizes[2])
    if mode == "strict":
        return (LIBM_ULPS + 0.5) * format.ulp(size)
    ulps = 8.5
    if name == "powf":
        ulps += 2 * np.nan_to_num(
            np.abs(tiles[1].value * np.log2(np.abs(tiles[0].value))), posinf=0
        )
    bound = ulps * format.ulp(size) + (8 * format.ulp(0.5) if name in ("sin", "cos") else 0)
    if mode == "fast":
        bound = bound + 2e-6 * (np.maximum(size, 1) if name in ABSOLUTE_WHEN_FAST else size)
    return bound


def is_near_pole(name: str, tiles: Sequence[Tile]) -> Array:
    if name not in ("divf", "powf", "rsqrt"):
        return False
    pole = tiles[name == "divf"]
    is_near = (pole.error > 0) & (np.abs(pole.value) <= pole.error)
    if name == "powf":
        return is_near & ~(is_known(pole) & (tiles[1].value > tiles[1].error))
    return is_near


def ieee(name: str, mode: str, format: Format, tiles: Sequence[Tile]) -> Tile:
    """Rounding is monotonic, so the bound is zero unless an operand is in doubt."""
    if mode != "strict":
        tiles = [flushable(t, format) for t in tiles]
    value, error = spread(lambda *xs: format.round(BASIC[name](*xs)), tiles)
    error = np.where(is_near_pole(name, tiles), np.inf, error)
    size = np.abs(value)
    if mode != "strict":
        # The least normal float may have been rounded up from a subnormal.
        is_tiny = (size + error > 0) & (size - error <= format.least_normal)
        error = error + is_tiny * np.minimum(size + error, format.least_normal)
    is_sign_free = mode != "strict" or sum(t.error for t in tiles) > 0
    return Tile(value, np.maximum(error, ((value == 0) & is_sign_free) * SIGN_UNKNOWN))


def approximate(name: str, mode: str, format: Format, tiles: Sequence[Tile]) -> Tile:
    if mode != "strict":
        tiles = [flushable(t, format) for t in tiles]
    centre, error = spread(BASIC.get(name) or FUNCTIONS[name], tiles)
    if name in ("sin", "cos"):
        error = np.maximum(error, tiles[0].error)
    if name in ("divf", "powf", "rsqrt"):
        pole = tiles[name == "divf"]
        # 1 / y may be subnormal, and so zero.
        is_huge = np.isfinite(pole.value) & (np.abs(pole.value) * format.least_normal > 0.5)
        error = np.where(is_near_pole(name, tiles) | (is_huge & (mode != "strict")), np.inf, error)
    own = np.fmax(allowance(name, mode, format, np.abs(centre) + error, tiles), 0.0)
    result = stray(mode, format, centre, error + own, tiles)
    if name == "tanh" and mode != "fast":
        return known_where(np.abs(tiles[0].value) - tiles[0].error >= TANH_SATURATES, result)
    return result


def arithmetic(
    name: str, mode: str, format: Format, tiles: Sequence[Tile], promise: Promise
) -> Tile:
    if promise == Promise.IEEE:
        return ieee(name, mode, format, tiles)
    result = approximate(name, mode, format, tiles)
    if promise == Promise.NOWHERE or name not in BASIC:
        return result
    unrounded, error = spread(BASIC[name], [flushable(t, format) for t in tiles])
    is_exact = (error == 0) & (unrounded == result.value) & np.isfinite(result.error)
    if promise == Promise.EXPONENT:
        is_low = np.isfinite(result.value) & (unrounded + error < -format.most / 2)
        result = known_where(is_low & (name != "divf"), result)
    if promise in (Promise.ZEROS, Promise.EXPONENT):
        return known_where(is_exact & (unrounded == 0) & (name != "addf"), result)
    if name in ("addf", "subf"):  # f64 itself drops a term that is far smaller than the other
        smaller = np.minimum(*(np.abs(t.value) for t in tiles))
        is_exact &= (smaller == 0) | (smaller > np.abs(unrounded) / 2**28)
    if promise == Promise.WHOLE:
        is_exact &= is_whole(unrounded) & (np.abs(unrounded) < EXACT_SUMS_BELOW)
    is_normal = (unrounded == 0) | (np.abs(unrounded) >= format.least_normal)
    return known_where(is_exact & is_normal, result)


def summed(
    mode: str, format: Format, parts: Tile, add: Callable[[Array], Array], count: int
) -> Tile:
    """A sum of `count` parts in any order: each addition may lose a ULP of the terms' total size.
    A small sum of whole numbers is exact; in fast mode, only a sum of zeros."""
    parts_mass = np.abs(parts.value) if parts.mass is None else parts.mass
    mass = add(np.where(np.isfinite(parts_mass), parts_mass, 0.0))
    terms = count * parts.terms
    inherited = add(parts.error)
    flushed = (mode != "strict") * 2 * format.least_normal
    error = inherited + terms * (1.5 * format.ulp(mass + inherited) + flushed)
    error = np.where(mass > format.most / 2, np.inf, error)
    result = stray(mode, format, add(parts.value), error, [])
    limit = 1 if mode == "fast" else min(EXACT_SUMS_BELOW, 2.0**format.precision)
    others = add(1.0 - (is_known(parts) & is_whole(parts.value)))
    return known_where(
        (others == 0) & (mass < limit), Tile(result.value, result.error, mass, terms)
    )


def stacked(tiles: Sequence[Tile]) -> Tile:
    """The tiles along a new first axis, as the parts of a sum."""
    masses = [np.abs(t.value) if t.mass is None else t.mass for t in tiles]
    fields = [t.value for t in tiles], [t.error for t in tiles], masses
    value, error, mass = (np.stack(np.broadcast_arrays(*arrays)) for arrays in fields)
    return Tile(value, error, mass, -(-sum(t.terms for t in tiles) // len(tiles)))


def narrowed(tile: Tile, format: Format) -> Tile:
    own = 1.5 * format.ulp(np.abs(tile.value) + tile.error) + format.least_normal
    loose = settle(tile.value, tile.error + own, format)
    return Tile(loose.value, np.where(is_known(tile), tile.error, loose.error))


def extreme(function: Callable[..., Array], a: Tile, b: Tile) -> Tile:
    value, error = spread(function, [a, b])
    may_tie = (np.abs(a.value) <= a.error) & (np.abs(b.value) <= b.error)
    is_plain = (a.error + b.error == 0) & (np.signbit(a.value) == np.signbit(b.value))
    is_sign_free = (may_tie & ~is_plain) | ((value == 0) & (a.error + b.error > 0))
    return Tile(value, np.maximum(error, is_sign_free * SIGN_UNKNOWN))
