"""Runs an exported library under the simulator: a reset, and then the calls of the check."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import torch

from trihex.check.calls import Expected, Tensors
from trihex.check.measurements import Measurement, measure
from trihex.driver import command
from trihex.driver.command import Error, Target
from trihex.driver.launch import Counts, Memory
from trihex.driver.sizes import evaluate
from trihex.library.firmware import render
from trihex.library.program import Library, Place, Port

Results = tuple[list[torch.Tensor], Tensors]


def results_of(library: Library, call: Expected) -> Iterator[tuple[Place, torch.Tensor]]:
    """Where the library leaves each result of the call, and an empty tensor like it."""
    program, frozen = library.programs[call.entry], call.frozen

    def of_port(port: Port) -> tuple[Place, torch.Tensor]:
        shape = [evaluate(axis, call.sizes) for axis in port.shape]
        return Place(port.member), torch.empty(shape, dtype=port.dtype)

    yield from map(of_port, program.outputs)
    inputs = {port.label: port for port in program.inputs}
    for name in frozen.changed:
        if buffer := frozen.state.get(name):
            yield Place("state", library.slots[buffer].offset), torch.empty_like(buffer.initial)
        else:
            yield of_port(inputs[name])


def read_results(library: Library, calls: list[Expected], folder: Path) -> list[Results]:
    """For each call, its results and the stored values by name. A storage may hold several of
    those in turn."""
    found = []
    with (folder / "results.bin").open("rb") as file:
        for call in calls:
            stored, results = {}, [tensor for _, tensor in results_of(library, call)]
            for value, _ in library.programs[call.entry].stored:
                file.readinto(Memory(value.tensor).array().data)
                stored[value.name] = value.tensor.clone(memory_format=torch.contiguous_format)
            for result, (label, expected) in zip(results, call.results.items(), strict=True):
                if result.shape != expected.shape:
                    shapes = f"{list(result.shape)}, but {list(expected.shape)} in eager PyTorch"
                    raise Error(f"{label} has the shape {shapes}: narrow dynamic_shapes")
                file.readinto(Memory(result).array().data)
            found.append((results, stored))
    return found


def link(library: Library, calls: list[Expected], target: Target, folder: Path) -> None:
    with (folder / "inputs.bin").open("wb") as file:
        for tensor in (tensor for call in calls for tensor in call.call.tensors()):
            file.write(Memory(tensor).array().data)
    (folder / "results.bin").touch()
    render("trial.c", folder / "run-once.c", library, calls=calls, results_of=results_of)
    inputs = ["run-once.c", f"lib{library.name}.a"]
    options = ["--kind=sim", "-o", "run-once.elf", "--name=run_once_kernels"]
    command.run(["image", *inputs, *options, *target.flags()], folder)


def run(
    library: Library,
    calls: list[Expected],
    target: Target,
    folder: Path,
    after_step: Callable[[], object],
    on_one_thread: bool = False,
) -> list[list[Measurement]]:
    """Runs what `link` made, and returns the counts of the steps that each call took. L2 is empty
    when a call starts, and each step finds in it what the last one left."""
    flags = [f"--board={target.board}", *target.limit_flags(), "--cold", "--counts=counts.json"]
    said = command.run(
        ["sim", *flags, "--profile", "./run-once.elf", *(["alone"] if on_one_thread else [])],
        folder,
        on_line=lambda line: line.startswith("step") and after_step(),
        on_warnings=lambda profile: None,
    )
    counts = json.loads((folder / "counts.json").read_text())
    marks = zip(counts["marks"], counts["hot_loops"], strict=True)
    measured = []
    for call, lines in zip(calls, said.split("call\n")[1:], strict=True):
        steps = library.programs[call.entry].steps
        taken = [steps[int(line.split()[1])] for line in lines.splitlines()]
        measured.append(
            [
                measure(step, Counts.of(step.name, {x: end[x] - start[x] for x in end}), loop)
                for step, (start, _), (end, loop) in zip(taken, marks, marks, strict=False)
            ]
        )
        next(marks)  # from the last step on
    return measured
