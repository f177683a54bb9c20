"""What default mode promises of each float op. The rules are those of docs/numbers.md."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from enum import IntEnum

from floats import BASIC, FUNCTIONS, Promise
from ttir import FLOAT_PREDICATES, Block, Op, Value, is_float, walk

HUGE = 4096
ROUNDINGS = {"floor", "ceil", "trunc", "round", "roundeven"}
MAGNIFIERS = ROUNDINGS | {"fptosi", "fptoui", "remf", "sqrt", "precise_sqrt", "powf"}
MAGNIFIERS |= {"rsqrt", "log", "log2", "log10", "log1p"}
EXPONENTIALS = {"exp", "exp2"}
WELL_CONDITIONED = EXPONENTIALS | {"expm1", "tanh", "erf"}
STRETCHES = {"splat", "broadcast", "expand_dims"}
MOVES = STRETCHES | {"reshape", "trans", "select", "negf", "extf"}
ELEMENTWISE = {"extern_elementwise", "clampf", "precise_divf", "precise_sqrt", "fp_to_fp"}
STORES = {"store", "descriptor_store", "atomic_rmw"}
LOADS = {"load", "descriptor_load", "atomic_rmw"}


class Origin(IntEnum):
    EXACT = 0
    SUMMED = 1  # exact wherever the terms were whole numbers
    APPROXIMATE = 2


def is_fold(op: Op) -> bool:
    return op.name in ("tt.reduce", "tt.scan")


def is_sum(op: Op) -> bool:
    return bool(op.attributes.get("_sum")) or op.name == "tt.dot"


def flows(op: Op) -> Iterator[tuple[Value, Value]]:
    """Each value that `op` reads, with one that is made from it."""
    ends = [block.ops[-1].operands for block in op.blocks]
    starts = [block.arguments for block in op.blocks]
    if op.name == "scf.for":
        pairs = [(x, y) for x in (op.operands[3:], ends[0]) for y in (starts[0][1:], op.results)]
    elif op.name == "scf.while":
        pairs = [(op.operands, starts[0]), (ends[1], starts[0])]
        pairs += [(ends[0][1:], starts[1]), (ends[0][1:], op.results)]
    elif op.blocks:
        pairs = [(x, op.results) for x in ends] + [(op.operands, op.results)] * is_fold(op)
    else:
        pairs = [([x], [y]) for x in op.operands for y in op.results]
    for sources, targets in pairs:
        yield from zip(sources, targets, strict=True)


def own_origin(op: Op) -> Origin:
    if op.kind in FUNCTIONS:
        return Origin.APPROXIMATE
    computes = is_fold(op) and any(x.kind in BASIC for x in op.blocks[0].ops)
    return Origin.SUMMED if computes or is_sum(op) else Origin.EXACT


class Dataflow:
    def __init__(self, body: Block) -> None:
        self.ops = [op for _, op in walk(body)]
        self.makers = {x: op for op in self.ops for x in op.results}
        self.users: dict[Value, list[Op]] = collections.defaultdict(list)
        for op in self.ops:
            for x in op.operands:
                self.users[x].append(op)

    def origins(self) -> dict[Value, Origin]:
        """A value that may have several origins, as after a select or in a loop, has the worst."""
        origins: dict[Value, Origin] = collections.defaultdict(lambda: Origin.EXACT)
        origins.update({x: own_origin(op) for x, op in self.makers.items()})
        ops = [op for op in self.ops if op.kind not in ROUNDINGS | LOADS]
        edges = [e for op in ops for e in flows(op) if all(is_float(x.element) for x in e)]
        while stale := [(x, y) for x, y in edges if origins[x] > origins[y]]:
            for x, y in stale:
                origins[y] = max(origins[x], origins[y])
        return origins

    def seen(self, origins: dict[Value, Origin]) -> set[Value]:
        """The values that reach a store with no approximate step. Rule 2 speaks of results, such
        as a mean; it does not hold `x - mean` exact on its way into a product with an rsqrt."""
        values = {x for op in self.ops if op.kind in STORES for x in op.operands}
        edges = [e for op in self.ops for e in flows(op) if origins[e[1]] < Origin.APPROXIMATE]
        while news := {x for x, y in edges if y in values} - values:
            values |= news
        return values

    def readers(self, x: Value) -> Iterator[Op]:
        for op in self.users[x]:
            yield from self.readers(op.results[0]) if op.kind in MOVES else [op]

    def is_huge(self, x: Value) -> bool:
        op = self.makers.get(x)
        if op and op.kind in STRETCHES:
            return self.is_huge(op.operands[0])
        return op is not None and op.kind == "constant" and abs(op.attributes["value"]) >= HUGE

    def is_min_or_max(self, compare: Op) -> bool:
        """Also true of a test for NaN, which no last bit sways."""
        compared = set(compare.operands)
        predicate = FLOAT_PREDICATES[compare.attributes["predicate"]]
        users = list(self.users[compare.results[0]])
        users += [y for x in users if x.kind == "ori" for y in self.users[x.results[0]]]
        is_nan_test = len(compared) == 1 or predicate in ("ord", "uno")
        choices = [{*x.operands[1:]} for x in users if x.kind == "select"]
        return is_nan_test or compared in choices

    def magnifies(self, op: Op) -> bool:
        if op.kind == "cmpf":
            return not self.is_min_or_max(op)
        return op.kind in MAGNIFIERS or (op.kind == "mulf" and any(map(self.is_huge, op.operands)))

    def magnified(self) -> set[Value]:
        """The floats that lead to a magnifier through elementwise ops alone."""
        values: set[Value] = set()
        for op in self.ops[::-1]:
            is_elementwise = op.name.startswith(("arith.", "math.")) or op.kind in STRETCHES
            is_elementwise |= op.name.removeprefix("tt.") in ELEMENTWISE
            if not is_elementwise or not self.users[op.results[0]]:
                continue
            if self.magnifies(op) or op.results[0] in values:
                values.update(x for x in op.operands if is_float(x.element))
        return values


def promise_of(op: Op, origin: Origin, readers: list[Op]) -> Promise:
    """For an op whose last bit nothing magnifies."""
    if all(x.kind in EXPONENTIALS for x in readers):
        return Promise.EXPONENT
    if origin == Origin.APPROXIMATE:
        return Promise.ZEROS
    if op.kind in ("mulf", "divf") and all(x.kind in WELL_CONDITIONED for x in readers):
        return Promise.ZEROS
    if op.kind == "mulf" and all(x.kind in WELL_CONDITIONED or is_sum(x) for x in readers):
        return Promise.WHOLE
    return Promise.IEEE if origin == Origin.EXACT else Promise.REPRESENTABLE


def promises(body: Block) -> dict[Op, Promise]:
    flow = Dataflow(body)
    origins, magnified = flow.origins(), flow.magnified()
    seen = flow.seen(origins)
    origins |= {
        x: Origin.APPROXIMATE for x in origins if origins[x] == Origin.SUMMED and x not in seen
    }
    result = {
        op: Promise.IEEE if x in magnified else promise_of(op, origins[x], list(flow.readers(x)))
        for x, op in flow.makers.items()
        if op.kind in BASIC
    }
    # The order of a fold is free, so what is exact in one order need not be in another.
    result |= {x: Promise.ZEROS for op in flow.ops if is_fold(op) for x in op.blocks[0].ops}
    return result
