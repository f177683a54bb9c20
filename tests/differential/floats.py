"""Float arithmetic with error bounds that follow from the promises of each math mode.

A tile holds the IEEE result and a bound on how far a correct compiler may stray from it. An infinite
bound means that nothing is promised. Integer tiles have bounds of 0 or infinity.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any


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
        size = np.clip(np.nan_to_num(np.abs(x)), self.least_normal, self.most)
        return np.ldexp(1.0, np.frexp(size)[1] - self.precision)

    def round(self, x: Array) -> Array:
        rounded = np.rint(x / self.ulp(x)) * self.ulp(x)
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


def distance(a: Array, b: Array) -> Array:
    is_same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(is_same, 0.0, np.where(np.isfinite(a - b), np.abs(a - b), np.inf))


def is_unknown(tiles: Sequence[Tile]) -> Array:
    return np.logical_or.reduce(np.broadcast_arrays(*(np.isinf(t.error) for t in tiles)))


def spread(function: Callable[..., Array], tiles: Sequence[Tile]) -> tuple[Array, Array]:
    """The function's value, and how far the operands' errors can move it, if it is monotonic."""
    centre = function(*(t.value for t in tiles))
    error = np.zeros(np.shape(centre))
    sides = [
        [np.where(t.error > 0, t.value + side * t.error, t.value) for side in (-1, 1)]
        if t.error.any()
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


def arithmetic(name: str, mode: str, format: Format, tiles: Sequence[Tile]) -> Tile:
    if mode != "strict":
        tiles = [flushable(t, format) for t in tiles]
    centre, error = spread(BASIC.get(name) or FUNCTIONS[name], tiles)
    if name in ("sin", "cos"):
        error = np.maximum(error, tiles[0].error)
    if name in ("divf", "powf", "rsqrt"):
        pole = tiles[name == "divf"]
        is_near = (pole.error > 0) & (np.abs(pole.value) <= pole.error)
        # 1 / y may be subnormal, and so zero.
        is_huge = np.isfinite(pole.value) & (np.abs(pole.value) * format.least_normal > 0.5)
        error = np.where(is_near | (is_huge & (mode != "strict")), np.inf, error)
    own = np.nan_to_num(allowance(name, mode, format, np.abs(centre) + error, tiles))
    if mode == "strict" and name in BASIC:
        own = np.where(sum(t.error for t in tiles) > 0, own, 0.0)
    return stray(mode, format, centre, error + own, tiles)


def summed(
    mode: str, format: Format, parts: Tile, add: Callable[[Array], Array], count: int
) -> Tile:
    """A sum of `count` parts in any order: each addition may lose a ULP of the terms' total size."""
    parts_mass = np.abs(parts.value) if parts.mass is None else parts.mass
    mass = add(np.where(np.isfinite(parts_mass), parts_mass, 0.0))
    terms = count * parts.terms
    inherited = add(parts.error)
    flushed = (mode != "strict") * 2 * format.least_normal
    error = inherited + terms * (1.5 * format.ulp(mass + inherited) + flushed)
    error = np.where(mass > format.most / 2, np.inf, error)
    result = stray(mode, format, add(parts.value), error, [])
    return Tile(result.value, result.error, mass, terms)


def stacked(tiles: Sequence[Tile]) -> Tile:
    """The tiles along a new first axis, as the parts of a sum."""
    masses = [np.abs(t.value) if t.mass is None else t.mass for t in tiles]
    fields = [t.value for t in tiles], [t.error for t in tiles], masses
    value, error, mass = (np.stack(np.broadcast_arrays(*arrays)) for arrays in fields)
    return Tile(value, error, mass, -(-sum(t.terms for t in tiles) // len(tiles)))


def narrowed(tile: Tile, format: Format) -> Tile:
    own = 1.5 * format.ulp(np.abs(tile.value) + tile.error) + format.least_normal
    return settle(tile.value, tile.error + np.where(tile.error > 0, own, 0.0), format)


def extreme(function: Callable[..., Array], a: Tile, b: Tile) -> Tile:
    value, error = spread(function, [a, b])
    may_tie = (np.abs(a.value) <= a.error) & (np.abs(b.value) <= b.error)
    is_plain = (a.error + b.error == 0) & (np.signbit(a.value) == np.signbit(b.value))
    return Tile(value, np.where(may_tie & ~is_plain, np.maximum(error, SIGN_UNKNOWN), error))
