# The builtins that LLVM calls agree with the host's arithmetic, bit for bit.
# RUN: %python %s %build
import sys
from fractions import Fraction

import numpy as np
from guest import Guest, assert_same
from sweep import floats, unary_operands

random = np.random.default_rng(3)
COUNT = 1 << 15


def integers(bits):
    """Of every length and both signs, as unsigned."""
    dtype = np.dtype(f"u{bits // 8}")
    x = random.integers(0, 1 << bits, 4096, dtype) >> random.integers(0, bits, 4096, dtype)
    edges = np.array([0, 1, (1 << bits) - 1, 1 << bits - 1], dtype)
    return np.concatenate([x, -x, random.choice(edges, 4096)])


def doubles(count=COUNT):
    """Any bits; few bits, which make ties; long runs of ones; subnormals; and the special values."""
    bits = random.integers(0, 1 << 64, count, np.uint64)
    few = np.ldexp(random.integers(-(1 << 28), 1 << 28, count), random.integers(-570, 500, count))
    ones = (bits | np.uint64((1 << 52) - 256)).view(float)
    subnormal = (bits >> random.integers(11, 64, count, np.uint64)).view(float)
    special = random.choice([0, -0.0, np.inf, -np.inf, np.nan, 1, 2, np.finfo(float).max], count)
    kinds = [bits.view(float), few, ones, subnormal, special, random.normal(size=count)]
    return np.choose(random.integers(0, len(kinds), count), kinds)


def divided(x, y):
    quotient = 0 if y == 0 else abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)
    return quotient, x - quotient * y


def fused(x, y, z):
    if not np.isfinite([x, y]).all():
        return x * y + z
    if not np.isfinite(z):
        return z
    exact = Fraction(x) * Fraction(y) + Fraction(z)
    if abs(exact) >= 2**1024 - 2**970:
        return np.inf if exact > 0 else -np.inf
    return float(exact) if exact else x * y + z


DIVISIONS = [(sign, mode) for sign in ("", "u") for mode in ("si", "di")]
symbols = [f"__hexagon_{sign}{op}{mode}3" for sign, mode in DIVISIONS for op in ("div", "mod")]
symbols += ["__hexagon_muldf3", "__hexagon_divdf3", "__hexagon_sqrtf", "fma", "fmaf"]
symbols += ["__extendhfsf2", "__truncsfhf2", "__truncdfhf2"]

for arch in 66, 68:
    with Guest(sys.argv[1], arch, symbols) as guest:
        for sign, mode in DIVISIONS:
            bits = 32 if mode == "si" else 64
            x, y = (
                random.permutation(integers(bits)).view(f"{sign or 'i'}{bits // 8}") for _ in "xy"
            )
            # Small divisors have a path of their own, which is least exact at its largest dividends.
            tops, small = np.meshgrid(np.arange(2**25 - 70, 2**25 + 70), np.arange(66))
            x, y = np.append(x, tops.astype(x.dtype)), np.append(y, small.astype(y.dtype))
            results = list(map(divided, x.tolist(), y.tolist()))
            for i, op in enumerate(("div", "mod")):
                name = f"__hexagon_{sign}{op}{mode}3"
                wanted = np.array([both[i] % (1 << bits) for both in results], f"u{bits // 8}")
                assert_same(name, guest.call(name, x, y), wanted, x, y)

        x, y = doubles(), doubles()
        assert_same("multiply", guest.call("__hexagon_muldf3", x, y), x * y, x, y)
        for top in x, x * y:
            assert_same("divide", guest.call("__hexagon_divdf3", top, y), top / y, top, y)

        x, y = doubles(4096), doubles(4096)
        for z in (
            doubles(4096),
            -x * y,
            x * y * np.ldexp(random.choice([-1, 1], 4096), random.integers(-110, 56, 4096)),
        ):
            assert_same(
                "fma", guest.call("fma", x, y, z), np.array(list(map(fused, x, y, z))), x, y, z
            )
        # Rounding to f64 first would make this a tie, and round it down.
        x, y, z = (np.array([value], np.float32) for value in (1 + 2**-12, 1 + 2**-12, 2**-80))
        assert_same("fmaf", guest.call("fmaf", x, y, z), np.array([1 + 2**-11 + 2**-23]), x, y, z)

        (x,) = unary_operands(COUNT, random)
        # Roots that lie nearest to a tie.
        hard = ((random.integers(1 << 23, 1 << 24, COUNT) + 0.5) ** 2).astype(np.float32)
        for operand in x, hard:
            assert_same("sqrt", guest.call("__hexagon_sqrtf", operand), np.sqrt(operand), operand)

        bits = np.arange(1 << 16, dtype=np.uint32)
        halves = bits.astype(np.uint16).view(np.float16)
        assert_same("extend", floats(guest.call("__extendhfsf2", bits)), halves, halves)
        ties = (halves[:-1].astype(float) + halves[1:]) / 2
        for name, operand in (
            ("__truncsfhf2", np.concatenate([x, ties], dtype=np.float32)),
            ("__truncdfhf2", np.concatenate([doubles(), ties, np.nextafter(ties, np.inf)])),
        ):
            got = guest.call(name, operand).view(np.float16)[:: operand.itemsize // 2].copy()
            assert_same(name, got, operand, operand)
