# The rounding functions and the exact division and root give IEEE's bits. The other functions are
# exact where programs count on it, and never leave their range.
# RUN: %python %s %build
import math
import sys

import numpy as np
from guest import Guest, assert_same
from sweep import binary_operands, both_signs, floats, unary_operands

random = np.random.default_rng(2)
(anything,) = unary_operands(1 << 18, random)
ROUNDINGS = {
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "roundeven": np.rint,
    "round": lambda x: np.trunc(x + np.copysign(0.5, x, dtype=float)),
}
for arch in 66, 73:
    with Guest(sys.argv[1], arch, [f"trihex_{name}" for name in ROUNDINGS], vector=True) as guest:
        ties = both_signs(np.concatenate([np.arange(64), 2**23 - np.arange(1, 64)]) + 0.5)
        x = np.concatenate([anything, ties])
        for name, reference in ROUNDINGS.items():
            assert_same(name, guest.call(f"trihex_{name}", x), reference(x), x)

exponents = np.arange(-126, 127, dtype=np.float32)
powers = np.exp2(exponents)
POINTS = {
    "reciprocal": (powers, 1 / powers),
    "sqrt": (powers[::2], np.sqrt(powers[::2])),
    "rsqrt": (powers[::2], 1 / np.sqrt(powers[::2])),
    "exp": ([0, -0.0, -89, -1e30, -np.inf], [1, 1, 0, 0, 0]),
    "exp2": (exponents, powers),
    "expm1": ([0, -20, -np.inf], [0, -1, -1]),
    "log": ([1], [0]),
    "log2": (powers, exponents),
    "log1p": ([0, 1e-30], [0, 1e-30]),
    "tanh": ([0, -0.0, 10, -1e30, -np.inf], [0, -0.0, 1, -1, -1]),
    "erf": ([0, -0.0, 4, -1e30, -np.inf], [0, -0.0, 1, -1, -1]),
    "sigmoid": ([20, 1e30, -90, -1e30, -np.inf], [1, 1, 0, 0, 0]),
    "one_plus_erf": ([4, -1e30, -np.inf], [2, 0, 0]),
    "quick_sigmoid": ([20, 1e30, -90, -1e30, -np.inf], [1, 1, 0, 0, 0]),
    "sin": ([0, -0.0], [0, -0.0]),
    "cos": ([0], [1]),
}
RANGES = {
    "exp": (0, np.inf),
    "sigmoid": (0, 1),
    "quick_sigmoid": (0, 1),
    "one_plus_erf": (0, 2),
    "tanh": (-1, 1),
    "erf": (-1, 1),
    "sin": (-1, 1),
    "cos": (-1, 1),
}
FORMS = "", "_finite", "_fast"
symbols = [f"trihex_{name}{form}_x2" for name in [*POINTS, "pow"] for form in FORMS]
symbols += ["trihex_sqrt_exact_x2", "trihex_divide_exact_x2"]

for arch in 68, 73, 79:
    with Guest(sys.argv[1], arch, symbols, vector=True) as guest:
        x = np.concatenate([anything, floats(np.arange(0x3F800000, 0x40800000, 61))])
        assert_same("sqrt", guest.call("trihex_sqrt_exact_x2", x), np.sqrt(x), x)
        x, y = binary_operands("divide", 1 << 19, random)
        assert_same("divide", guest.call("trihex_divide_exact_x2", x, y), x / y, x, y)
        # Subnormal quotients are the only ones that can be ties.
        x, y = (
            floats(random.integers(0, 1 << 24, 4096)),
            floats(random.integers(254, 270, 4096) << 22),
        )
        assert_same("divide", guest.call("trihex_divide_exact_x2", x, y), x / y, x, y)

        finite = anything[np.abs(anything) < 2.0**96]
        for form in FORMS:
            for name, (x, wanted) in POINTS.items():
                x = np.array(x, np.float32)
                got = guest.call(f"trihex_{name}{form}_x2", x)
                assert_same(name + form, got, np.array(wanted), x)
            for name, (least, most) in RANGES.items():
                got = guest.call(f"trihex_{name}{form}_x2", finite)
                assert least <= got.min() and got.max() <= most, name + form
            got = guest.call(f"trihex_pow{form}_x2", np.full_like(exponents, -2), exponents)
            assert_same("pow" + form, got, (-2.0) ** exponents, exponents)

        x = random.uniform(-5, 5, 1 << 18).astype(np.float32)
        wanted = np.vectorize(math.erfc)(-x.astype(float))
        errors = np.abs(guest.call("trihex_one_plus_erf_x2", x) - wanted) - (wanted > 1) * 2.0**-24
        assert errors.max() <= 4 * 2.0**-24, errors.max() * 2**24
        if arch < 79:  # later cores do not use it
            assert (guest.call("trihex_one_plus_erf_x2", np.float32([0, -0.0])) == 1).all()
        wanted = 1 / (1 + np.exp(-x.astype(float)))
        errors = np.abs(guest.call("trihex_quick_sigmoid_x2", x) - wanted)
        assert (errors <= 6.7 * np.spacing(wanted.astype(np.float32))).all()

        # What qfloat arithmetic makes of -inf.
        x = floats([0xFF800001, 0xFFB8AA3B, 0xFFFFFFFF])
        for name in "exp", "exp2", "sigmoid", "quick_sigmoid", "one_plus_erf":
            for form in "_finite", "_fast":
                assert_same(name + form, guest.call(f"trihex_{name}{form}_x2", x), np.zeros(3), x)
