"""A traced model as firmware runs it: a list of steps over weights, arguments and one arena."""

import hashlib
import struct
from dataclasses import dataclass, field

import torch

from trihex import arena
from trihex.arena import Lifetime, whole_lines
from trihex.command import Error
from trihex.freezing import Frozen
from trihex.kernel import LINE_BYTES, Kernel
from trihex.launch import UNKNOWN, Launch, Memory, Origin, Pointer
from trihex.tracing import Stored, Trace, values_by_step

ADDRESS_SPACE_BYTES = 2**31
DIGEST_BYTES = 16


@dataclass(frozen=True)
class Place:
    """So many bytes past a member of the model's argument struct."""

    base: str
    offset: int = 0


@dataclass(frozen=True)
class Port:
    """An input or output. `member` is its name in C, and `label` its name in Python."""

    member: str
    label: str
    tensor: torch.Tensor

    @property
    def size(self) -> int:
        return self.tensor.numel() * self.tensor.element_size()


@dataclass(frozen=True)
class Step:
    name: str
    kernel: Kernel
    grid: tuple[int, int, int]
    arguments: list[Place | int | float]
    scratch: Place
    origin: Origin = UNKNOWN
    values: tuple[str, ...] = ()  # of the captured graph, which it stores
    live_bytes: int = 0  # of the arena


@dataclass
class Program:
    inputs: list[Port]
    outputs: list[Port]
    threads: int
    steps: list[Step] = field(default_factory=list)
    copies: list[tuple[Port, Place]] = field(default_factory=list)  # outputs made elsewhere
    stored: list[tuple[Stored, Place]] = field(default_factory=list)  # the places of whole storages
    weights: bytearray = field(default_factory=bytearray)
    arena_bytes: int = 0
    peak_live_bytes: int = 0

    @property
    def digest(self) -> tuple[int, ...]:
        """The words that the weights start with, which tell them from those of another export."""
        return struct.unpack_from(f"<{DIGEST_BYTES // 4}I", self.weights)


def ports(kind: str, tensors: dict[str, torch.Tensor]) -> list[Port]:
    return [Port(f"{kind}{i}", label, tensor) for i, (label, tensor) in enumerate(tensors.items())]


def pointers(launch: Launch) -> list[Pointer]:
    return [argument for argument in launch.arguments if isinstance(argument, Pointer)]


class Planner:
    """Gives every storage that the trace touches a place."""

    def __init__(self, frozen: Frozen, trace: Trace, kernels: list[Kernel], threads: int) -> None:
        self.trace, self.kernels = trace, kernels
        self.values = values_by_step(frozen, trace)
        self.buffers: list[Lifetime] = []
        self.program = Program(
            ports("input", frozen.inputs), ports("output", frozen.expected), threads
        )
        self.places = {Memory(port.tensor): Place(port.member) for port in self.program.inputs}
        self.computed = {
            argument.memory
            for launch, kernel in zip(trace.launches, kernels, strict=True)
            for argument, parameter in zip(launch.arguments, kernel.parameters, strict=True)
            if isinstance(argument, Pointer) and parameter.written
        } - {Memory(tensor) for tensor in frozen.arguments()}

    def place_outputs(self) -> list[tuple[Port, Pointer]]:
        """Kernels write straight into the caller's outputs. Returns those for which they cannot."""
        elsewhere = []
        for port, tensor in zip(self.program.outputs, self.trace.outputs, strict=True):
            assert tensor.is_contiguous() and tensor.shape == port.tensor.shape
            memory = Memory(tensor)
            if memory.size == port.size and memory in self.computed and memory not in self.places:
                self.places[memory] = Place(port.member)
            else:
                elsewhere.append((port, Pointer.to(tensor)))
        return elsewhere

    def place_weight(self, memory: Memory) -> None:
        weights = self.program.weights
        if not weights:
            weights += bytes(LINE_BYTES)  # for the digest
        self.places[memory] = Place("weights", len(weights))
        weights += memory.array().tobytes().ljust(whole_lines(memory.size), b"\0")

    def place_the_rest(self, uses: list[list[Pointer]]) -> list[Place]:
        """Returns the place of each step's scratch, which lives for that step alone."""
        lifetimes: dict[Memory, Lifetime] = {}
        for step, used in enumerate(uses):
            for memory in (pointer.memory for pointer in used):
                if memory in self.places:
                    continue
                if memory in self.computed:
                    first = lifetimes[memory].first if memory in lifetimes else step
                    lifetimes[memory] = Lifetime(memory.size, first, step)
                else:
                    self.place_weight(memory)
        buffers = list(lifetimes.values())
        for step, kernel in enumerate(self.kernels):
            threads = 1 if kernel.serial else self.program.threads
            buffers.append(Lifetime(whole_lines(kernel.scratch_bytes) * threads, step, step))
        plan, self.buffers = arena.plan(buffers), buffers
        self.program.arena_bytes = plan.size
        self.program.peak_live_bytes = arena.peak_live_bytes(buffers)
        places = [Place("arena", offset) for offset in plan.offsets]
        self.places.update(zip(lifetimes, places, strict=False))
        return places[len(lifetimes) :]

    def place_of(self, pointer: Pointer) -> Place:
        start = self.places[pointer.memory]
        return Place(start.base, start.offset + pointer.offset)

    def plan(self) -> Program:
        program, launches = self.program, self.trace.launches
        elsewhere = self.place_outputs()
        uses = [*map(pointers, launches), [pointer for _, pointer in elsewhere]]
        scratches = self.place_the_rest(uses)
        for launch, kernel, scratch in zip(launches, self.kernels, scratches, strict=True):
            arguments = [
                self.place_of(a) if isinstance(a, Pointer) else a for a in launch.arguments
            ]
            time = len(program.steps)
            notes = launch.origin, self.values[time], arena.live_bytes(self.buffers, time)
            program.steps.append(Step(launch.name, kernel, launch.grid, arguments, scratch, *notes))
        program.copies = [(port, self.place_of(pointer)) for port, pointer in elsewhere]
        program.stored = [(x, self.places[Memory(x.tensor)]) for x in self.trace.stored]
        if program.weights:
            program.weights[:DIGEST_BYTES] = hashlib.sha256(program.weights).digest()[:DIGEST_BYTES]
        if (total := len(program.weights) + program.arena_bytes) >= ADDRESS_SPACE_BYTES:
            raise Error(f"the weights and the arena take {total:,} bytes; the limit is 2 GiB")
        return program
