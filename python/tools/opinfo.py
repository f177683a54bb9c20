"""Runs the ops of PyTorch's OpInfo database through the back end, and ranks them by the packets
that they take for each vector that they move. `make opinfo` runs it.

An op's samples are tiny, so its largest f32 one is stretched: every axis of a certain length gets
a new, larger one. The first stretching that eager mode accepts is compiled.
"""

import argparse
import itertools
import math
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

import trihex
from trihex.backend import compile_for_dynamo

VECTOR_BYTES = 128
ELEMENTS = 16384


@dataclass
class Result:
    name: str
    note: str
    shape: tuple[int, ...] = ()
    packets: int = 0
    vectors: float = 1

    def __str__(self) -> str:
        figures = f"{self.packets / self.vectors:9.1f} {self.packets:11,}" if self.packets else ""
        shape = "x".join(map(str, self.shape))
        return f"{figures:21}  {self.name:44} {shape:14} {self.note}".rstrip()


def tensors_in(values: Any) -> list[torch.Tensor]:
    return [leaf for leaf in pytree.tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def stretched(call: Any, lengths: dict[int, int]) -> Any:
    """Elements are drawn from the sample's own, which keeps them in the op's domain."""

    def stretch(x: torch.Tensor) -> torch.Tensor:
        shape = [lengths.get(length, length) for length in x.shape]
        return x.detach().flatten()[torch.randint(x.numel(), shape)] if x.numel() else x

    return pytree.tree_map_only(torch.Tensor, stretch, call)


def stretchings(shape: torch.Size) -> Iterator[dict[int, int]]:
    """All lengths first, then ever fewer; the last axis's is the last to be left alone."""
    lengths = [length for length in dict.fromkeys(reversed(shape)) if length > 1]
    for count in range(len(lengths), 0, -1):
        for chosen in itertools.combinations(lengths, count):
            axes = sum(length in chosen for length in shape)
            factor = (ELEMENTS / math.prod(shape)) ** (1 / axes)
            yield {length: max(round(length * factor), length) for length in chosen}


def realistic_call(op: Any) -> Any:
    """The arguments and keyword arguments of a large sample; or None."""
    samples = itertools.islice(op.sample_inputs("cpu", torch.float32), 40)
    calls = [((s.input, *s.args), s.kwargs) for s in samples if tensors_in(s.input)]
    for call in sorted(calls, key=lambda call: -tensors_in(call)[0].numel())[:6]:
        first = tensors_in(call)[0]
        for lengths in stretchings(first.shape) if first.numel() else ():
            try:
                args, kwargs = stretched(call, lengths)
                if sum(x.numel() for x in tensors_in(op(*args, **kwargs))) <= 64 * ELEMENTS:
                    return args, kwargs
            except (RuntimeError, ValueError, IndexError, TypeError, AssertionError):
                continue
    return None


def agrees(got: Any, expected: Any) -> bool:
    try:
        torch.testing.assert_close(got, expected, rtol=1e-3, atol=1e-3, equal_nan=True)
    except (AssertionError, TypeError):
        return False
    return True


def measure(name: str, op: Callable[..., Any], args: Any, kwargs: Any) -> Result:
    torch._dynamo.reset()
    expected = op(*args, **kwargs)
    with warnings.catch_warnings(record=True) as caught, trihex.simulate() as simulation:
        warnings.simplefilter("always", trihex.ScalarWarning)
        got = torch.compile(lambda: op(*args, **kwargs), backend=compile_for_dynamo)()
    notes = {
        f"host: {', '.join(simulation.host_ops)}": simulation.host_ops,
        "scalar": any(issubclass(w.category, trihex.ScalarWarning) for w in caught),
        "no kernel": not simulation.launches and not simulation.host_ops,
        "differs": not agrees(got, expected),
    }
    note = "; ".join(text for text, holds in notes.items() if holds)
    moved = sum(x.numel() * x.element_size() for x in tensors_in((args, kwargs, expected)))
    return Result(name, note, tensors_in(args)[0].shape, simulation.packets, moved / VECTOR_BYTES)


def run(info: Any) -> Result:
    torch.manual_seed(0)
    try:
        call = realistic_call(info)
        return (
            measure(info.full_name, info.op, *call) if call else Result(info.full_name, "no sample")
        )
    except Exception as error:  # one op's failure is a finding, and the sweep goes on
        return Result(info.full_name, f"failed: {str(error).strip().partition(chr(10))[0]:.80}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", help="their full names; by default all that take f32")
    options = parser.parse_args()
    infos = {op.full_name: op for op in op_db if op.supports_dtype(torch.float32, "cpu")}
    if unknown := set(options.ops) - infos.keys():
        parser.error(f"no such op takes f32: {', '.join(sorted(unknown))}")
    results = []
    with torch.no_grad():
        for name in options.ops or infos:
            results.append(run(infos[name]))
            print(results[-1], file=sys.stderr, flush=True)
    print(f"{len(results)} of {len(infos)} ops\n{'per vector':>9} {'packets':>10}")
    for result in sorted(results, key=lambda result: -result.packets / result.vectors):
        print(result)


if __name__ == "__main__":
    main()
