# The short IEEE sequences are right, bit for bit, wherever their guards stay quiet.
# RUN: %python %s %t
import operator

import numpy as np
from probes import Probe, any_bits, check, mixed, rng, same, unsigned

COUNT = 1 << 16
ARITHMETIC = {"addf": operator.add, "subf": operator.sub, "mulf": operator.mul}


def numbers(least, most):
    """From 2^least to 2^most, with short and long significands; and zeros."""
    bits = unsigned(any_bits("f32", COUNT)) & 0x807FFFFF
    bits &= (0xFFFFFFFF << rng.integers(0, 24, COUNT) * rng.integers(0, 2, COUNT)).astype("u4")
    bits |= (rng.integers(least, most, COUNT) + 127 << 23).astype("u4")
    return mixed(bits.view("f4"), np.array([0, -0.0], "f4"), 0.03)


def near(x):
    """Terms that cancel x or barely reach it."""
    nudged = (unsigned(x) + rng.integers(0, 4, COUNT).astype("u4") * (x != 0)).view("f4")
    smaller = np.ldexp(numbers(0, 1), np.frexp(x)[1] - rng.integers(1, 30, COUNT)) * (x != 0)
    return np.where(rng.random(COUNT) < 0.3, nudged * rng.choice([-1, 1], COUNT), smaller).astype(
        "f4"
    )


def equal(got, want):
    """A subnormal result may be anything from zero up to itself."""
    return same(got, want) | (got == want) | (abs(want) < 2.0**-126) & (abs(got) < 2.0**-126)


def binary(name, a, b, **how):
    text = f"%r = arith.{name} %a, %b {{exact}} : <f32>"
    return Probe(text, [("f32", a), ("f32", b)], "f32", ARITHMETIC[name](a, b), agrees=equal, **how)


def sums(board):
    for name in "addf", "subf":
        a = numbers(-90, 28)
        yield binary(name, a, near(a), speculates=True)
        yield binary(name, numbers(-90, 28), numbers(-90, 28), speculates=True)
        for odd in 2.0**-110, 2.0**40, np.inf, np.nan:
            a = np.ones(512, "f4")
            a[300] = odd
            yield binary(
                name, a, a, fires=board == "v73", speculates=board != "v73" and np.isfinite(odd)
            )


def products():
    a = numbers(-100, 30)
    yield binary("mulf", a, numbers(-100, 30), speculates=True)
    yield binary("mulf", np.full(512, 1e30, "f4"), np.full(512, 1e30, "f4"), fires=True)
    a = numbers(-126, 30)
    for factor in 0.5, -4.0, 20.0, -0.375, 127.0, 255.0, 0.1:
        text = (
            f"%k = arith.constant dense<{factor}> : <f32>\n%r = arith.mulf %a, %k {{exact}} : <f32>"
        )
        yield Probe(
            text, [("f32", a)], "f32", a * np.float32(factor), agrees=equal, speculates=True
        )


def f16_sums():
    every = np.arange(65536, dtype="u2").view("f2")
    a = np.tile(np.where(np.isfinite(every), every, 0), 6)
    b = rng.permutation(a)
    b[:65536] = a[:65536]
    b[65536 : 2 * 65536] = np.roll(a[:65536], 1)
    far = slice(2 * 65536, 5 * 65536)
    fractions = rng.choice(
        [1, 1 + 2.0**-10, 2 - 2.0**-10, -1, -1 - 2.0**-10, 2.0**-10 - 2], 3 * 65536
    )
    b[far] = np.ldexp(fractions, np.frexp(a[far])[1] - rng.integers(11, 15, 3 * 65536))
    for name in "addf", "subf":
        text = f"""%x = arith.extf %a : <f16> to <f32>\n%w = arith.extf %b : <f16> to <f32>
            %t = arith.{name} %x, %w {{exact}} : <f32>\n%r = arith.truncf %t : <f32> to <f16>"""
        want = ARITHMETIC[name](a, b)
        yield Probe(
            text, [("f16", a), ("f16", b)], "f16", want, agrees=operator.eq, speculates=True
        )
    infinite = np.full(512, np.inf, "f2")
    yield Probe(text, [("f16", infinite), ("f16", infinite)], "f16", infinite, fires=True)


def requantizing():
    for factor in 20.0, 0.0625, 13.7:
        ties = (rng.integers(-600, 600, COUNT) / 2 / factor).astype("f4")
        a = (unsigned(ties) + rng.integers(-2, 3, COUNT).astype("u4") * (ties != 0)).view("f4")
        a[:4096] = numbers(-126, 30)[:4096]
        for low, high, zero in (-128, 127, 0), (0, 255, 131):
            text = f"""%k = arith.constant dense<{factor}> : <f32>\n%zero = arith.constant dense<{zero}.0> : <f32>
                %low = arith.constant dense<{low}.0> : <f32>\n%high = arith.constant dense<{high}.0> : <f32>
                %s = arith.mulf %a, %k {{exact}} : <f32>\n%t = math.roundeven %s : <f32>
                %u = arith.addf %t, %zero {{exact}} : <f32>\n%v = arith.maximumf %u, %low : <f32>
                %w = arith.minimumf %v, %high : <f32>\n%r = arith.fpto{"s" if low else "u"}i %w : <f32> to <i8>"""
            want = np.clip(np.rint(a * np.float32(factor)) + zero, low, high).astype("i4")
            for speculates in True, False:
                yield Probe(text, [("f32", a)], "i8", want, speculates=speculates)


for board in "v68", "v73":
    check(board, [*sums(board), *products(), *f16_sums(), *requantizing()], "--board", board)


def unguarded(probe):
    """From v79 on, each of these is right with no guard."""
    probe.fires = probe.speculates = False
    return probe


finite_sums = list(f16_sums())[:-1]
check(
    "v79",
    [unguarded(p) for p in [*sums("v79"), *products(), *finite_sums, *requantizing()]],
    "--board=v79",
)
