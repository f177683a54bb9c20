"""Compiles a frozen model, and lists the launches that it makes without running them."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

import torch
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from trihex.codegen import arithmetic, control, inductor, origins, symbolic, ties
from trihex.codegen.control import Control
from trihex.driver import addresses
from trihex.driver.command import Error
from trihex.driver.kernel import add_attributes
from trihex.driver.launch import Launch, Memory, Pointer, displace, displacement
from trihex.driver.sizes import Expression
from trihex.driver.triton_backend import Driver
from trihex.passes.freezing import Frozen

aten = torch.ops.aten

# The arena's plan shares memory better than Inductor does, by lifetimes and across sizes.
SETTINGS = {"allow_buffer_reuse": False}
# Addresses have 32 bits, so sizes need no more. Inductor's checks would read them from tensors.
DYNAMIC_SETTINGS = {"assume_32bit_indexing": True, "size_asserts": False}


@dataclass(frozen=True)
class Stored:
    """Where a value of the captured graph is, just after the launch `step`."""

    name: str
    step: int
    tensor: torch.Tensor


@dataclass
class Trace:
    code: list[Launch | Control]
    outputs: list[torch.Tensor]  # these say where the results would be, and hold nothing yet
    stored: list[Stored]
    conditions: list[Expression]  # that the sizes must meet

    @property
    def launches(self) -> list[Launch]:
        return [op for op in self.code if isinstance(op, Launch)]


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
        result = func(*args, **kwargs or {})
        is_displaced = func.is_view and displacement(args[0]) != 0
        return displace(result, displacement(args[0])) if is_displaced else result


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
    examples = arguments
    if frozen.sizes.all or control.has_subgraphs(frozen.graph):
        shapes = list(frozen.input_shapes.values())
        examples = symbolic.fake_arguments(frozen.sizes, shapes, frozen.tensors())
    if frozen.sizes.all:
        settings |= DYNAMIC_SETTINGS
    compiled = inductor.compile_graph(
        frozen.graph, examples, driver, wrap, settings, frozen.weights
    )
    with inductor.running(driver):
        return list(compiled(*arguments))


def trace(frozen: Frozen, trial: Callable[[Launch], int], math: str) -> Trace:
    ops: list[Launch | Control] = []
    stored: list[Stored] = []

    def observe(name: str, tensor: torch.Tensor) -> None:
        if tensor.numel():
            stored.append(Stored(name, sum(isinstance(op, Launch) for op in ops) - 1, tensor))

    def note(launch: Launch) -> int:
        addresses.refuse(launch)
        ops.append(origins.described(launch.on_lines()))
        return 0

    def wrap(code: Callable[..., Any], host_ops: list[str]) -> Callable[..., Any]:
        if others := [op for op in host_ops if op not in control.OPS]:
            raise refuse(others)

        def call(arguments: list[Any]) -> Any:
            with NoHostWork():  # type: ignore[no-untyped-call]
                return symbolic.call_with_symbols(code, arguments, frozen.sizes)

        return call

    tune = off_the_record(CachingAutotuner.benchmark_all_configs)
    with (
        patch.object(CachingAutotuner, "benchmark_all_configs", tune),
        ties.observing(observe),
        origins.following(),
        control.as_jumps(ops.append, frozen.sizes),
        symbolic.with_global_sizes(),
    ):
        outputs = run_frozen(frozen, Driver(note, trial), wrap, math)
    ports = {Memory(tensor) for tensor in [*frozen.inputs.values(), *outputs]}
    ops = [with_no_alias(op, ports) if isinstance(op, Launch) else op for op in ops]
    return Trace(ops, outputs, stored, frozen.sizes.conditions())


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
