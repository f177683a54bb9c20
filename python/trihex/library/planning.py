"""Gives every storage that the trace of an entry point touches a place."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from trihex.codegen.control import Control, Copy, Jump
from trihex.codegen.tracing import Trace, values_by_step
from trihex.driver.kernel import Kernel
from trihex.driver.launch import Launch, Memory, Pointer
from trihex.driver.sizes import Shape
from trihex.library import arena
from trihex.library.arena import Lifetime, whole_lines
from trihex.library.program import Library, Place, Port, Program, Step
from trihex.passes.freezing import Frozen


def ports(
    kind: str, tensors: Mapping[str, torch.Tensor], shapes: list[Shape], frozen: Frozen
) -> list[Port]:
    return [
        Port(
            f"{kind}{index}",
            label,
            tensor.dtype,
            shape,
            frozen.sizes.most(math.prod(shape)),
            kind == "output" or label in frozen.changed,
        )
        for index, ((label, tensor), shape) in enumerate(zip(tensors.items(), shapes, strict=True))
    ]


def pointers(op: Launch | Control) -> list[Pointer]:
    operands = op.arguments if isinstance(op, Launch) else vars(op).values()
    return [operand for operand in operands if isinstance(operand, Pointer)]


def through_loops(lifetime: Lifetime, loops: list[tuple[int, int]]) -> Lifetime:
    """What a loop reads from before it must last until the loop ends. Inner loops come first."""
    for start, end in loops:
        if lifetime.first < start <= lifetime.last < end:
            lifetime = replace(lifetime, last=end)
    return lifetime


class Planner:
    def __init__(
        self, library: Library, frozen: Frozen, trace: Trace, kernels: Mapping[str, Kernel]
    ) -> None:
        self.library, self.trace, self.kernels = library, trace, kernels
        self.values = values_by_step(frozen, trace)
        self.buffers: list[Lifetime] = []
        inputs = ports("input", frozen.inputs, list(frozen.input_shapes.values()), frozen)
        outputs = ports("output", frozen.expected, frozen.output_shapes, frozen)
        self.program = Program(inputs, outputs, frozen.sizes, trace.conditions)
        self.places = {
            Memory(tensor): Place(port.member)
            for port, tensor in zip(inputs, frozen.inputs.values(), strict=True)
        }
        for buffer, slot in library.slots.items():
            self.places[Memory(buffer.initial)] = Place("state", slot.offset)
        written = {pointer.memory for op in trace.code for pointer in self.written_by(op)}
        self.computed = written - {Memory(tensor) for tensor in frozen.tensors()}

    def written_by(self, op: Launch | Control) -> list[Pointer]:
        if not isinstance(op, Launch):
            return [op.to] if isinstance(op, Copy) else []
        pairs = zip(op.arguments, self.kernels[op.ttir].parameters, strict=True)
        return [x for x, parameter in pairs if isinstance(x, Pointer) and parameter.written]

    def place_outputs(self) -> list[Copy]:
        """Kernels write straight into the caller's outputs. Returns copies for where they cannot."""
        copies = []
        for port, tensor in zip(self.program.outputs, self.trace.outputs, strict=True):
            assert tensor.is_contiguous() and tensor.dim() == len(port.shape)
            pointer, memory = Pointer.to(tensor), Memory(tensor)
            is_whole = pointer.offset == 0 and memory.size == port.most_elements * tensor.itemsize
            if is_whole and memory in self.computed and memory not in self.places:
                self.places[memory] = Place(port.member)
            else:
                copies.append(Copy(Place(port.member), pointer, port.size))
        return copies

    def lifetimes(self, code: list[Launch | Control]) -> dict[Memory, Lifetime]:
        """Of what goes in the arena. The weights get their places on the way."""
        found: dict[Memory, Lifetime] = {}
        for time, op in enumerate(code):
            for memory in (pointer.memory for pointer in pointers(op)):
                if memory in self.places:
                    continue
                if memory in self.computed:
                    first = found[memory].first if memory in found else time
                    found[memory] = Lifetime(memory.size, first, time)
                else:
                    self.places[memory] = Place("weights", self.library.add_weight(memory))
        jumps = [(code.index(op.label), at) for at, op in enumerate(code) if isinstance(op, Jump)]
        loops = [(start, end) for start, end in jumps if start < end]
        return {memory: through_loops(lifetime, loops) for memory, lifetime in found.items()}

    def place_the_rest(self, code: list[Launch | Control]) -> list[Place]:
        """Returns the place of each launch's scratch, which lives for that step alone."""
        lifetimes = self.lifetimes(code)
        buffers = self.buffers = list(lifetimes.values())
        for time, op in enumerate(code):
            if isinstance(op, Launch):
                kernel = self.kernels[op.ttir]
                threads = 1 if kernel.serial else self.library.threads
                buffers.append(Lifetime(whole_lines(kernel.scratch_bytes) * threads, time, time))
        plan = arena.plan(buffers)
        self.program.arena_bytes = plan.size
        self.program.peak_live_bytes = arena.peak_live_bytes(buffers)
        places = [Place("arena", offset) for offset in plan.offsets]
        self.places.update(zip(lifetimes, places, strict=False))
        return places[len(lifetimes) :]

    def placed(self, operand: Any) -> Any:
        if not isinstance(operand, Pointer):
            return operand
        start = self.places[operand.memory]
        return Place(start.base, start.offset + operand.offset)

    def plan(self) -> Program:
        code = [*self.trace.code, *self.place_outputs()]
        scratches, values = iter(self.place_the_rest(code)), iter(self.values)
        for time, op in enumerate(code):
            if isinstance(op, Launch):
                call = self.kernels[op.ttir], op.grid, list(map(self.placed, op.arguments))
                notes = op.origin, next(values), arena.live_bytes(self.buffers, time)
                self.program.code.append(Step(op.name, *call, next(scratches), *notes))
            else:
                operands = {name: self.placed(value) for name, value in vars(op).items()}
                self.program.code.append(replace(op, **operands))
        self.program.stored = [(x, self.places[Memory(x.tensor)]) for x in self.trace.stored]
        return self.program
