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


def run_library(
    program: Program, name: str, target: Target, folder: Path, after_step: Callable[[], object]
) -> tuple[list[torch.Tensor], list[Counts]]:
    for port in program.inputs:
        Memory(port.tensor).array().tofile(folder / f"{port.member}.bin")
    render("trial.c", folder / "run-once.c", name=name, NAME=name.upper(), program=program)
    inputs = ["run-once.c", f"lib{name}.a"]
    command.run(
        [
            "image",
            *inputs,
            "--kind=sim",
            "-o",
            "run-once.elf",
            "--name=run_once_kernels",
            *target.flags(),
        ],
        folder,
    )
    flags = [f"--board={target.board}", *target.limit_flags()]
    lines = command.run(
        ["sim", *flags, "--counts=counts.json", "./run-once.elf"],
        folder,
        on_line=lambda line: line == "step\n" and after_step(),
    ).splitlines()[len(program.steps) :]
    outputs = [parse_output(port, line) for port, line in zip(program.outputs, lines, strict=True)]
    marks = json.loads((folder / "counts.json").read_text())["marks"]
    counts = [
        Counts(step.name, *(end[key] - start[key] for key in ("packets", "hvx_packets", "stalls")))
        for step, start, end in zip(program.steps, marks[:-1:2], marks[1::2], strict=True)
    ]
    return outputs, counts
