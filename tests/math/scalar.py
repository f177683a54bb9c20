# The scalar functions that newlib lacks or gets wrong, against mpmath.
# RUN: %python %s %build
import sys

import mpmath
import numpy as np
from guest import Guest, assert_same
from numpy import inf, nan

mpmath.mp.prec = 100
random = np.random.default_rng(4)
F64_ULPS = 24  # docs/numbers.md


def uniform(low, high):
    return random.uniform(low, high, 60)


def tiny(exponent):
    return np.exp2(uniform(exponent, -1))


def erfcinv(y):
    if y > 1e-3:
        return mpmath.erfinv(1 - y)
    return mpmath.findroot(lambda x: mpmath.log(mpmath.erfc(x) / y), mpmath.sqrt(-mpmath.log(y)))


# The reference, ordinary operands, and special ones with their results.
FUNCTIONS = {
    "trihex_sinpi": (mpmath.sinpi, [uniform(-4, 4), uniform(0, 1e6), tiny(-90)],
                     [(0, 0), (-0.0, -0.0), (1, 0), (-3, -0.0), (1e30, 0), (inf, nan)]),
    "trihex_cospi": (mpmath.cospi, [uniform(-4, 4), uniform(0, 1e6)],
                     [(0, 1), (0.5, 0), (-1.5, 0), (1e30, 1), (-inf, nan)]),
    "trihex_erfcx": (lambda x: mpmath.erfc(x) * mpmath.exp(x * x), [uniform(-26, 40), uniform(-2, 2), 1 / tiny(-20)],
                     [(0, 1), (inf, 0), (-inf, inf), (-30, inf)]),
    "trihex_erfinv": (mpmath.erfinv, [uniform(-1, 1), tiny(-90), 1 - tiny(-23)],
                      [(0, 0), (-0.0, -0.0), (1, inf), (-1, -inf), (1.5, nan), (inf, nan)]),
    "trihex_erfcinv": (erfcinv, [uniform(0, 2), tiny(-120)],
                       [(0, inf), (1, 0), (2, -inf), (-1, nan), (3, nan)]),
    "trihex_normcdf": (mpmath.ncdf, [uniform(-37, 9), uniform(-2, 2)],
                       [(0, 0.5), (inf, 1), (-inf, 0), (-1e30, 0)]),
    "trihex_normcdfinv": (lambda y: -mpmath.sqrt(2) * erfcinv(2 * y), [uniform(0, 1), tiny(-120)],
                          [(0, -inf), (0.5, 0), (1, inf), (2, nan)]),
    "trihex_i0": (lambda x: mpmath.besseli(0, x), [uniform(-30, 30), uniform(0, 713), tiny(-90)],
                  [(0, 1), (inf, inf), (-inf, inf), (715, inf)]),
    "trihex_i1": (lambda x: mpmath.besseli(1, x), [uniform(-30, 30), uniform(0, 713), tiny(-90)],
                  [(0, 0), (-0.0, -0.0), (inf, inf), (-inf, -inf)]),
    "tgamma": (mpmath.gamma, [uniform(-180, 171), uniform(-5, 5), tiny(-90)],
               [(0, inf), (-0.0, -inf), (-1, nan), (-inf, nan), (inf, inf), (172, inf), (11, 3628800), (-200.5, -0.0)]),
    "roundeven": (mpmath.nint, [uniform(-9, 9)], [(0.5, 0), (-0.5, -0.0), (1.5, 2), (2.5, 2), (inf, inf)]),
}  # fmt: skip
WIDTHS = ("", np.float64, F64_ULPS), ("f", np.float32, 1)
symbols = [name + suffix for name in [*FUNCTIONS, "fdim"] for suffix in ("", "f")]

with Guest(sys.argv[1], 66, symbols) as v66, Guest(sys.argv[1], 68, symbols) as v68:
    for suffix, dtype, ulps in WIDTHS:
        for name, (reference, ordinary, special) in FUNCTIONS.items():
            x = np.concatenate(ordinary).astype(dtype)
            wanted = np.array([float(reference(mpmath.mpf(float(value)))) for value in x]).astype(
                dtype
            )
            points, results = np.array([*special, (nan, nan)], dtype).T.copy()
            for guest in v66, v68:
                got = guest.call(name + suffix, x)
                errors = np.where(got == wanted, 0, np.abs((got - wanted) / np.spacing(wanted)))
                assert errors.max() <= ulps, (name + suffix, x[errors.argmax()], errors.max())
                assert_same(name + suffix, guest.call(name + suffix, points), results, points)
        x, y, wanted = np.array(
            [(3, 1, 2), (1, 3, 0), (-inf, 0, 0), (inf, inf, 0), (1, nan, nan)], dtype
        ).T.copy()
        assert_same("fdim", v68.call("fdim" + suffix, x, y), wanted, x, y)
