"""The calls that check a library, one after another from a reset, and eager PyTorch's results."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils import _pytree as pytree

from trihex.capture.capturing import Call, Inputs, as_call, own_copy
from trihex.capture.state import State
from trihex.check.tolerance import nudged
from trihex.driver.command import Error
from trihex.driver.failures import explained
from trihex.driver.sizes import Values, resized
from trihex.passes.freezing import Frozen

# What eager mode raises for an input at the edge of what is valid, or for a cache that is full.
REFUSALS = (RuntimeError, IndexError, ValueError, AssertionError)

Tensors = dict[str, torch.Tensor]


@dataclass
class Expected:
    """`results` are the outputs, and then the inputs and state that the call changes."""

    entry: str
    frozen: Frozen
    call: Call
    sizes: Values
    results: Tensors = field(default_factory=dict)
    from_nudged: Tensors = field(default_factory=dict)  # for inputs that are an ulp away


def run_eagerly(frozen: Frozen, call: Call) -> Tensors:
    call = call.map(own_copy)
    outputs = pytree.tree_leaves(frozen.captured.module(*call.args, **call.kwargs))
    outputs = [leaf for leaf in outputs if isinstance(leaf, torch.Tensor)]
    results = dict(zip(frozen.expected, outputs, strict=True))
    inputs = dict(zip(frozen.inputs, call.tensors(), strict=True))
    for name, label in frozen.changed.items():
        results[label] = inputs[name] if name in inputs else frozen.state[name].current()
    return {label: own_copy(tensor) for label, tensor in results.items()}


def at_sizes(entry: str, frozen: Frozen, sizes: Values) -> Expected:
    shapes = iter(frozen.input_shapes.values())
    call = frozen.captured.example.map(lambda tensor: resized(tensor, next(shapes), sizes))
    return Expected(entry, frozen, call, sizes)


def given(entry: str, frozen: Frozen, inputs: Inputs) -> Expected:
    """Inputs must differ from the example only in their elements and their dynamic sizes."""

    def outline(call: Call) -> Any:
        return pytree.tree_map_only(torch.Tensor, lambda x: x.dtype, (call.args, call.kwargs))

    call, example = as_call(inputs), frozen.captured.example
    if outline(call) != outline(example):
        raise Error(f"a call has the inputs {outline(call)}, but the example {outline(example)}")
    call = call.in_order_of(pytree.tree_structure((example.args, example.kwargs)))
    sizes = frozen.sizes.values_for(frozen.input_shapes, call.tensors())
    return Expected(entry, frozen, call, sizes)


def chosen_calls(entries: Mapping[str, Frozen], calls: Sequence[Any]) -> list[Expected]:
    if not isinstance(calls, list) or not calls:
        raise Error("calls must be a list of at least one call")
    chosen = []
    for call in calls:
        pair = ("", call) if "" in entries else call
        if not (isinstance(pair, tuple) and len(pair) == 2 and pair[0] in entries):
            raise Error(f"each call must pair one of {', '.join(entries)} with its inputs")
        chosen.append(given(pair[0], entries[pair[0]], pair[1]))
    return chosen


def further_calls(examples: list[Expected], has_state: bool) -> Iterator[Expected]:
    """Each dynamic entry point at its least and greatest sizes; the others again, if it matters."""
    for bound in ("least", "most"):
        for example in examples:
            sizes = {size.symbol: getattr(size, bound) for size in example.frozen.sizes.all}
            if has_state or sizes != example.sizes:
                yield at_sizes(example.entry, example.frozen, sizes)


def expect(calls: list[Expected], required: int, state: State) -> list[Expected]:
    """Fills in the results. A call after the required ones is dropped if the model refuses it."""
    with state.restored():
        for index, call in enumerate(calls):
            try:
                with explained("run", call.frozen.captured.module):
                    call.results = run_eagerly(call.frozen, call.call)
            except Error as error:
                if index < required or not isinstance(error.__cause__, REFUSALS):
                    raise
                break
        else:
            return calls
    return expect(calls[:index] + calls[index + 1 :], required, state)


def add_nudged(calls: list[Expected], state: State) -> None:
    with state.restored(), suppress(*REFUSALS):
        for call in calls:
            call.from_nudged = run_eagerly(call.frozen, call.call.map(nudged))


def plan_calls(
    entries: Mapping[str, Frozen], state: State, chosen: Sequence[Any] | None
) -> list[Expected]:
    """By default, each entry point in turn on its example, and then on what follows from that."""
    if chosen is None:
        first = [given(name, frozen, frozen.captured.example) for name, frozen in entries.items()]
        further = list(further_calls(first, bool(state.buffers)))
    else:
        first, further = chosen_calls(entries, chosen), []
    calls = expect(first + further, len(first), state)
    if not all(frozen.reference for frozen in entries.values()):
        add_nudged(calls, state)
    return calls


def first_call(frozen: Frozen) -> Expected:
    return plan_calls({"": frozen}, State([frozen.captured]), [frozen.captured.example])[0]
