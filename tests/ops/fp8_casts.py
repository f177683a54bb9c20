# Casts to fp8 round and saturate as Triton's do: test_conversions.py there has the rule for the
# two OCP types, and its AMD back end the one for infinity in the FNUZ types.
# RUN: %python %s %t
# RUN: %python %s %t --no-hvx
import math

import numpy as np
from formats import FLOATS, encode, nearest
from probe import check

LARGEST = {
    "f8E4M3FN": 448,
    "f8E4M3FNUZ": 240,
    "f8E4M3B11FNUZ": 30,
    "f8E5M2": 57344,
    "f8E5M2FNUZ": 57344,
}
CASTS = {
    "nearest": ('"tt.fp_to_fp"({}) {{rounding = 1 : i32}}', round),
    "toward_zero": ('"tt.fp_to_fp"({}) {{rounding = 0 : i32}}', math.trunc),
    "truncf": ('"arith.truncf"({})', round),
}


def narrowed(x, to, whole):
    if math.isnan(x) or (math.isinf(x) and to.endswith("UZ")):
        return math.nan
    if math.isinf(x) and to == "f8E5M2" and whole is math.trunc:
        return x
    return nearest(math.copysign(min(abs(x), LARGEST[to]), x), to, whole)


def edges(to, source):
    _, fraction_bits, bias = FLOATS[to]
    half_step = 2.0 ** (math.frexp(LARGEST[to])[1] - 2 - fraction_bits)
    least = 2.0 ** (1 - bias - fraction_bits)
    sizes = [LARGEST[to] + n * half_step for n in (-1.25, -1, -0.75, 0, 0.75, 1, 1.25)]
    sizes += [n * least for n in (0, 0.25, 0.5, 0.75, 1.5)] + [65280, 1.0625, math.inf, math.nan]
    return np.array([nearest(sign * x, source) for x in sizes for sign in (1, -1)] * 4, object)


def add(probe, name, source):
    op, whole = CASTS[name]
    for to in LARGEST:
        x = probe.load(source, edges(to, source))
        infinity = probe.let(f"arith.constant dense<{encode(math.inf, source):#x}> : {x.type}")
        for value, data in ((x, x.data), (infinity, [math.inf] * len(x.data))):
            narrow = f"tensor<{len(data)}x{to}>"
            cast = probe.let(f"{op.format(value)} : ({x.type}) -> {narrow}")
            expected = [narrowed(number, to, whole) for number in data]
            probe.result(f"tt.fp_to_fp {cast} : {narrow} -> $R", "f32", expected)


check([(name, source) for name in CASTS for source in ("f16", "bf16", "f32", "f64")], add)
