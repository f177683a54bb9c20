"""Which buffers of a graph are approximate, hold real weights, or are sensitive to their last bit.

These are the rules of docs/numbers.md, which the compiler can follow only within one kernel. An op
that is not listed here gives an exact result and magnifies its operands, which is always safe.
"""

import math
from collections.abc import Callable, Collection, Iterable

import torch

from trihex.codegen.dataflow import Dataflow, Value

HUGE_FACTOR = 4096  # as in the compiler

# The result is one of the operands, but for its sign.
CHOICES = {"buffer", "where", "maximum", "minimum", "fmaximum", "relu", "neg", "abs", "identity"}
ARITHMETIC = {"add", "sub", "mul", "mul_rn", "fma", "square", "truediv", "div_rn", "reciprocal"}
SMOOTH = {"exp", "exp2", "expm1", "sigmoid", "erf", "erfc", "erfcx", "sin", "cos", "tan"}
SMOOTH |= {"sinh", "cosh", "tanh", "asinh", "atan", "atan2", "hypot"}
WITH_AN_EDGE = {"rsqrt", "log", "log2", "log10", "log1p", "pow", "asin", "acos", "acosh", "atanh"}
WITH_AN_EDGE |= {"erfinv"}
MAXIMA = {"max", "online_softmax_reduce"}
COMBINATIONS = MAXIMA | {"dot", "sum", "prod", "min", "welford_reduce", "welford_combine"}
TESTS = {"isnan", "isinf", "argmax", "argmin", "any"}
COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge"}
ELEMENTWISE = CHOICES | ARITHMETIC | SMOOTH | WITH_AN_EDGE | {"sqrt"}


def are_real(weights: torch.Tensor) -> bool:
    """Whether no filter, row or column could give sums of whole numbers, as ones or sixteenths do."""
    if not weights.is_floating_point() or weights.dim() < 2:
        return False
    values = weights.detach().float()
    is_long = ((values * 256).frac().abs() > 0) & ((values.frexp().mantissa * 32).frac() != 0)
    is_short = ~is_long & (values != 0)
    axes = range(values.dim())
    slices = [[other for other in axes if other != axis] for axis in axes]
    # A filter of a convolution's packed weights lies along the middle axis.
    for others in slices + ([[1]] if values.dim() == 3 else []):
        if (is_short.sum(others) > is_long.sum(others)).any():
            return False
    return bool(is_long.any())


def chosen_from(choice: Value) -> list[Value]:
    """But for the constants that pad, mask or clamp."""

    def is_filler(value: Value) -> bool:
        is_clamp = choice.op not in ("where", "buffer")
        return value.constant is not None and (
            is_clamp or not 0 < abs(value.constant) < HUGE_FACTOR
        )

    operands = choice.operands[1:] if choice.op == "where" else choice.operands
    return [operand for operand in operands if not is_filler(operand)]


def is_all_of(choice: Value, values: Collection[Value]) -> bool:
    sources = chosen_from(choice)
    return bool(sources) and all(source in values for source in sources)


def spread(
    flow: Dataflow, start: Iterable[Value], joins: Callable[[Value, set[Value]], bool]
) -> set[Value]:
    """The least set, so a value that depends only on itself stays out."""
    found, count = set(start), -1
    while count < len(found):
        count = len(found)
        for value in flow.values:
            if value not in found and joins(value, found):
                found.add(value)
    return found


def behind(start: Iterable[Value], through: Collection[str]) -> set[Value]:
    """Those values, and all that lead to them through such ops alone."""
    found, pending = set(), list(start)
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += value.operands if value.op in through else []
    return found


def find_real(flow: Dataflow, inputs: Iterable[Value]) -> set[Value]:
    def is_copy(value: Value, real: set[Value]) -> bool:
        return value.op == "buffer" and len(value.operands) == 1 and value.operands[0] in real

    return spread(flow, inputs, is_copy)


def find_approximate(flow: Dataflow, real: set[Value]) -> set[Value]:
    def is_approximate(value: Value, approximate: set[Value]) -> bool:
        if value.op in SMOOTH or value.op in WITH_AN_EDGE:
            return True
        if value.op == "dot" and not real.isdisjoint(value.operands):
            return True
        if value.op in CHOICES:
            return is_all_of(value, approximate)
        inherits = value.op in ELEMENTWISE or value.op in COMBINATIONS
        return inherits and not approximate.isdisjoint(value.operands)

    return spread(flow, [], is_approximate)


def magnifies(user: Value) -> bool:
    constants = [abs(x.constant) for x in user.operands if x.constant is not None]
    if user.op in COMPARISONS:
        return math.inf not in constants and len(set(user.operands)) > 1
    if user.op in ("mul", "mul_rn", "fma"):
        return any(constant >= HUGE_FACTOR for constant in constants)
    if user.op in ("truediv", "div_rn"):
        return any(constant <= 1 / HUGE_FACTOR for constant in constants)
    return not any(user.op in ops for ops in (CHOICES, ARITHMETIC, SMOOTH, COMBINATIONS, TESTS))


def masked_scores(flow: Dataflow, approximate: set[Value]) -> set[Value]:
    """A mask of -1e9 must absorb the score that it is added to, or a masked row is not uniform."""
    scores = [x for value in flow.values if value.op in MAXIMA for x in value.operands]
    moves = {"buffer", "where", "neg"}

    def adds_mask(value: Value) -> bool:
        return value.op in ("add", "sub") and not approximate.issuperset(value.operands)

    buffers = [value for value in behind(scores, moves) if value.op == "buffer"]
    return {buffer for buffer in buffers if any(map(adds_mask, behind([buffer], moves)))}


def find_sensitive(flow: Dataflow, approximate: set[Value]) -> set[Value]:
    magnified = [x for user in flow.values if magnifies(user) for x in user.operands]
    return behind(magnified, ELEMENTWISE) | masked_scores(flow, approximate)
