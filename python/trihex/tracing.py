"""Compiles a frozen model, and lists the launches that it makes without running them."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

import torch
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from trihex import addresses, arithmetic, inductor, origins, ties
from trihex.command import Error
from trihex.freezing import Frozen
from trihex.kernel import add_attributes
from trihex.launch import Launch, Memory, Pointer
from trihex.triton_backend import Driver

aten = torch.ops.aten

# The arena's plan shares memory better than Inductor does, by lifetimes and across sizes.
SETTINGS = {"allow_buffer_reuse": False}


@dataclass(frozen=True)
class Stored:
    """Where a value of the captured graph is, just after the launch `step`."""

    name: str
    step: int
    tensor: torch.Tensor


@dataclass
class Trace:
    launches: list[Launch]
    outputs: list[torch.Tensor]  # these say where the results would be, and hold nothing yet
    stored: list[Stored]


def refuse(host_ops: list[str]) -> Error:
    return Error(
        f"these ops cannot be exported, as Inductor has no Triton kernel for them: "
        f"{', '.join(host_ops)}"
    )


class NoHostWork(TorchDispatchMode):
    """Between launches only views and allocations may happen, since firmware repeats nothing else."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        allowed = (aten.empty, aten.empty_strided, torch.ops.inductor._reinterpret_tensor)
        if not func.is_view and func.overloadpacket not in allowed:
            raise refuse([str(func)])
        return func(*args, **kwargs or {})


def off_the_record(tune: Callable[..., Any]) -> Callable[..., Any]:
    """Autotuning copies and zeroes arguments for its trials, which firmware does not repeat."""

    def call(*args: Any, **kwargs: Any) -> Any:
        with _disable_current_modes():
            return tune(*args, **kwargs)

    return call


def run_frozen(
    frozen: Frozen, driver: Driver, wrap: inductor.Wrap, math: str
) -> list[torch.Tensor]:
    arguments, settings = frozen.arguments(), SETTINGS | arithmetic.settings(math)
    compiled = inductor.compile_graph(
        frozen.graph, arguments, driver, wrap, settings, frozen.weights
    )
    with inductor.running(driver):
        return list(compiled(*arguments))


def trace(frozen: Frozen, trial: Callable[[Launch], int], math: str) -> Trace:
    launches: list[Launch] = []
    stored: list[Stored] = []

    def observe(name: str, tensor: torch.Tensor) -> None:
        if tensor.numel():
            stored.append(Stored(name, len(launches) - 1, tensor))

    def note(launch: Launch) -> int:
        addresses.refuse(launch)
        launches.append(replace(launch.on_lines(), origin=origins.current()))
        return 0

    def wrap(code: Callable[..., Any], host_ops: list[str]) -> Callable[..., Any]:
        if host_ops:
            raise refuse(host_ops)

        def call(arguments: list[Any]) -> Any:
            with NoHostWork():  # type: ignore[no-untyped-call]
                return code(arguments)

        return call

    tune = off_the_record(CachingAutotuner.benchmark_all_configs)
    with (
        patch.object(CachingAutotuner, "benchmark_all_configs", tune),
        ties.observing(observe),
        origins.following(),
    ):
        outputs = run_frozen(frozen, Driver(note, trial), wrap, math)
    ports = {Memory(tensor) for tensor in [*frozen.inputs.values(), *outputs]}
    return Trace([with_no_alias(launch, ports) for launch in launches], outputs, stored)


def values_by_step(frozen: Frozen, trace: Trace) -> list[tuple[str, ...]]:
    """The names of the captured graph's values that each launch stores."""
    steps = {value.name: value.step for value in trace.stored}
    last_uses = {
        argument.memory: step
        for step, launch in enumerate(trace.launches)
        for argument in launch.arguments
        if isinstance(argument, Pointer)
    }
    for node, output in zip(frozen.original.outputs(), trace.outputs, strict=False):
        steps.setdefault(node.name, last_uses.get(Memory(output), -1))
    return [tuple(x for x in steps if steps[x] == step) for step in range(len(trace.launches))]


def with_no_alias(launch: Launch, ports: Collection[Memory]) -> Launch:
    """Marks the pointers that have their memory to themselves. The arena's plan keeps the buffers
    of a launch apart, but the caller's inputs and outputs may overlap each other."""
    memories = {i: a.memory for i, a in enumerate(launch.arguments) if isinstance(a, Pointer)}
    uses = Counter(memories.values())
    alone = [i for i, memory in memories.items() if uses[memory] == 1 and memory not in ports]
    return replace(
        launch, ttir=add_attributes(launch.ttir, dict.fromkeys(alone, ["trihex.no_alias"]))
    )
