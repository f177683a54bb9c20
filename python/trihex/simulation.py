"""Runs Triton launches under the simulator."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any
from unittest.mock import patch

import triton.testing

from trihex.driver import addresses, command
from trihex.driver.command import StrPath, Target
from trihex.driver.launch import Counts, Launch
from trihex.driver.triton_backend import Driver, activate


@dataclass
class Simulation:
    """What ran inside a `with trihex.simulate()` block."""

    launches: list[Counts] = field(default_factory=list)
    host_ops: list[str] = field(default_factory=list)
    packet_limit: int | None = None

    @property
    def packets(self) -> int:
        return sum(launch.packets for launch in self.launches)

    @property
    def total(self) -> Counts:
        return Counts.sum(self.launches)

    @property
    def estimated_cycles(self) -> int:
        return self.total.estimated_cycles


open_simulations: ContextVar[tuple[Simulation, ...]] = ContextVar("open_simulations", default=())


def limited(target: Target) -> Target:
    """A target with no packet limit of its own takes that of the innermost block that has one."""
    limits = [target.packet_limit, *(block.packet_limit for block in open_simulations.get()[::-1])]
    return replace(target, packet_limit=next((n for n in limits if n is not None), None))


def packets_so_far() -> int:
    return sum(simulation.packets for simulation in open_simulations.get()[:1])


def simulating_driver(target: Target) -> Driver:
    def launch(launch: Launch) -> int:
        counts = addresses.run(launch, limited(target))
        for simulation in open_simulations.get():
            simulation.launches.append(counts)
        return counts.packets

    def trial(launch: Launch) -> int:
        return addresses.run(launch, limited(target)).packets

    return Driver(launch, trial, packets_so_far)


def bench_without_graph(fn: Any, rep: float = 20, *options: Any, **named: Any) -> Any:
    return triton.testing.do_bench(fn, 0, rep, *options, **named)


@contextmanager
def simulate(
    *,
    board: StrPath = "v73",
    math: str = "default",
    hvx: bool = True,
    packet_limit: int | None = None,
) -> Iterator[Simulation]:
    """Within the block, `@triton.jit` kernels run on CPU tensors as Hexagon code.

    The result also counts the launches of functions compiled with `backend="trihex"`, which keep
    the board and math mode of their own options. `packet_limit` stops a launch; 0 is no limit.
    """
    command.executable()
    target = Target(board, math, hvx, packet_limit)
    simulation = Simulation(packet_limit=packet_limit)
    token = open_simulations.set((*open_simulations.get(), simulation))
    try:
        with (
            activate(simulating_driver(target)),
            patch.object(triton.testing, "do_bench_cudagraph", bench_without_graph),
        ):
            yield simulation
    finally:
        open_simulations.reset(token)
