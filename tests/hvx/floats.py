# Float arithmetic, order and casts, on special values too, with and without qfloat.
# RUN: %python %s %t
import operator

import numpy as np
from probes import (
    INTEGERS,
    Probe,
    any_bits,
    check,
    floats,
    integers,
    mixed,
    normals,
    rng,
    same,
    unsigned,
    within,
)

ARITHMETIC = {"addf": operator.add, "subf": operator.sub, "mulf": operator.mul}


def one_ulp(*magnitudes):
    return within(np.spacing(np.minimum(np.max(np.abs(magnitudes), 0), np.float32(3e38))))


def but_for_subnormal_factors(a, b):
    """From v79 on, default mode lets such a factor be off by half its last bit."""
    low, high = np.minimum(abs(a), abs(b)), np.maximum(abs(a), abs(b)).astype("f8")
    slack = np.where((low > 0) & (low < 2.0**-126), high * 2.0**-150 + np.spacing(abs(a * b)), 0)
    return lambda got, want: same(got, want) | (abs(got - want) < slack)


def arithmetic(is_extended=False):
    for name, function in ARITHMETIC.items():
        a, b = floats(8192), floats(8192)
        b[:1024] = (unsigned(a[:1024]) ^ unsigned(integers("i32"))).view("f4")
        yield Probe(
            f"%r = arith.{name} %a, %b {{exact}} : <f32>",
            [("f32", a), ("f32", b)],
            "f32",
            function(a, b),
            agrees=but_for_subnormal_factors(a, b) if is_extended and name == "mulf" else same,
        )
        a, b = (np.where(abs(x) < 2.0**-126, 0 * x, x) for x in (a, b))
        for k in None, 0.375, -3.0:
            y = b if k is None else np.full_like(b, k)
            want = function(a, y)
            text = f"%k = arith.constant dense<{k or 0.0}> : <f32>\n%r = arith.{name} %a, {'%k' if k else '%b'} : <f32>"
            agrees = one_ulp(want) if name == "mulf" else one_ulp(a, y, want)
            yield Probe(text, [("f32", a), ("f32", b)], "f32", want, agrees=agrees)
    a, b = floats(), floats()
    yield Probe("%r = arith.negf %a : <f32>", [("f32", a)], "f32", -a)
    yield Probe("%r = math.absf %a : <f32>", [("f32", a)], "f32", abs(a))
    yield Probe(
        "%r = math.copysign %a, %b : <f32>", [("f32", a), ("f32", b)], "f32", np.copysign(a, b)
    )
    yield Probe("%r = arith.divf %a, %b {exact} : <f32>", [("f32", a), ("f32", b)], "f32", a / b)
    yield Probe("%r = math.sqrt %a {exact} : <f32>", [("f32", a)], "f32", np.sqrt(a))
    yield Probe("%r = arith.remf %a, %b : <f32>", [("f32", a), ("f32", b)], "f32", np.fmod(a, b))
    for name, function in {
        "floor": np.floor,
        "ceil": np.ceil,
        "trunc": np.trunc,
        "roundeven": np.rint,
    }.items():
        yield Probe(f"%r = math.{name} %a : <f32>", [("f32", a)], "f32", function(a))
    a, b = a.astype("f8"), b.astype("f8")
    yield Probe("%r = arith.addf %a, %b : <f64>", [("f64", a), ("f64", b)], "f64", a + b)


def subnormal_products():
    a, b = floats(8192), floats(8192)
    a[:4096], b[2048:6144] = ((unsigned(x[:4096]) & 0x807FFFFF).view("f4") for x in (a, b))
    yield Probe("%r = arith.mulf %a, %b : <f32>", [("f32", a), ("f32", b)], "f32", a * b)
    for k in 0.7, -1.0, 1e30:
        text = f"%k = arith.constant dense<{k:e}> : <f32>\n%r = arith.mulf %a, %k : <f32>"
        yield Probe(text, [("f32", a)], "f32", a * np.float32(k))


def order():
    a, b, c = floats(), floats(), floats()
    operands = [("f32", a), ("f32", b), ("f32", c)]
    nan = np.isnan(a) | np.isnan(b)
    tests = {
        "eq": a == b,
        "gt": a > b,
        "ge": a >= b,
        "lt": a < b,
        "le": a <= b,
        "ne": (a != b) & ~nan,
    }
    for name, want in tests.items():
        yield Probe(f"%r = arith.cmpf o{name}, %a, %b : <f32>", operands, "i1", want)
        yield Probe(f"%r = arith.cmpf u{name}, %a, %b : <f32>", operands, "i1", want | nan)
    yield Probe("%r = arith.cmpf uno, %a, %b : <f32>", operands, "i1", nan)
    yield Probe("%r = arith.cmpf une, %a, %a : <f32>", operands, "i1", np.isnan(a))
    for k in "0.0", "1.0":
        text = f"%k = arith.constant dense<{k}> : <f32>\n%r = arith.cmpf oeq, %a, %k : <f32>"
        yield Probe(text, operands, "i1", a == float(k))

    def ignoring(function):
        return lambda x, y: np.where(np.isnan(x), y, np.where(np.isnan(y), x, function(x, y)))

    def equal(got, want):
        return same(got, want) | (got == want)

    extremes = {
        "maximumf": np.maximum,
        "minimumf": np.minimum,
        "maxnumf": ignoring(np.maximum),
        "minnumf": ignoring(np.minimum),
    }
    for first, f in extremes.items():
        for second, g in extremes.items():
            text = f"%t = arith.{first} %a, %b : <f32>\n%r = arith.{second} %c, %t : <f32>"
            yield Probe(text, operands, "f32", g(c, f(a, b)), agrees=equal)
        text = f"""%two = arith.constant 2 : i32
            %r = scf.for %j = %0 to %two step %1 iter_args(%best = %a) -> (<f32>) : i32 {{
              %is_first = arith.cmpi eq, %j, %0 : i32
              %next = arith.select %is_first, %b, %c : <f32>
              %better = arith.{first} %best, %next : <f32>
              scf.yield %better : <f32>
            }}"""
        yield Probe(text, operands, "f32", f(f(a, b), c), agrees=equal)


def to_bf16(x):
    bits = unsigned(x)
    return np.where(np.isnan(x), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)


def narrow_floats():
    every = np.arange(65536, dtype="u2")
    halves = every.view("f2")
    yield Probe("%r = arith.extf %a : <f16> to <f32>", [("f16", halves)], "f32", halves)
    yield Probe(
        "%r = arith.extf %a : <bf16> to <f32>",
        [("bf16", every)],
        "f32",
        (every.astype("u4") << 16).view("f4"),
    )
    near_ties = unsigned(halves.astype("f4")) + rng.choice(
        [0, 0xFFF, 0x1000, 0x1000, 0x1001], 65536
    ).astype("u4")
    tiny_ties = (np.arange(1024, dtype="f4") + 0.5) * np.float32(2.0**-24)
    a = np.concatenate([near_ties.view("f4"), tiny_ties, floats()])
    yield Probe("%r = arith.truncf %a : <f32> to <f16>", [("f32", a)], "f16", a)
    a = (
        every.astype("u4") << 16 | rng.choice([0, 1, 0x7FFF, 0x8000, 0x8001], 65536).astype("u4")
    ).view("f4")
    yield Probe("%r = arith.truncf %a : <f32> to <bf16>", [("f32", a)], "bf16", to_bf16(a))
    a, b = any_bits("f16"), any_bits("f16")
    for name, function in ARITHMETIC.items():
        text = f"""%x = arith.extf %a : <f16> to <f32>\n%w = arith.extf %b : <f16> to <f32>
            %t = arith.{name} %x, %w : <f32>\n%r = arith.truncf %t : <f32> to <f16>"""
        want = function(a, b)
        yield Probe(
            text, [("f16", a), ("f16", b)], "f16", want, agrees=within(np.spacing(abs(want)))
        )


def integer_casts():
    for type in INTEGERS:
        a = integers(type)
        yield Probe(f"%r = arith.sitofp %a : <{type}> to <f32>", [(type, a)], "f32", a)
        yield Probe(f"%r = arith.uitofp %a : <{type}> to <f32>", [(type, a)], "f32", unsigned(a))
        x = a.astype("f4") * np.float32(0.99)
        yield Probe(f"%r = arith.fptosi %a : <f32> to <{type}>", [("f32", x)], type, x)
        x = unsigned(a).astype("f4") * np.float32(0.99)
        yield Probe(f"%r = arith.fptoui %a : <f32> to <{type}>", [("f32", x)], type, x.astype("u8"))
    a = integers("i1")
    yield Probe("%r = arith.uitofp %a : <i1> to <f32>", [("i1", a)], "f32", a)


def wholes():
    a = mixed(normals() * 4, np.array([1e9, -1e9, 3e5, -3e5, -1e6, 1e30, -1e30], "f4"), 0.1)
    a[abs(a * 40 - np.rint(a * 40)) < 1e-3] = 0.01
    ties = (rng.integers(-300, 300, 1024) / 2).astype("f4")
    for name, function in {"roundeven": np.rint, "floor": np.floor, "ceil": np.ceil}.items():
        for operand, x in ("%scaled", a * 20), ("%b", ties):
            for low, high, zero in (-128, 127, 0), (0, 255, 3), (-7, 100, -2):
                text = f"""%k = arith.constant dense<20.0> : <f32>\n%zero = arith.constant dense<{zero}.0> : <f32>
                    %low = arith.constant dense<{low}.0> : <f32>\n%high = arith.constant dense<{high}.0> : <f32>
                    %scaled = arith.mulf %a, %k : <f32>\n%t = math.{name} {operand} : <f32>
                    %u = arith.addf %t, %zero {{whole}} : <f32>\n%v = arith.maximumf %u, %low : <f32>
                    %w = arith.minimumf %v, %high : <f32>\n%r = arith.fpto{"s" if low else "u"}i %w : <f32> to <i8>"""
                want = np.clip(function(x) + zero, low, high).astype("i4")
                yield Probe(text, [("f32", a), ("f32", ties)], "i8", want)
    a, b = integers("i8"), integers("i8")
    for last, type, want in (
        ("arith.fptosi %t : <f32> to <i32>", "i32", a.astype("i4") * b),
        ("arith.cmpf oge, %t, %x : <f32>", "i1", a.astype("i4") * b >= a),
    ):
        text = f"""%x = arith.sitofp %a : <i8> to <f32>\n%w = arith.sitofp %b : <i8> to <f32>
            %t = arith.mulf %x, %w {{whole}} : <f32>\n%r = {last}"""
        yield Probe(text, [("i8", a), ("i8", b)], type, want)


for board in "v66", "v68", "v73", "v79":
    check(
        board,
        [*arithmetic(board == "v79"), *order(), *narrow_floats(), *integer_casts(), *wholes()],
        "--board",
        board,
    )
check("v81", list(order()), "--board=v81")
check("v79-fast", list(wholes()), "--math=fast", "--board=v79")
check("v79-on-v81", list(order()), "--board=v79", core="v81")
check("v79-strict", list(subnormal_products()), "--math=strict", "--board=v79")
check("fast", [*order(), *integer_casts(), *wholes()], "--math=fast")
