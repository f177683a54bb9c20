"""Fits the series of soft.h and prints series.h. `make math-tables` runs it.

Each is the interpolant at Chebyshev nodes of the least degree that meets its relative error.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import mpmath as mp  # type: ignore

mp.mp.dps = 40
Function = Callable[[mp.mpf], mp.mpf]


@dataclass(frozen=True)
class Series:
    name: str
    meaning: str
    function: Function
    low: float
    high: float
    bits: float = 27


def odd(function: Function) -> Function:
    """function(x) / x, by the square of x."""
    return lambda square: mp.re(function(mp.sqrt(square)) / mp.sqrt(square))


def erfcx_ratio(t: mp.mpf) -> mp.mpf:
    x = 2 / t - 2
    return mp.erfc(x) * mp.exp(x * x) / t


def erfinv_ratio(s: mp.mpf) -> mp.mpf:
    x = mp.sqrt(1 - mp.exp(2 - s * s))
    return mp.erfinv(x) / x


def stirling_rest(t: mp.mpf) -> mp.mpf:
    return mp.loggamma(1 / t) - (1 / t - 0.5) * (mp.log(1 / t) - 1)


SERIES = [
    Series("reciprocal", "1 / x", lambda x: 1 / x, 0.5, 1, bits=8),
    Series("rsqrt", "1 / sqrt(x)", lambda x: 1 / mp.sqrt(x), 0.25, 1, bits=8),
    Series("cbrt", "The cube root", mp.cbrt, 1, 2),
    Series("log", "log(1 + x) / x", lambda x: mp.log1p(x) / x, -0.25, 0.5),
    Series("expm1", "expm1(x) / x", lambda x: mp.expm1(x) / x, -0.348, 0.348, bits=25),
    Series("cosh", "cosh(x), by x^2", lambda square: mp.cosh(mp.sqrt(square)), 0, 0.121),
    Series("sinh", "sinh(x) / x, by x^2", odd(mp.sinh), 0, 0.121),
    Series("asinh", "asinh(x) / x, by x^2", odd(mp.asinh), 0, 0.25),
    Series("tan", "tan(x) / x, by x^2", odd(mp.tan), 0, 0.617, bits=26),
    Series("atan", "atan(x) / x, by x^2", odd(mp.atan), 0, 1),
    Series("asin", "asin(x) / x, by x^2", odd(mp.asin), 0, 0.25),
    Series("sinc", "sin(pi x) / (pi x), by x^2", odd(lambda x: mp.sinpi(x) / mp.pi), 0, 0.25),
    Series("erfcx", "erfcx(x) / t, by t = 2 / (2 + x)", erfcx_ratio, 0, 1, bits=25),
    Series("erfinv", "erfinv(x) / x, by sqrt(2 - log(1 - x^2))", erfinv_ratio, 2**0.5, 4.25, 25),
    Series("stirling", "lgamma(x) - (x - 1/2) (log(x) - 1), by 1 / x", stirling_rest, 0, 1 / 3),
    Series(
        "lgamma", "lgamma(1 + x) / (x^2 - x)", lambda x: mp.loggamma(1 + x) / (x * x - x), 0, 2, 26
    ),
]


def fit(series: Series, center: mp.mpf, zoom: int) -> list[mp.mpf]:
    """The terms in powers of (x - center) * 2^zoom, the highest first."""
    ends = [(end - center) * 2**zoom for end in (series.low, series.high)]
    samples = [ends[0] + (ends[1] - ends[0]) * (i + 0.37) / 200 for i in range(200)]

    def function(v: mp.mpf) -> mp.mpf:
        return series.function(center + mp.ldexp(v, -zoom) + mp.mpf(10) ** -20)

    wanted = [function(v) for v in samples]
    for count in range(2, 25):
        terms: list[mp.mpf] = mp.chebyfit(function, ends, count)
        errors = (abs(mp.polyval(terms, v) / y - 1) for v, y in zip(samples, wanted, strict=True))
        if max(errors) < 2**-series.bits:
            return terms
    raise ValueError(f"{series.name} does not converge")


def series_text(series: Series) -> Iterator[str]:
    reach = (series.high - series.low) / 2
    zoom = min(int(mp.floor(-mp.log(reach * 1.01, 2))), 1)
    center = round((series.low + reach) * 2 ** (31 + zoom))
    terms = fit(series, mp.ldexp(center, -31 - zoom), zoom)
    edge = reach * 2**zoom
    largest = max(
        abs(mp.polyval(terms[:count], edge * step / 8))
        for count in range(1, len(terms) + 1)
        for step in range(-8, 9)
    )
    bits = 31 - int(mp.ceil(mp.log(largest * 1.01, 2)))
    words = [f"{int(mp.nint(term * 2**bits))}," for term in reversed(terms)]
    yield f"/* {series.meaning}, from {series.low:.3g} to {series.high:.3g}. */"
    yield f"static const struct series {series.name}_series = {{"
    yield (
        f"    .input_bits = {31 + zoom}, .center = 0x{center % 2**32:08x},"
        f" .output_bits = {bits}, .degree = {len(terms) - 1}, .terms = {{"
    )
    for i in range(0, len(words), 7):
        yield "    " + " ".join(words[i : i + 7])
    yield "}};\n"


HEAD = """/* Written by fit_series.py. */
#ifndef TRIHEX_MATH_SERIES_H
#define TRIHEX_MATH_SERIES_H

#include <stdint.h>

/* A polynomial in v = x * 2^input_bits - center, which is read modulo 2^32 as Q31. */
struct series {
    int input_bits;
    uint32_t center;
    int output_bits, degree;
    int32_t terms[24];
};

// clang-format off"""


def main() -> None:
    print(HEAD)
    for series in SERIES:
        print("\n".join(series_text(series)))
    print("// clang-format on\n\n#endif")


if __name__ == "__main__":
    main()
