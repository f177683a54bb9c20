"""Writes an expression of an entry point's sizes as C, in 64-bit integers and doubles."""

from functools import reduce

import sympy

from trihex.driver.command import Error
from trihex.driver.sizes import Expression, Sizes

# By the name of the sympy class. The functions are those of model.c.
OPERATORS = {"Add": "+", "Mul": "*", "And": "&&", "Or": "||"}
PAIRWISE = {"Max": "greater", "Min": "lesser"}
FORMS = {
    "FloorDiv": "floor_divide({0}, {1})",
    "CleanDiv": "({0} / {1})",
    "Mod": "({0} % {1})",
    "PythonMod": "({0} - floor_divide({0}, {1}) * {1})",
    "IntTrueDiv": "((double){0} / {1})",
    "FloatTrueDiv": "((double){0} / {1})",
    "ToFloat": "(double){0}",
    "TruncToInt": "(int64_t){0}",
    "FloorToInt": "round_down({0})",
    "CeilToInt": "(-round_down(-{0}))",
    "Not": "!{0}",
    "BooleanTrue": "1",
    "BooleanFalse": "0",
}


def to_c(value: Expression, sizes: Sizes) -> str:
    value = sympy.sympify(value)
    kind, operands = type(value).__name__, [to_c(operand, sizes) for operand in value.args]
    if value.is_Symbol:
        return f"(int64_t)args->{sizes.text(value)}"
    if value.is_Number:
        text = str(value) if value.is_Integer else float(value).hex()
        return f"({text})" if value < 0 else text
    if value.is_Relational:
        return f"({operands[0]} {value.rel_op} {operands[1]})"
    if kind in ("Pow", "PowByNatural") and value.args[1].is_Integer and value.args[1] > 0:
        kind, operands = "Mul", operands[:1] * int(value.args[1])
    if kind in OPERATORS:
        return f"({f' {OPERATORS[kind]} '.join(operands)})"
    if kind in PAIRWISE and value.is_integer:
        return reduce(lambda a, b: f"{PAIRWISE[kind]}({a}, {b})", operands)
    if kind in FORMS:
        return FORMS[kind].format(*operands)
    raise Error(f"a size of {sizes.text(value)} cannot be exported")
