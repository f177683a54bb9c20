# Every integer op at every width, and the sequences that are narrowed or saturated.
# RUN: %python %s %t
import operator

import numpy as np
from probes import DTYPES, INTEGERS, Probe, check, integers, rng, size, unsigned


def exactly(function, *operands):
    """With Python's integers, then wrapped."""
    results = [function(*map(int, lane)) % 2**64 for lane in zip(*operands)]
    return np.array(results, "u8").astype(operands[0].dtype)


def divide(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def remainder(x, y):
    return x - y * divide(x, y)


ARITHMETIC = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul, "andi": operator.and_,
              "ori": operator.or_, "xori": operator.xor, "minsi": min, "maxsi": max, "minui": min, "maxui": max,
              "divsi": divide, "divui": divide, "remsi": remainder, "remui": remainder,
              "shli": operator.lshift, "shrsi": operator.rshift, "shrui": operator.rshift}  # fmt: skip
TESTS = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}


def arithmetic(type):
    for name, function in ARITHMETIC.items():
        a, b = integers(type), integers(type)
        if name.startswith("sh"):
            b &= 8 * size(type) - 1
        if name[:3] in ("div", "rem"):
            b[(b == 0) | (b == -1)] = 7
        read = unsigned if name.endswith("ui") else lambda x: x
        k = np.full_like(b, rng.choice(b))
        for second, values in (
            ("%k = arith.bitcast %b : <T> to <T>", b),
            (f"%k = arith.constant dense<{k[0]}> : <T>", k),
            ("%s = llvm.load %b_base : !llvm.ptr -> T\n%k = vector.broadcast %s : T to <T>", k),
        ):
            text = f"{second}\n%r = arith.{name} %a, %k : <T>".replace("T", type)
            yield Probe(
                text, [(type, a), (type, values)], type, exactly(function, read(a), read(values))
            )


def bit_counts(type):
    a, bits = integers(type), 8 * size(type)
    counts = {"ctlz": lambda x: bits - x.bit_length(), "ctpop": lambda x: bin(x).count("1"),
              "cttz": lambda x: (x & -x).bit_length() - 1 if x else bits}  # fmt: skip
    for name, function in counts.items():
        yield Probe(
            f"%r = math.{name} %a : <{type}>", [(type, a)], type, exactly(function, unsigned(a))
        )
    yield Probe(f"%r = math.absi %a : <{type}>", [(type, a)], type, abs(a))
    b = integers(type)
    high = exactly(lambda x, y: x * y >> bits, unsigned(a), unsigned(b))
    yield Probe(
        f"%low, %r = arith.mului_extended %a, %b : <{type}>", [(type, a), (type, b)], type, high
    )


def comparisons(type):
    for name, function in TESTS.items():
        for sign in ("",) if name in ("eq", "ne") else "su":
            a, b = integers(type), integers(type)
            x, y = (
                (unsigned(a), unsigned(b))
                if sign == "u"
                else (-a.view("i1"), -b.view("i1"))
                if type == "i1"
                else (a, b)
            )
            other = rng.choice(INTEGERS)
            c = integers(other)
            text = f"""%m = arith.cmpi {sign}{name}, %a, %b : <{type}>
                %k = arith.constant dense<5> : <{other}>
                %r = arith.select %m, %c, %k : <i1>, <{other}>"""
            yield Probe(
                text, [(type, a), (type, b), (other, c)], other, np.where(function(x, y), c, 5)
            )


def resizes(type):
    for to in INTEGERS:
        a = integers(type)
        if type == "i1" or size(to) > size(type):
            yield Probe(
                f"%r = arith.extsi %a : <{type}> to <{to}>",
                [(type, a)],
                to,
                -a.view("i1") if type == "i1" else a,
            )
            yield Probe(f"%r = arith.extui %a : <{type}> to <{to}>", [(type, a)], to, unsigned(a))
        elif size(to) < size(type):
            yield Probe(f"%r = arith.trunci %a : <{type}> to <{to}>", [(type, a)], to, a)


def chain():
    """Random steps on widened operands, then a clamp and a truncation."""
    source, to = rng.choice(["i8", "i16"]), rng.choice(["i8", "i16"])
    wide = rng.choice(["i32", "i32", "i64"])
    a, b = integers(source), integers(source)
    extension = rng.choice(["extsi", "extui"])
    text = f"%v0 = arith.{extension} %a : <{source}> to <{wide}>\n%v1 = arith.extsi %b : <{source}> to <{wide}>\n"
    values = [
        (unsigned(a) if extension == "extui" else a).astype(DTYPES[wide]),
        b.astype(DTYPES[wide]),
    ]

    def step(name, x, constant=None, y=None):
        nonlocal text
        n = len(values)
        if y is None:
            text += f"%k{n} = arith.constant dense<{constant}> : <{wide}>\n"
        text += f"%v{n} = arith.{name} %v{x}, {f'%k{n}' if y is None else f'%v{y}'} : <{wide}>\n"
        values.append(
            exactly(
                ARITHMETIC[name],
                values[x],
                np.full_like(values[x], constant) if y is None else values[y],
            )
        )
        return n

    def constant(name):
        return int(
            rng.integers(0, 17)
            if name.startswith("sh")
            else rng.integers(-(2**16), 2**16) >> rng.integers(16)
        )

    def steps(x, names):
        for name in names:
            x = step(name, x, constant(name)) if rng.random() < 0.6 else x
        return x

    x, y = (
        steps(i, [rng.choice(["addi", "subi"]), rng.choice(["muli", "muli", "shli"])])
        for i in (0, 1)
    )
    x = steps(step(rng.choice(["addi", "addi", "subi", "muli"]), x, y=y), ["addi", "shrsi", "subi"])
    limits = np.iinfo(rng.choice(["i", "u"]) + str(size(to)))
    x = step("maxsi", x, rng.choice([limits.min, limits.min, 3, limits.min - 1]))
    x = step("minsi", x, rng.choice([limits.max, limits.max, 100, limits.max + 1]))
    return Probe(
        f"{text}%r = arith.trunci %v{x} : <{wide}> to <{to}>",
        [(source, a), (source, b)],
        to,
        values[x],
    )


def masks():
    a, b, c = (integers("i1") for _ in range(3))
    operands = [("i1", a), ("i1", b), ("i1", c)]
    for name, want in {
        "andi": a & b,
        "ori": a | b,
        "xori": a ^ b,
        "addi": a ^ b,
        "maxsi": a & b,
        "maxui": a | b,
    }.items():
        yield Probe(f"%r = arith.{name} %a, %b : <i1>", operands, "i1", want)
    yield Probe("%r = arith.select %a, %b, %c : <i1>, <i1>", operands, "i1", np.where(a, b, c))


for type, board in zip(INTEGERS, rng.permutation(["v66", "v68", "v73", "v75"])):
    check(
        type,
        [*arithmetic(type), *bit_counts(type), *comparisons(type), *resizes(type)],
        "--board",
        board,
    )
check("i1", [*masks(), *comparisons("i1"), *resizes("i1")], "--board", "v66")
check("chains", [chain() for _ in range(60)])
