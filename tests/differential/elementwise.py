"""The meaning of elementwise ops, on tiles of any shape."""

from __future__ import annotations

from collections.abc import Callable

import floats
import numpy as np
from floats import FORMATS, Array, Promise, Tile, is_unknown
from ttir import FLOAT_PREDICATES, INT_PREDICATES, Op, bits_of, is_float

STORAGE = {"i1": "?", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "bf16": "u2"}
STORAGE |= {"f16": "f2", "f32": "f4", "f64": "f8"}


def wrap(x: Array, bits: int) -> Array:
    spare = np.int64(64 - bits)
    return (np.asarray(x).astype(np.int64) << spare) >> spare


def unsigned(x: Array, bits: int) -> Array:
    return np.asarray(x).astype(np.uint64) & np.uint64(2**bits - 1)


def to_storage(x: Array, element: str) -> Array:
    if element == "bf16":
        return (x.astype(np.float32).view(np.uint32) >> np.uint32(16)).astype(np.uint16)
    return x.astype(STORAGE[element])


def from_bits(x: Array, element: str) -> Array:
    if element == "bf16":
        return from_bits(x << np.int64(16), "f32")
    if element == "f8E5M2":
        return from_bits(x << np.int64(8), "f16")
    if element == "f8E4M3FN":  # the same fields in an f16 are 256 times smaller
        size = from_bits((x & 0x7F) << np.int64(7), "f16") * 256
        return np.where(x & 0x7F == 0x7F, np.nan, np.where(x & 0x80, -size, size))
    words = np.asarray(x).astype(f"i{bits_of(element) // 8}")
    return words.view(STORAGE[element]).astype(float)


def ones(x: int) -> int:
    return bin(x).count("1")


# On Python's integers, given the width. Those in UNSIGNED see no negative operands.
SLOW: dict[str, Callable[..., int]] = {
    "mulhiui": lambda x, y, bits: x * y >> bits,
    "ctlz": lambda x, bits: bits - x.bit_length(),
    "cttz": lambda x, bits: ones((x & -x) - 1) if x else bits,
    "ctpop": lambda x, bits: ones(x),
    "ceildivui": lambda x, y, bits: -(-x // (y or 1)),
    "ceildivsi": lambda x, y, bits: -(-x // (y or 1)),
    "floordivsi": lambda x, y, bits: x // (y or 1),
    "__nv_mulhi": lambda x, y, bits: x * y >> bits,
    "__nv_brev": lambda x, bits: int(f"{x:0{bits}b}"[::-1], 2),
    "__nv_ffs": lambda x, bits: (x & -x).bit_length(),
    "__nv_hadd": lambda x, y, bits: (x + y) >> 1,
    "__nv_urhadd": lambda x, y, bits: (x + y + 1) >> 1,
    "__nv_umul24": lambda x, y, bits: (x % 2**24) * (y % 2**24),
    "__nv_sad": lambda x, y, z, bits: abs(x - y) + z,
    "__nv_byte_perm": lambda x, y, s, bits: sum(
        ((y << 32 | x) >> 8 * (s >> 4 * i & 7) & 255) << 8 * i for i in range(4)
    ),
}
FAST: dict[str, Callable[..., Array]] = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "minsi": np.minimum,
    "maxsi": np.maximum,
    "minui": np.minimum,
    "maxui": np.maximum,
    "shli": np.left_shift,
    "shrsi": np.right_shift,
    "shrui": np.right_shift,
    "absi": np.abs,
    "divsi": lambda x, y: (x - np.fmod(x, y)) // y,
    "remsi": np.fmod,
    "divui": np.floor_divide,
    "remui": np.fmod,
    "extsi": lambda x: x,
    "extui": lambda x: x,
    "trunci": lambda x: x,
}
UNSIGNED = {"ctlz", "cttz", "ctpop", "__nv_brev", "__nv_urhadd", "__nv_byte_perm"}
ORDERS = {"eq": np.equal, "ne": np.not_equal, "gt": np.greater, "ge": np.greater_equal}
ORDERS |= {"lt": np.less, "le": np.less_equal}
EXTREMES = {"maximumf": np.maximum, "minimumf": np.minimum, "maxnumf": np.fmax, "minnumf": np.fmin}
ROUNDINGS: dict[str, Callable[..., Array]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "roundeven": np.rint,
    "round": lambda x: np.trunc(x) + np.copysign(np.abs(x - np.trunc(x)) >= 0.5, x),
}


def known_unless(value: Array, unknown: Array) -> Tile:
    return Tile(np.asarray(value), np.where(unknown, np.inf, np.zeros(np.shape(value))))


def integer(name: str, op: Op, tiles: list[Tile]) -> Tile:
    bits = bits_of(op.operands[0].element)
    is_unsigned = name.endswith("ui") or name in UNSIGNED
    xs = [unsigned(t.value, bits) if is_unsigned else t.value for t in tiles]
    unknown = is_unknown(tiles)
    if name in ("andi", "ori"):
        for tile in tiles:
            unknown = unknown & ~((tile.error == 0) & (tile.value == (0 if name == "andi" else -1)))
    elif "div" in name or "rem" in name:
        unknown = unknown | (xs[1] == 0) | ((xs[0] == -(2 ** (bits - 1))) & (xs[1] == -1))
        xs[1] = np.where(unknown, np.ones_like(xs[1]), xs[1])
    elif name.startswith("sh"):
        unknown = unknown | (unsigned(xs[1], bits) >= bits)
    if name in FAST:
        value = FAST[name](*xs)
    else:
        slow = np.vectorize(lambda *x: SLOW[name](*map(int, x), bits) % 2**64, otypes=[np.uint64])
        value = slow(*xs)
    return known_unless(wrap(value, bits_of(op.results[0].element)), unknown)


def compare_integers(op: Op, a: Tile, b: Tile) -> Tile:
    predicate = INT_PREDICATES[op.attributes["predicate"]]
    xs = [unsigned(t.value, 64) if predicate[0] == "u" else t.value for t in (a, b)]
    return known_unless(wrap(ORDERS[predicate[-2:]](*xs), 1), is_unknown([a, b]))


def compare_floats(op: Op, a: Tile, b: Tile) -> Tile:
    predicate = FLOAT_PREDICATES[op.attributes["predicate"]]
    has_nan = np.isnan(a.value) | np.isnan(b.value)
    unknown = is_unknown([a, b])
    if predicate in ("ord", "uno"):
        return known_unless(wrap(has_nan == (predicate == "uno"), 1), unknown)
    slack = a.error + b.error
    if op.operands[0] is not op.operands[1]:
        unknown = unknown | (
            (slack > 2 * floats.SIGN_UNKNOWN) & (np.abs(a.value - b.value) <= slack)
        )
    answer = np.where(has_nan, predicate[0] == "u", ORDERS[predicate[1:]](a.value, b.value))
    return known_unless(wrap(answer, 1), unknown)


def select(condition: Tile, a: Tile, b: Tile) -> Tile:
    is_set = condition.value != 0
    if a.value.dtype.kind == "f":
        either = floats.distance(a.value, b.value) + a.error + b.error + floats.SIGN_UNKNOWN
        # It may become a min or max, which orders zeros by sign.
        zeros = (a.value == 0) & (b.value == 0) & (np.signbit(a.value) != np.signbit(b.value))
        least = zeros * floats.SIGN_UNKNOWN
    else:
        either = np.where((a.value == b.value) & ~is_unknown([a, b]), 0.0, np.inf)
        least = 0.0
    error = np.where(condition.error > 0, either, np.where(is_set, a.error, b.error))
    result = Tile(np.where(is_set, a.value, b.value), np.maximum(error, least))
    if a.mass is not None or b.mass is not None:
        both = floats.stacked([a, b]).mass
        result.mass, result.terms = np.where(is_set, both[0], both[1]), max(a.terms, b.terms)
    return result


def cast(name: str, op: Op, x: Tile) -> Tile:
    source, target = op.operands[0].element, op.results[0].element
    if name in ("sitofp", "uitofp"):
        whole = x.value if name == "sitofp" else unsigned(x.value, bits_of(source))
        # Through f64, a large i64 would be rounded twice.
        near = np.asarray(whole).astype(np.float32 if target == "f32" else float).astype(float)
        is_rounded_twice = (np.abs(near) > 2.0**53) & (target == "bf16")
        return known_unless(FORMATS[target].round(near), is_unknown([x]) | is_rounded_twice)
    if name in ("fptosi", "fptoui"):
        whole, error = floats.spread(np.trunc, [x])
        limit = 2.0 ** min(bits_of(target) - (name == "fptosi"), 63)
        fits = (whole < limit) & (whole >= (-limit if name == "fptosi" else 0))
        return known_unless(wrap(np.where(fits, whole, 0), bits_of(target)), (error > 0) | ~fits)
    if name == "bitcast" and is_float(source):
        stored = to_storage(np.asarray(x.value), source)
        value = stored.view(f"i{stored.itemsize}").astype(np.int64)
        return known_unless(value, (x.error > 0) | np.isnan(x.value))
    if name == "bitcast":  # whether a NaN signals may decide a maxnumf
        value = from_bits(x.value, target)
        return known_unless(value, is_unknown([x]) | np.isnan(value))
    if bits_of(target) > bits_of(source):
        return Tile(x.value, x.error)
    result = floats.narrowed(x, FORMATS[target])
    if bits_of(target) == 8:  # GPUs differ on whether these saturate
        result.error = np.where(np.abs(x.value) <= FORMATS[target].most, result.error, np.inf)
    return result


def real(name: str, op: Op, tiles: list[Tile], mode: str, promise: Promise) -> Tile:
    format = FORMATS[op.operands[0].element]
    x = tiles[0]
    if name in EXTREMES:
        return floats.extreme(EXTREMES[name], *tiles)
    if name in ROUNDINGS:
        value, error = floats.spread(ROUNDINGS[name], tiles)
        may_change_sign = (x.error > 0) & (np.abs(x.value) <= x.error)
        return Tile(value, np.maximum(error, may_change_sign * floats.SIGN_UNKNOWN))
    if name in ("negf", "absf"):
        return Tile(-x.value if name == "negf" else np.abs(x.value), x.error)
    if name == "copysign":
        sign = tiles[1]
        is_unsure = np.isnan(sign.value) | ((sign.error > 0) & ~(np.abs(sign.value) > sign.error))
        return Tile(np.copysign(x.value, sign.value), np.where(is_unsure, np.inf, x.error))
    if name == "remf":
        result = floats.stray(mode, format, np.fmod(x.value, tiles[1].value), x.error, tiles)
        is_known = np.logical_and(*(floats.is_known(floats.flushable(t, format)) for t in tiles))
        return Tile(result.value, np.where(is_known, result.error + x.error, np.inf))
    if op.attributes.get("_sum"):
        return floats.summed(mode, format, floats.stacked(tiles), lambda a: a.sum(0), 2)
    if name.startswith("precise_") or op.attributes.get("_whole"):
        return floats.ieee(name.removeprefix("precise_"), "strict", format, tiles)
    return floats.arithmetic(name, mode, format, tiles, promise)


def evaluate(op: Op, tiles: list[Tile], mode: str, promise: Promise) -> Tile:
    name = op.kind
    if name in FAST or name in SLOW:
        return integer(name, op, tiles)
    if name in ("cmpi", "cmpf"):
        return (compare_integers if name == "cmpi" else compare_floats)(op, *tiles)
    if name == "select":
        return select(*tiles)
    if name in ("sitofp", "uitofp", "fptosi", "fptoui", "bitcast", "extf", "truncf", "fp_to_fp"):
        return cast(name, op, tiles[0])
    if name in ("isnan", "isinf"):
        return known_unless(getattr(np, name)(tiles[0].value).astype(np.int64), is_unknown(tiles))
    if name == "clampf":
        kind = "imumf" if op.attributes["propagateNan"] else "numf"
        raised = floats.extreme(EXTREMES["max" + kind], tiles[0], tiles[1])
        return floats.extreme(EXTREMES["min" + kind], raised, tiles[2])
    return real(name, op, tiles, mode, promise)
