"""Measures the math functions under the simulator against f64, and holds them to docs/numbers.md.

Prints the worst errors as the rows of that page's table.
"""

import argparse
import math
import re
import sys
from contextlib import ExitStack

import numpy as np
from compiled import run_kernel
from guest import ROOT, Guest

MODES = "strict", "default", "fast"
ARCHITECTURES = [68, 73, 79, 81]  # the others run the same code, to the same results
FROM_V79 = "default, from v79"
LEAST_NORMAL = 2.0**-126
OVERFLOW = 2.0**128
WATCHED = 2.0**96
QUICK = 1 << 16

erf, erfc = (np.vectorize(function, otypes=[float]) for function in (math.erf, math.erfc))


def erfcx(x):
    t = 0.5 / x**2
    far = (1 - t + 3 * t**2 - 15 * t**3 + 105 * t**4) / (x * math.sqrt(math.pi))
    return np.where(x > 25, far, erfc(x) * np.exp(x**2))


def erfinv(x):
    """By Newton's method on the logarithm of erfc, from above; or near 0 on erf."""
    result = np.where(np.abs(x) == 1, np.inf, np.nan)
    a = np.abs(x[np.abs(x) < 1])
    y = np.where(a < 0.5, a, np.sqrt(-np.log1p(-a)))
    for _ in range(5):
        rest = erfc(y)
        miss = np.where(a < 0.5, a - erf(y), np.log(rest / (1 - a)) * rest)
        y += miss * np.exp(y**2) * math.sqrt(math.pi) / 2
    result[np.abs(x) < 1] = y
    return np.copysign(result, x)


def lgamma(x):
    return math.inf if x <= 0 and (math.isinf(x) or x.is_integer()) else math.lgamma(x)


REFERENCES = {
    "reciprocal": lambda x: 1 / x,
    "divide": np.divide,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "exp": np.exp,
    "exp2": np.exp2,
    "expm1": np.expm1,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "pow": np.power,
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": erf,
    "sin": np.sin,
    "cos": np.cos,
}
SOFT = {
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "cbrt": np.cbrt,
    "hypot": np.hypot,
    "fmod": np.fmod,
    "erfc": erfc,
    "erfcx": erfcx,
    "erfinv": erfinv,
    "lgamma": np.vectorize(lgamma, otypes=[float]),
}
REFERENCES |= SOFT
BINARY = {"divide", "pow", "atan2", "hypot", "fmod"}
FAST_IS_ABSOLUTE = {"log", "log2", "log10", "tanh", "erf"}
TAKES_MINUS_INFINITY = {"exp", "exp2", "expm1", "sigmoid", "tanh", "erf"}


def floats(bits):
    return np.asarray(bits).astype(np.uint32).view(np.float32)


def both_signs(x):
    return np.concatenate([x, -x]).astype(np.float32)


def special_values():
    edges = [0, LEAST_NORMAL, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 2.0**23, 2.0**24, 2.0**126, 2.0**127]
    edges += [math.inf, 126, 127, 128, 126 * math.log(2), 128 * math.log(2), math.pi / 2, math.pi]
    bits = np.array(edges, np.float32).view(np.int32)[:, None] + np.arange(-2, 3)
    return both_signs(floats(np.append(bits[bits >= 0], [0x7FC00000, 0x7FFFFFFF])))


def unary_operands(count, random):
    """Every f16 and bf16, the special values, and `count` more, half of them from 2^-8 to 2^8."""
    halves = np.arange(1 << 16, dtype=np.uint32)
    middle = np.linspace(119 << 23, 135 << 23, count // 4, endpoint=False).astype(np.int64)
    middle += random.integers(0, (64 << 23) // count, len(middle))
    anywhere = random.integers(0, 1 << 32, count // 2)
    parts = [halves.astype(np.uint16).view(np.float16), floats(halves << 16), special_values()]
    return [
        np.concatenate([*parts, both_signs(floats(middle)), floats(anywhere)], dtype=np.float32)
    ]


def binary_operands(name, count, random):
    """The same values, paired at random and so that results are in range; and all special pairs."""
    (x,) = unary_operands(count // 2, random)
    in_range = x * np.exp2(random.uniform(-8, 8, len(x)))
    if name == "pow":
        power = random.uniform(-1, 1, len(x)) * random.choice([1, 4, 16, 130], len(x))
        in_range = power / np.log2(np.abs(x.astype(float)))
        in_range = np.where(x < 0, np.round(in_range), in_range)
    left, right = np.meshgrid(special_values(), special_values())
    pairs = [(x, random.permutation(x)), (x, in_range), (left.ravel(), right.ravel())]
    if name == "divide":
        # A relative error is the most ULP just under a power of two.
        pairs.append((x * random.uniform(0.99, 1, len(x)), x))
    return [np.concatenate(side, dtype=np.float32) for side in zip(*pairs, strict=True)]


def distance(got, wanted):
    """Infinity counts as 2^128, and a subnormal result may fall towards zero."""
    got, wanted = np.clip(got, -OVERFLOW, OVERFLOW), np.clip(wanted, -OVERFLOW, OVERFLOW)
    has_fallen = (np.abs(wanted) < LEAST_NORMAL) & (np.abs(got) <= np.abs(wanted))
    apart = np.where(has_fallen, 0, np.abs(got - wanted))
    return np.where(np.isnan(apart), np.where(np.isnan(got) & np.isnan(wanted), 0, np.inf), apart)


def errors_against(name, form, operands, got):
    """In ULP, or for the fast form in units of 1e-6."""
    wanted = REFERENCES[name](*operands)
    size = np.fmin(np.maximum(np.abs(wanted), LEAST_NORMAL), OVERFLOW * 0.99)
    if name in ("sin", "cos"):
        size = np.where(np.abs(operands[0]) > 1, np.maximum(size, 2.0**-6), size)
    if name == "lgamma":
        size = np.where(operands[0] < 0, np.maximum(size, 4), size)
    if form == "_fast" and name in FAST_IS_ABSOLUTE:
        size = np.maximum(size, 1)
    ulp = np.exp2(np.floor(np.log2(size)) - 23)
    apart = distance(got, wanted)
    if name == "pow":
        allowed = 2 * np.abs(operands[1] * np.log2(np.abs(operands[0])))
        apart = np.maximum(apart - np.where(allowed < 300, allowed, 0) * ulp, 0)
    errors = apart / (size * 1e-6 if form == "_fast" else ulp)

    if form == "":
        # Zeros and infinities that are not the result of rounding must be just that.
        is_exact = np.logical_or.reduce([np.isinf(x) | (x == 0) for x in operands])
        is_exact &= (wanted == 0) | np.isinf(wanted) | (np.abs(wanted) == 1)
        is_exact |= np.abs(wanted) > OVERFLOW * 1.001
        exact = wanted.astype(np.float32)
        differs = (got != exact) | (np.signbit(got) != np.signbit(exact))
        return np.where(
            is_exact & differs & (name != "divide" or np.abs(wanted) != 1), np.inf, errors
        )
    is_wild = ~(np.abs(wanted) < OVERFLOW)
    if form == "_finite":
        return np.where(is_wild, np.where(np.abs(got) < WATCHED, np.inf, 0), errors)
    falls_short = (name in TAKES_MINUS_INFINITY) & ~((got > OVERFLOW * 0.99) & (got < OVERFLOW))
    return np.where(is_wild, np.where(falls_short, np.inf, 0), errors)


def errors_of(name, form, operands, got, keeps_subnormals=False):
    operands, got = [x.astype(float) for x in operands], got.astype(float)
    errors = errors_against(name, form, operands, got)
    is_tiny = np.logical_or.reduce([np.abs(x) < LEAST_NORMAL for x in operands])
    tiny = [x[is_tiny] for x in operands]
    for flushed in [] if keeps_subnormals else [[0], [1], [0, 1]]:
        as_zero = [
            x * (np.abs(x) >= LEAST_NORMAL) if i in flushed else x for i, x in enumerate(tiny)
        ]
        errors[is_tiny] = np.minimum(
            errors[is_tiny], errors_against(name, form, as_zero, got[is_tiny])
        )
    if name == "divide" and not keeps_subnormals:
        # In x * (1 / y), a subnormal factor need only do as well as zero would.
        x, y = operands
        has_tiny_factor = (np.abs(x) < LEAST_NORMAL) | (np.abs(y) > 1 / LEAST_NORMAL)
        errors[has_tiny_factor & (np.abs(got - x / y) <= np.abs(x / y))] = 0
    if form == "":
        return errors
    limit = WATCHED if form == "_finite" else np.inf
    is_covered = np.logical_and.reduce([np.abs(x) < limit for x in operands])
    return np.where(
        is_covered | ((operands[0] == -np.inf) & (name in TAKES_MINUS_INFINITY)), errors, 0
    )


def documented_bounds():
    page = (ROOT / "docs/numbers.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| ([\d.]+) \| ([\d.]+) \| ([\d.]+) \|", page, re.MULTILINE)
    bounds = {name: dict(zip(MODES, map(float, row), strict=True)) for name, *row in rows}
    for name, bound in re.findall(r"^\| `(\w+)` \| ([\d.]+) \|$", page, re.MULTILINE):
        bounds[name] = {"default": float(bound), "fast": 0}
    for name, row in bounds.items():
        assert row["default"] <= (8 if name == "divide" else 4) and row["fast"] <= 2, name
    for name, bound in re.findall(r"`(\w+)` is within (\d+\.\d)", page):
        bounds[name][FROM_V79] = float(bound)
    return bounds


def drawn(name, count):
    random = np.random.default_rng(1)
    return binary_operands(name, count, random) if name in BINARY else unary_operands(count, random)


def operands_for(name, count):
    """A long sweep holds the quick one, so that its worst errors are bounds for that."""
    sweeps = [drawn(name, size) for size in sorted({QUICK, count})]
    return [np.concatenate(side) for side in zip(*sweeps, strict=True)]


def measure_kernels(options, arch, name, operands):
    """Yields the mode, a label, the operands, the results and their errors."""
    for mode, form in ("strict", ""), ("default", ""), ("fast", "_fast"):
        if name in SOFT and mode != "default":
            continue
        # C leaves signalling NaNs undefined, and multiplying quiets them.
        some = (
            [x[:: options.strict_step] * np.float32(1) for x in operands]
            if mode == "strict"
            else operands
        )
        got = run_kernel(options.build, arch, mode, name, some)
        yield mode, name, some, got, errors_of(name, form, some, got, mode == "strict")


def measure_forms(guest, name, operands):
    """A kernel in default mode switches between two forms, so each is also measured alone."""
    if name in SOFT:
        got = guest.call(f"trihex_{name}_soft", *operands)
        yield "default", name, operands, got, errors_of(name, "", operands, got, True)
        return
    for mode, form in ("default", ""), ("default", "_finite"), ("fast", "_fast"):
        symbol = f"trihex_{name}{form}"
        got = guest.call(f"{symbol}_x2", *operands)
        alone = guest.call(symbol, *[x[::16] for x in operands])
        assert alone.tobytes() == got[::16].tobytes(), f"{symbol} differs from its _x2 form"
        yield mode, symbol, operands, got, errors_of(name, form, operands, got)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build")
    parser.add_argument("functions", nargs="*", default=list(REFERENCES))
    parser.add_argument("--count", type=int, default=QUICK, help="f32 operands for each function")
    parser.add_argument("--strict-step", type=int, default=1, help="thins them for strict mode")
    parser.add_argument(
        "--kernels",
        type=int,
        nargs="*",
        default=ARCHITECTURES,
        help="architectures to run whole kernels on",
    )
    parser.add_argument(
        "--forms", type=int, nargs="*", default=ARCHITECTURES, help="and each form alone"
    )
    options = parser.parse_args()
    bounds = documented_bounds()
    forms = [form + width for form in ("", "_finite", "_fast") for width in ("", "_x2")]
    names = set(options.functions) - {"divide"}
    symbols = [f"trihex_{name}{form}" for name in names - SOFT.keys() for form in forms]
    symbols += [f"trihex_{name}_soft" for name in names & SOFT.keys()]
    passed = True
    with ExitStack() as stack:
        guests = [
            stack.enter_context(Guest(options.build, arch, symbols, vector=True))
            for arch in options.forms
        ]
        for name in options.functions:
            all_operands = operands_for(name, options.count)
            runs = [
                (arch, measure_forms(guest, name, all_operands))
                for arch, guest in zip(options.forms, guests, strict=True)
                if name != "divide"
            ][name in SOFT :]  # a soft function is the same on each
            runs += [(x, measure_kernels(options, x, name, all_operands)) for x in options.kernels]
            worst = dict.fromkeys(
                bounds[name].keys() - {"fast"} if name in SOFT else bounds[name], 0
            )
            results = ((arch, result) for arch, run in runs for result in run)
            for arch, (mode, label, operands, got, errors) in results:
                if mode == "default" and arch >= 79 and FROM_V79 in worst:
                    mode = FROM_V79
                at = np.argmax(errors)
                worst[mode] = max(worst[mode], errors[at])
                if not errors[at] <= bounds[name][mode]:
                    arguments = ", ".join(f"{x[at]:.9g}" for x in operands)
                    print(
                        f"{mode} {label}({arguments}) is {got[at]:.9g}: off by {errors[at]:.2f}",
                        file=sys.stderr,
                    )
                    passed = False
            cells = [str(np.ceil(error * 10) / 10) for error in worst.values()]
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
