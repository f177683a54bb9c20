# Each elementwise op of docs/ops.md gives the right answer for each of its types.
# RUN: %python %s %t
import math
import operator

from formats import FLOATS, decode, each, encode, nearest, width
from meanings import MEANINGS, SMALL, apply, operand, signed, special, unsigned
from probe import check, tensor
from table import CLASSES, entries

INTEGERS = CLASSES["bool"] + CLASSES["integers"]


def generic(probe, name, type, meaning, attributes="", result=""):
    def spell(names, types):
        return f'"{name}"({names}) {{{attributes}}} : ({types}) -> $R'

    apply(probe, meaning, type, spell, result)


def compare(probe, name, type):
    x = operand(probe, type, None, type in FLOATS)
    y = probe.load(type, [x.data[i if i % 3 == 0 else -i] for i in range(64)])

    def holds(predicate, a, b):
        if math.isnan(a) or math.isnan(b):
            return predicate[0] == "u"
        if predicate in ("ord", "uno"):
            return predicate == "ord"
        if type not in FLOATS and predicate[0] == "u":
            a, b = encode(a, type), encode(b, type)
        return getattr(operator, predicate[-2:])(a, b)

    orders = ["lt", "le", "gt", "ge"]
    predicates = ["eq", "ne", *(kind + order for kind in "su" for order in orders)]
    if type in FLOATS:
        predicates = ["ord", "uno", *(kind + x for kind in "ou" for x in ["eq", "ne", *orders])]
    for predicate in predicates:
        expected = [holds(predicate, *pair) for pair in zip(x.data, y.data, strict=True)]
        probe.result(f"{name} {predicate}, {x}, {y} : {x.type}", "i1", expected)


def targets(name, type):
    floats = CLASSES["floats"] + CLASSES["fp8"]
    if name.endswith("bitcast"):
        return [x for x in (INTEGERS if type in FLOATS else floats) if width(x) == width(type)][:1]
    if name.endswith("tofp"):
        return CLASSES["floats"]
    if "fpto" in name:
        return CLASSES["integers"]
    if name == "tt.fp_to_fp":
        return [x for x in floats if x != type]
    family, order = floats if type in FLOATS else INTEGERS, 1 if "ext" in name else -1
    return [x for x in family if order * (width(x) - width(type)) > 0]


def cast(probe, name, type):
    is_unsigned = "ui" in name
    for to in targets(name, type):
        if name.endswith("bitcast"):
            domain = None if type in FLOATS else (0, 2 ** (width(type) - 2))
            meaning = signed(lambda x, to=to: decode(encode(x, type), to), domain)
        elif "fpto" in name:
            meaning = signed(math.trunc, (0, 250) if is_unsigned else (-120, 120))
        else:
            is_bounded = to == "f16" and type in ("i16", "i32", "i64")
            domain = (-60000 * (not is_unsigned), 60000) if is_bounded else None
            meaning = (unsigned if is_unsigned else signed)(lambda x: x, domain)
        generic(probe, name, type, meaning, result=to)
        if name == "tt.fp_to_fp" and width(to) < width(type):
            meaning = signed(lambda x, to=to: nearest(x, to, math.trunc), None)
            generic(probe, name, type, meaning, "rounding = 0 : i32", to)


def through_index(probe, name, type):
    x = probe.input(type, ())
    index = probe.let(f"{name} {x} : {type} to index")
    expected = encode(x.data.item(), type) if name.endswith("ui") else x.data
    probe.result(f"{name} {index} : index to i64", "i64", expected)


def two_results(probe, name, type):
    if name == "math.sincos":
        x = probe.input(type, (64,), *SMALL)
        pair, rtol = probe.fresh(), (16 if width(type) > 16 else 2) * 2.0 ** -FLOATS[type][1]
        probe.lines.append(f"{pair}:2 = {name} {x} : {x.type}")
        probe.expect(f"{pair}#0", type, each(math.sin, x.data), rtol)
        probe.expect(f"{pair}#1", type, each(math.cos, x.data), rtol)
        return
    x, y, pair = probe.input(type), probe.input(type), probe.fresh()
    a, b = (v.data % 2 ** width(type) if "ui" in name else v.data for v in (x, y))
    whole, high = (a + b, "i1") if "add" in name else (a * b, type)
    types = f"{x.type}, {tensor([64], high)}"
    probe.lines.append(f'{pair}:2 = "{name}"({x}, {y}) : ({x.type}, {y.type}) -> ({types})')
    probe.expect(f"{pair}#0", type, whole)
    probe.expect(f"{pair}#1", high, whole >> width(type))


def constant(probe, name, type):
    data = probe.draw(type, (8,))
    texts = [hex(encode(x, type)) if type != "i1" else str(bool(x)).lower() for x in data]
    probe.result(f"{name} dense<[{', '.join(texts)}]> : $R", type, data)
    probe.result(f"{name} dense<{texts[0]}> : $R", type, [data[0]] * 64)


def select(probe, name, type):
    picks, x, y = probe.input("i1"), probe.input(type), probe.input(type)
    expected = each(lambda pick, a, b: a if pick else b, picks.data, x.data, y.data)
    probe.result(f"{name} {picks}, {x}, {y} : {picks.type}, $R", type, expected)


def poison(probe, name, type):
    x, pick = probe.input(type), probe.load("i1", 1)
    unused = probe.let(f"{name} : {x.type}")
    probe.result(f"arith.select {pick}, {x}, {unused} : $R", type, x.data)


def mapped(probe, name, type):
    x, y = probe.input(type), probe.input(type)
    larger = "arith.maximumf" if type in FLOATS else "arith.maxsi"
    arguments = ", ".join(f"%{v}: {type}" for v in "abcd")
    body = f"%e = {larger} %a, %c : {type}\n%f = {larger} %b, %d : {type}"
    region = f"^bb0({arguments}):\n{body}\n{name}.return %e, %f : {type}, {type}"
    text = f'"{name}"({x}, {y}) <{{pack = 2 : i32}}> ({{{region}}}) : ($R, $R) -> $R'
    probe.result(text, type, each(max, x.data, y.data))


def add(probe, name, type):
    short = name.split(".")[1]
    own = {"constant": constant, "select": select, "poison": poison, "map_elementwise": mapped}
    own |= {"cmpi": compare, "cmpf": compare, "sincos": two_results}
    if short in own:
        own[short](probe, name, type)
    elif short.endswith("_extended"):
        two_results(probe, name, type)
    elif short.startswith("index_cast"):
        through_index(probe, name, type)
    elif short == "isnormal":
        least = 2.0 ** (1 - FLOATS[type][2])
        generic(probe, name, type, special(lambda x: least <= abs(x) < math.inf), result="i1")
    elif short in MEANINGS:
        generic(probe, name, type, MEANINGS[short], result="i1" * short.startswith("is"))
    else:
        cast(probe, name, type)


check(entries("Elementwise ops"), add)
