"""Runs an exported library under the simulator, on the example inputs."""

import json
from collections.abc import Callable
from pathlib import Path

import torch

from trihex import command
from trihex.command import Target
from trihex.firmware import render
from trihex.launch import Counts, Memory
from trihex.program import Port, Program


def parse_output(port: Port, line: str) -> torch.Tensor:
    tensor = torch.empty(port.tensor.shape, dtype=port.tensor.dtype)
    Memory(tensor).array()[:] = bytearray.fromhex(line)
    return tensor


def link(program: Program, name: str, target: Target, folder: Path) -> None:
    for port in program.inputs:
        Memory(port.tensor).array().tofile(folder / f"{port.member}.bin")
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
) -> tuple[list[torch.Tensor], list[Counts]]:
    """Runs what `link` made. L2 starts empty, and each step finds in it what the last one left."""
    flags = [f"--board={target.board}", *target.limit_flags(), "--cold", "--counts=counts.json"]
    lines = command.run(
        ["sim", *flags, "./run-once.elf", *(["alone"] if on_one_thread else [])],
        folder,
        on_line=lambda line: line == "step\n" and after_step(),
    ).splitlines()[len(program.steps) :]
    outputs = [parse_output(port, line) for port, line in zip(program.outputs, lines, strict=True)]
    marks = json.loads((folder / "counts.json").read_text())["marks"]
    counts = [
        Counts.of(step.name, {key: end[key] - start[key] for key in end})
        for step, start, end in zip(program.steps, marks[:-1:2], marks[1::2], strict=True)
    ]
    return outputs, counts
