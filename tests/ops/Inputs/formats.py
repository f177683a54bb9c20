"""Numbers of each type, as Python's floats and signed integers in numpy arrays of objects."""

import math

import numpy as np

# The bits of the exponent and the fraction, and the bias.
FLOATS = {
    "f8E4M3FN": (4, 3, 7),
    "f8E4M3FNUZ": (4, 3, 8),
    "f8E4M3B11FNUZ": (4, 3, 11),
    "f8E5M2": (5, 2, 15),
    "f8E5M2FNUZ": (5, 2, 16),
    "f16": (5, 10, 15),
    "bf16": (8, 7, 127),
    "f32": (8, 23, 127),
    "f64": (11, 52, 1023),
}


def width(type):
    return 1 + sum(FLOATS[type][:2]) if type in FLOATS else int(type[1:])


def each(function, *arrays):
    with np.errstate(all="ignore"):
        return np.frompyfunc(function, len(arrays), 1)(*arrays)


def encode(x, type, whole=round):
    """The bits of the nearest value. A finite `x` must be within the type's range."""
    if type not in FLOATS:
        return int(x) % 2 ** width(type)
    exponent_bits, fraction_bits, bias = FLOATS[type]
    sign = (math.copysign(1, x) < 0) << (exponent_bits + fraction_bits)
    if not math.isfinite(x):
        top = (2**exponent_bits - 1) << fraction_bits
        return top | (1 << fraction_bits - 1 if x != x else sign)
    exponent = max(math.frexp(x)[1] - 1, 1 - bias) if x else 1 - bias
    size = whole(math.ldexp(abs(x), fraction_bits - exponent))
    size += (exponent + bias - 1) << fraction_bits
    return size | sign if size or not type.endswith("UZ") else 0


def decode(bits, type):
    bits %= 2 ** width(type)
    is_negative = bits >> width(type) - 1
    if type not in FLOATS:
        return bits - (is_negative << width(type))
    exponent_bits, fraction_bits, bias = FLOATS[type]
    exponent, fraction = divmod(bits % 2 ** (width(type) - 1), 2**fraction_bits)
    if exponent == 2**exponent_bits - 1 and "FN" not in type:
        size = math.nan if fraction else math.inf
    else:
        fraction += (exponent > 0) << fraction_bits
        size = math.ldexp(fraction, max(exponent, 1) - bias - fraction_bits)
    return -size if is_negative else size


def nearest(x, type, whole=round):
    return decode(encode(x, type, whole), type)


def stored(values, type):
    bits = np.array([encode(x, type) for x in np.ravel(values)], f"u{max(width(type) // 8, 1)}")
    return bits.view({"i1": "?", "f16": "f2", "f32": "f4", "f64": "f8"}.get(type, bits.dtype))
