"""Writes a model's launches as cases, for `trihex check`."""

import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from trihex import command
from trihex.command import Error, StrPath, Target
from trihex.freezing import Inputs, Model, freeze
from trihex.inductor import HostOpWarning, running
from trihex.launch import Buffer, Case, Launch
from trihex.progress import stage
from trihex.report import compare, default_tolerance, largest_finite
from trihex.simulation import simulating_driver
from trihex.tracing import run_frozen
from trihex.triton_backend import Driver

ORIGIN = "trihex.record"
FLOAT_TYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}


def expect(buffer: Buffer, folder: Path) -> None:
    """The tolerance leaves room for another board or math mode to sum in another order."""
    buffer.entry["expect"] = f"{buffer.entry['name']}.expect.npy"
    np.save(folder / buffer.entry["expect"], buffer.array)
    if dtype := FLOAT_TYPES.get(buffer.type):
        fraction = default_tolerance(dtype)
        largest = largest_finite(torch.from_numpy(buffer.array.copy()).view(dtype))
        buffer.entry.update(rtol=fraction, atol=fraction / 10 * largest)


def write_case(launch: Launch, target: Target, folder: Path) -> int:
    """Runs the launch as well. Returns its packets."""
    folder.mkdir()
    (folder / "kernel.ttir").write_text(launch.ttir, encoding="utf-8")
    case = Case(launch, target)
    for buffer in case.buffers.values():
        buffer.array = buffer.array.copy()
        # What a kernel never reads may be leftovers of this process's heap.
        if not buffer.read:
            buffer.array[:] = 0
            del buffer.entry["data"]
            buffer.entry["size"] = buffer.array.size
    case.save_buffers(folder)
    case.run()
    for buffer in case.buffers.values():
        if buffer.written:
            expect(buffer, folder)
    case.save_json(folder, {"kernel": "kernel.ttir", "origin": ORIGIN})
    return Case(launch, target).run().packets


def is_recorded(entry: Path) -> bool:
    try:
        return bool(json.loads((entry / "case.json").read_bytes())["origin"] == ORIGIN)
    except (OSError, ValueError, KeyError, TypeError):
        return False


def warn_of_host_ops(code: Callable[..., Any], host_ops: list[str]) -> Callable[..., Any]:
    if host_ops:
        message = f"these ops run on the host, so no case covers them: {', '.join(host_ops)}"
        warnings.warn(message, HostOpWarning, stacklevel=1)
    return code


def record(
    model: Model,
    example_inputs: Inputs,
    folder: StrPath,
    *,
    board: StrPath = "v73",
    math: str = "default",
    hvx: bool = True,
    tolerance: float | None = None,
    progress: bool = True,
) -> list[Path]:
    """Writes a case for each launch of the kernels that `export` would ship, and returns them.

    A case expects what the simulator computed here. The model's outputs are compared with eager
    PyTorch's as in `export`. Cases recorded in `folder` before are replaced; nothing else is.
    """
    target, folder = Target(board, math, hvx), Path(folder)
    command.check_setup(target, folder)
    simulating = simulating_driver(target)
    with torch.no_grad(), running(simulating), stage("capturing the model", progress):
        frozen = freeze(model, example_inputs)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".trihex-", dir=folder) as work:
        names: list[str] = []

        def write(launch: Launch) -> int:
            names.append(f"{len(names):04}_{launch.name:.64}")
            with stage(f"recording {names[-1]}", progress):
                return write_case(launch.on_lines(), target, Path(work, names[-1]))

        with torch.no_grad():
            values = run_frozen(frozen, Driver(write, simulating.trial), warn_of_host_ops)
        compare(values, frozen.expected, tolerance)
        for entry in (folder / name for name in names):
            if entry.exists() and not is_recorded(entry):
                raise Error(f"{entry} is in the way, and is not a recorded case")
        for entry in filter(is_recorded, list(folder.iterdir())):
            shutil.rmtree(entry)
        for name in names:
            os.rename(Path(work, name), folder / name)
    return [folder / name for name in names]
