"""Cuts a failing launch down, for as long as it still fails."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator

from launch import Launch
from ttir import Block, Op, Value, walk

EFFECTS = ("tt.store", "tt.descriptor_store", "tt.atomic_rmw", "tt.assert")
TERMINATORS = (".yield", ".return", ".condition")


def is_needed(op: Op, used: set[Value]) -> bool:
    inner = [x for block in op.blocks for _, x in walk(block)]
    return (
        op.name.endswith(TERMINATORS)
        or not used.isdisjoint(op.results)
        or any(x.name in EFFECTS for x in [op, *inner])
    )


def sweep(block: Block, used: set[Value]) -> None:
    for op in block.ops[::-1]:
        if not is_needed(op, used):
            block.ops.remove(op)
            continue
        used.update(op.operands)
        for inner in op.blocks:
            sweep(inner, used)


def tidy(launch: Launch) -> None:
    """Removes dead ops and arguments."""
    used: set[Value] = set()
    sweep(launch.body, used)
    kept = {i for i, value in enumerate(launch.body.arguments) if value in used}
    kept |= {alias for i in kept if (alias := launch.arguments[i].alias) is not None}
    order = sorted(kept)
    launch.body.arguments = [launch.body.arguments[i] for i in order]
    launch.arguments = [launch.arguments[i] for i in order]
    for argument in launch.arguments:
        argument.alias = None if argument.alias is None else order.index(argument.alias)


def substitute(body: Block, old: list[Value], new: list[Value]) -> None:
    mapping = dict(zip(old, new, strict=True))
    for _, op in walk(body):
        op.operands = [mapping.get(x, x) for x in op.operands]


def edits(body: Block, block: Block, op: Op) -> Iterator[Callable[[], None]]:
    """Ways to get rid of `op`."""

    def bypass(values: list[Value]) -> Callable[[], None]:
        def edit() -> None:
            substitute(body, op.results, values)
            block.ops.remove(op)

        return edit

    def make_constant() -> None:
        op.name, op.operands, op.attributes, op.blocks = "arith.constant", [], {"value": 1}, []

    if not op.results and not op.name.endswith(TERMINATORS):
        yield lambda: block.ops.remove(op)
    elif op.name in ("scf.for", "scf.while"):
        yield bypass(op.operands[-len(op.results) :])
    elif len(op.results) == 1 and op.name not in ("arith.constant", "tt.splat", "tt.broadcast"):
        type = op.results[0].type
        if type.element[0] != "*" and not type.window and not type.element.startswith("f8"):
            yield make_constant
        yield from (bypass([x]) for x in op.operands if x.type == type and op.name != "tt.addptr")


def shrink(launch: Launch, still_fails: Callable[[Launch], bool]) -> Launch:
    """Goes from the last op to the first, since removing a late one frees many."""
    tidy(launch)
    seen: set[int] = set()
    # A combiner must stay associative.
    folds = [op for _, op in walk(launch.body) if op.name in ("tt.reduce", "tt.scan")]
    combiners = [op.blocks[0] for op in folds]
    for index, (block, op) in enumerate(walk(launch.body)):
        op.attributes["_id"] = -1 if any(block is x for x in combiners) else index
    while pending := [
        x for _, x in walk(launch.body) if x.attributes.get("_id", -1) not in seen | {-1}
    ]:
        stores = [x for x in pending if x.name in EFFECTS]
        chosen = (stores or pending)[-1].attributes["_id"]
        seen.add(chosen)
        for choice in range(4):
            trial = copy.deepcopy(launch)
            place = next(x for x in walk(trial.body) if x[1].attributes.get("_id") == chosen)
            options = list(edits(trial.body, *place))
            if choice >= len(options):
                break
            options[choice]()
            tidy(trial)
            if still_fails(trial):
                launch = trial
                break
    return launch
