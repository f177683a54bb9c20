"""Runs an exported library under the simulator, on the example inputs."""

import json
from collections.abc import Callable
from pathlib import Path

import torch

from trihex import command
from trihex.command import Target
from trihex.firmware import render
from trihex.launch import Counts, Memory
from trihex.measurements import Measurement, measure
from trihex.program import Program

Tensors = dict[str, torch.Tensor]


def read_results(program: Program, folder: Path) -> tuple[list[torch.Tensor], Tensors]:
    """The outputs, and the stored values by name. A storage may hold several of those in turn."""
    outputs = [torch.empty(port.tensor.shape, dtype=port.tensor.dtype) for port in program.outputs]
    stored = {}
    with (folder / "results.bin").open("rb") as file:
        for value, _ in program.stored:
            file.readinto(Memory(value.tensor).array().data)
            stored[value.name] = value.tensor.clone(memory_format=torch.contiguous_format)
        for output in outputs:
            file.readinto(Memory(output).array().data)
    return outputs, stored


def link(program: Program, name: str, target: Target, folder: Path) -> None:
    for port in program.inputs:
        Memory(port.tensor).array().tofile(folder / f"{port.member}.bin")
    (folder / "results.bin").touch()
    render("trial.c", folder / "run-once.c", name=name, NAME=name.upper(), program=program)
    inputs = ["run-once.c", f"lib{name}.a"]
    options = ["--kind=sim", "-o", "run-once.elf", "--name=run_once_kernels"]
    command.run(["image", *inputs, *options, *target.flags()], folder)


def run(
    program: Program,
    target: Target,
    folder: Path,
    after_step: Callable[[], object],
    on_one_thread: bool = False,
) -> list[Measurement]:
    """Runs what `link` made. L2 starts empty, and each step finds in it what the last one left."""
    flags = [f"--board={target.board}", *target.limit_flags(), "--cold", "--counts=counts.json"]
    command.run(
        ["sim", *flags, "--profile", "./run-once.elf", *(["alone"] if on_one_thread else [])],
        folder,
        on_line=lambda line: line == "step\n" and after_step(),
        on_warnings=lambda profile: None,
    )
    counts = json.loads((folder / "counts.json").read_text())
    marks, loops = counts["marks"], counts["hot_loops"][1::2]
    return [
        measure(step, Counts.of(step.name, {key: end[key] - start[key] for key in end}), loop)
        for step, start, end, loop in zip(
            program.steps, marks[:-1:2], marks[1::2], loops, strict=True
        )
    ]
