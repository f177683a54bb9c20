"""What elementwise ops and library functions compute, one element at a time."""

import ctypes
import ctypes.util
import math
import operator
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from formats import FLOATS, each, nearest, width

LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
NORMAL = statistics.NormalDist()
SPECIALS = [math.inf, -math.inf, math.nan, 0.0, 0.5, 1.5, 2.5, -0.5, -2.5, 2.0**-20]


@dataclass
class Meaning:
    """An operand is a range of the entry's type, None for any value, or (type, low, high)."""

    function: Callable
    operands: list
    result: str = ""  # if it is not the entry's type
    ulps: int = 0
    is_unsigned: bool = False
    takes_width: bool = False
    has_specials: bool = False


def libm(name):
    function = getattr(LIBM, name)
    function.restype = ctypes.c_double
    return lambda *xs: function(*(x if isinstance(x, int) else ctypes.c_double(x) for x in xs))


def approximate(function, *operands, ulps=16):
    return Meaning(libm(function) if isinstance(function, str) else function, operands, ulps=ulps)


def special(function, count=1, result=""):
    """Exact, also for infinity and NaN."""
    function = libm(function) if isinstance(function, str) else function
    return Meaning(function, [None] * count, result, has_specials=True)


def signed(function, *operands, **options):
    return Meaning(function, operands, **options)


def unsigned(function, *operands, **options):
    return Meaning(function, operands, is_unsigned=True, **options)


def quotient(x, y):
    return math.trunc(Fraction(x, y))


def bessel_i(order):
    terms = [(2 * k + order, math.factorial(k) * math.factorial(k + order)) for k in range(40)]
    return lambda x: math.fsum((x / 2) ** power / divisor for power, divisor in terms)


def keeping_nan(function):
    return lambda *xs: math.nan if any(map(math.isnan, xs)) else function(*xs)


def low_24(x):
    return (x + 2**23) % 2**24 - 2**23


def permute_bytes(x, y, picks):
    return sum(((y << 32 | x) >> 8 * (picks >> 4 * i & 7) & 255) << 8 * i for i in range(4))


ANY, POSITIVE, UNIT, SMALL = None, (0.125, 8), (-0.95, 0.95), (0.125, 1.25)
DIVISOR, SHIFT = "divisor", "shift"
FLOAT = {
    "add": approximate(operator.add, POSITIVE, POSITIVE, ulps=2),
    "sub": approximate(operator.sub, POSITIVE, (-8, -1), ulps=2),
    "mul": approximate(operator.mul, ANY, ANY, ulps=2),
    "div": approximate(operator.truediv, ANY, POSITIVE),
    "precise_div": signed(operator.truediv, ANY, POSITIVE),
    "precise_sqrt": signed(math.sqrt, POSITIVE),
    "rcp": signed(lambda x: 1 / x, POSITIVE),
    "fma": approximate("fma", POSITIVE, POSITIVE, POSITIVE),
    "neg": special(operator.neg),
    "fabs": special(abs),
    "copysign": signed(math.copysign, ANY, ANY),
    "maximum": special(keeping_nan(max), 2),
    "minimum": special(keeping_nan(min), 2),
    "clamp": signed(lambda x, low, high: min(max(x, low), high), ANY, (-4, 0), (0, 4)),
    "saturate": signed(lambda x: min(max(x, 0), 1), (-1, 2)),
    "isnan": special(math.isnan, result="i32"),
    "isinf": special(math.isinf, result="i32"),
    "isfinite": special(math.isfinite, result="i32"),
    "signbit": signed(lambda x: x < 0, ANY, result="i32"),
    "ilogb": signed(lambda x: math.frexp(x)[1] - 1, POSITIVE, result="i32"),
    "llrint": signed(round, ANY, result="i64"),
    "llround": signed(libm("round"), ANY, result="i64"),
    "rsqrt": approximate(lambda x: x**-0.5, POSITIVE),
    "rcbrt": approximate(lambda x: x ** (-1 / 3), POSITIVE),
    "pow": approximate("pow", POSITIVE, (-2, 2), ulps=32),
    "powi": approximate(operator.pow, (-3, -0.5), ("i32", -4, 4), ulps=32),
    "ldexp": signed(math.ldexp, ANY, ("i32", -9, 9)),
    "atan2": approximate("atan2", ANY, ANY),
    "acosh": approximate("acosh", (1.5, 8)),
    "sinpi": approximate(lambda x: math.sin(math.pi * x), (0.05, 0.8)),
    "cospi": approximate(lambda x: math.cos(math.pi * x), (0.65, 1.35)),
    "erfc": approximate("erfc", (-2, 2)),
    "erfcx": approximate(lambda x: math.exp(x * x) * math.erfc(x), (-1, 2)),
    "erfinv": approximate(lambda x: NORMAL.inv_cdf((x + 1) / 2) / 2**0.5, (0.25, 0.9)),
    "erfcinv": approximate(lambda x: -NORMAL.inv_cdf(x / 2) / 2**0.5, (0.01, 0.75)),
    "normcdf": approximate(lambda x: math.erfc(-x / 2**0.5) / 2, (-2, 3)),
    "normcdfinv": approximate(NORMAL.inv_cdf, (0.01, 0.4)),
    "lgamma": approximate("lgamma", (3, 30)),
    "tgamma": approximate("tgamma", (0.5, 4)),
    "jn": approximate("jn", ("i32", 2, 4), (1, 4)),
    "yn": approximate("yn", ("i32", 2, 4), (1, 2)),
    "y0": approximate("y0", (1.5, 3)),
    "i0": approximate(bessel_i(0), ANY),
    "i1": approximate(bessel_i(1), ANY),
}
FLOAT |= {x: special(x) for x in "floor ceil trunc round rint nearbyint".split()}
FLOAT |= {x: special(x, 2) for x in ["fmin", "fmax"]}
FLOAT |= {x: signed(libm(x), ANY, POSITIVE) for x in "fmod remainder fdim".split()}
FLOAT |= {x: approximate(x, POSITIVE) for x in "sqrt log log2 log10 log1p logb".split()}
FLOAT |= {x: approximate(x, ANY) for x in "cbrt exp exp2 exp10 expm1 erf atan asinh".split()}
FLOAT |= {x: approximate(x, ANY) for x in "sinh cosh tanh".split()}
FLOAT |= {x: approximate(x, SMALL) for x in "sin cos tan j0 j1 y1".split()}
FLOAT |= {x: approximate(x, UNIT) for x in "asin acos atanh".split()}
for name, count in [("hypot", 2), ("norm3d", 3), ("norm4d", 4)]:
    FLOAT[name] = approximate(math.hypot, *[ANY] * count)
    FLOAT["r" + name] = approximate(lambda *xs: 1 / math.hypot(*xs), *[ANY] * count)

INTEGER = {
    "addi": signed(operator.add, ANY, ANY),
    "subi": signed(operator.sub, ANY, ANY),
    "muli": signed(operator.mul, ANY, ANY),
    "andi": signed(operator.and_, ANY, ANY),
    "ori": signed(operator.or_, ANY, ANY),
    "xori": signed(operator.xor, ANY, ANY),
    "minsi": signed(min, ANY, ANY),
    "maxsi": signed(max, ANY, ANY),
    "minui": unsigned(min, ANY, ANY),
    "maxui": unsigned(max, ANY, ANY),
    "divsi": signed(quotient, ANY, DIVISOR),
    "remsi": signed(lambda x, y: x - y * quotient(x, y), ANY, DIVISOR),
    "divui": unsigned(operator.floordiv, ANY, DIVISOR),
    "remui": unsigned(operator.mod, ANY, DIVISOR),
    "floordivsi": signed(operator.floordiv, ANY, DIVISOR),
    "ceildivsi": signed(lambda x, y: -(-x // y), ANY, DIVISOR),
    "ceildivui": unsigned(lambda x, y: -(-x // y), ANY, DIVISOR),
    "shli": signed(operator.lshift, ANY, SHIFT),
    "shrsi": signed(operator.rshift, ANY, SHIFT),
    "shrui": unsigned(operator.rshift, ANY, SHIFT),
    "absi": signed(abs, ANY),
    "ipowi": signed(operator.pow, (-9, 9), (0, 40)),
    "ctlz": unsigned(lambda x, bits: bits - x.bit_length(), ANY, takes_width=True),
    "cttz": unsigned(
        lambda x, bits: ((x & -x or 1 << bits) - 1).bit_length(), ANY, takes_width=True
    ),
    "ctpop": unsigned(int.bit_count, ANY),
    "ffs": unsigned(lambda x: (x & -x).bit_length(), ANY),
    "brev": unsigned(lambda x, bits: int(f"{x:0{bits}b}"[::-1], 2), ANY, takes_width=True),
    "mulhi": signed(lambda x, y, bits: x * y >> bits, ANY, ANY, takes_width=True),
    "mulhiui": unsigned(lambda x, y, bits: x * y >> bits, ANY, ANY, takes_width=True),
    "mul24": signed(lambda x, y: low_24(x) * low_24(y), ANY, ANY),
    "umul24": signed(lambda x, y: x % 2**24 * (y % 2**24), ANY, ANY),
    "byte_perm": unsigned(permute_bytes, ANY, ANY, ANY),
}
for prefix, kind in [("", signed), ("u", unsigned)]:
    INTEGER[prefix + "hadd"] = kind(lambda x, y: x + y >> 1, ANY, ANY)
    INTEGER[prefix + "rhadd"] = kind(lambda x, y: x + y + 1 >> 1, ANY, ANY)
    INTEGER[prefix + "sad"] = kind(lambda x, y, z: abs(x - y) + z, ANY, ANY, ANY)

SYNONYMS = {
    "add": "addf fadd_rn dadd_rn",
    "sub": "subf fsub_rn dsub_rn",
    "mul": "mulf fmul_rn dmul_rn",
    "div": "divf approx_divf fdivide",
    "precise_div": "precise_divf fdiv_rn ddiv_rn",
    "precise_sqrt": "fsqrt_rn dsqrt_rn",
    "rcp": "frcp_rn drcp_rn rcp64h",
    "fma": "fma_rn fmaf_rn",
    "pow": "powf",
    "powi": "fpowi pown",
    "rsqrt": "frsqrt_rn",
    "neg": "negf",
    "fabs": "absf",
    "fmod": "remf",
    "maximum": "maximumf",
    "minimum": "minimumf",
    "fmax": "maxnumf",
    "fmin": "minnumf",
    "clamp": "clampf",
    "rint": "roundeven",
    "isfinite": "finite",
    "ldexp": "scalbn",
    "i0": "cyl_bessel_i0",
    "i1": "cyl_bessel_i1",
    "absi": "abs iabs llabs",
    "minsi": "min llmin",
    "maxsi": "max llmax",
    "minui": "umin ullmin",
    "maxui": "umax ullmax",
    "mulhi": "mul64hi",
    "mulhiui": "umulhi umul64hi",
    "ctlz": "clz",
    "ctpop": "popc popcount",
}
MEANINGS = FLOAT | INTEGER
MEANINGS |= {x: MEANINGS[name] for name, others in SYNONYMS.items() for x in others.split()}


def operand(probe, type, domain, has_specials):
    if domain == DIVISOR:
        return probe.load(type, each(lambda x: 3 if x in (0, -1) else x, probe.draw(type, (64,))))
    domain = (0, width(type) - 1) if domain == SHIFT else domain or (None, None)
    type, low, high = domain if len(domain) == 3 else (type, *domain)
    data = probe.draw(type, (64,), low, high)
    if has_specials:
        data[:40] = [nearest(x, type) for x in probe.random.sample(SPECIALS * 4, 40)]
    return probe.load(type, data)


def apply(probe, meaning, type, spell, result=""):
    """Checks the op that spell(names, types) writes, with $R for the type of its result."""
    xs = [operand(probe, type, x, meaning.has_specials) for x in meaning.operands]
    arrays = [x.data % 2 ** width(type) if meaning.is_unsigned else x.data for x in xs]
    expected = each(meaning.function, *arrays, *[width(type)] * meaning.takes_width)
    result = result or meaning.result or type
    rtol = atol = 0
    if meaning.ulps:  # 16-bit floats are computed in f32, and only rounded
        rtol = (meaning.ulps if width(type) > 16 else 2) * 2.0 ** -FLOATS[type][1]
        atol = 2.0 ** (1 - FLOATS[type][2])
    text = spell(", ".join(x.name for x in xs), ", ".join(x.type for x in xs))
    probe.result(text, result, expected, rtol, atol)
