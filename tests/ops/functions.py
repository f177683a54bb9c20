# Each library function of docs/ops.md gives the right answer.
# RUN: %python %s %t
import math
import re

import numpy as np
from formats import decode, encode, nearest
from meanings import MEANINGS, apply, signed, unsigned
from probe import check
from table import entries

TYPES = {"float": "f32", "double": "f64", "int": "i32", "ll": "i64", "longlong": "i64"}
ROUNDINGS = {"n": round, "z": math.trunc, "d": math.floor, "u": math.ceil}
WORDS = {
    "double2hiint": signed(lambda x: encode(x, "f64") >> 32, None, result="i32"),
    "double2loint": signed(lambda x: encode(x, "f64"), None, result="i32"),
    "hiloint2double": unsigned(
        lambda high, low: decode(high << 32 | low, "f64"), (0, 2**30), None, result="f64"
    ),
}


def meaning_of(name, type):
    if name == "nextafter":
        number = np.float32 if type == "f32" else np.float64
        return signed(lambda x, y: float(np.nextafter(number(x), number(y))), None, None)
    if match := re.fullmatch(r"\w+_as_u?(\w+)", name):
        to = TYPES[match[1]]
        return signed(lambda x: decode(encode(x, type), to), None, result=to)
    if not (match := re.fullmatch(r"(u?)\w+2(u?)(\w+)_r(.)", name)):
        return WORDS.get(name) or MEANINGS[name]
    to, whole = TYPES[match[3]], ROUNDINGS[match[4]]
    if to[0] == "i":
        return signed(whole, (0 if match[2] else -99, 99), result=to)
    return (unsigned if match[1] else signed)(lambda x: nearest(x, to, whole), None, result=to)


def add(probe, name, type):
    suffixes = {"f32": "f", "i64": "ll"} if "_" not in name and "ll" not in name else {}
    symbols = [f"__nv_{name}{suffixes.get(type, '')}"]
    symbols += [f"__ocml_{name}_{type}"] * (type[0] == "f" and "_" not in name)
    attributes = f'{{symbol = "{probe.random.choice(symbols)}"}}'
    apply(
        probe,
        meaning_of(name, type),
        type,
        lambda names, types: f"tt.extern_elementwise {names} {attributes} : ({types}) -> $R",
    )


check(entries("Library functions"), add)
