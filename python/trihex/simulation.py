"""Runs Triton launches under the simulator."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from trihex import command
from trihex.command import StrPath, Target
from trihex.launch import Case, Counts, Launch
from trihex.triton_backend import Driver, activate


@dataclass
class Simulation:
    """What ran inside a `with trihex.simulate()` block."""

    launches: list[Counts] = field(default_factory=list)
    host_ops: list[str] = field(default_factory=list)

    @property
    def packets(self) -> int:
        return sum(launch.packets for launch in self.launches)


open_simulations: ContextVar[tuple[Simulation, ...]] = ContextVar("open_simulations", default=())


def simulating_driver(target: Target) -> Driver:
    def launch(launch: Launch) -> int:
        counts = Case(launch, target).run()
        for simulation in open_simulations.get():
            simulation.launches.append(counts)
        return counts.packets

    return Driver(launch, trial=lambda launch: Case(launch, target).run().packets)


@contextmanager
def simulate(
    *, board: StrPath = "v73", math: str = "default", hvx: bool = True
) -> Iterator[Simulation]:
    """Within the block, `@triton.jit` kernels run on CPU tensors as Hexagon code.

    The result also counts the launches of functions compiled with `backend="trihex"`, which keep
    the board and math mode of their own options.
    """
    command.executable()
    simulation = Simulation()
    token = open_simulations.set((*open_simulations.get(), simulation))
    try:
        with activate(simulating_driver(Target(board, math, hvx))):
            yield simulation
    finally:
        open_simulations.reset(token)
