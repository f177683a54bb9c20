"""Writes a model's launches as cases, for `trihex check`."""

import contextlib
import io
import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from trihex.capture.capturing import Inputs, Model
from trihex.check.calls import first_call
from trihex.check.checking import Checker
from trihex.check.tolerance import default_tolerance, least_scale, nudged, rounding_noise
from trihex.codegen import ties
from trihex.codegen.inductor import HostOpWarning, running
from trihex.codegen.tracing import run_frozen
from trihex.driver import addresses, command
from trihex.driver.command import Error, StrPath, Target
from trihex.driver.failures import explained
from trihex.driver.launch import Buffer, Case, Launch, Memory
from trihex.driver.progress import stage
from trihex.driver.triton_backend import Driver
from trihex.passes.freezing import Frozen, freeze
from trihex.simulation import simulating_driver

ORIGIN = "trihex.record"
FLOAT_TYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}


def floats_in(buffer: Buffer) -> torch.Tensor:
    return torch.from_numpy(buffer.array).view(FLOAT_TYPES[buffer.type])


def run_nudged(launch: Launch, target: Target) -> dict[Memory, torch.Tensor]:
    """The float buffers after a run on inputs that are an ulp away. No tensor changes."""
    case = detached_case(launch, target)
    floats = {m: floats_in(b) for m, b in case.buffers.items() if b.type in FLOAT_TYPES}
    for tensor in floats.values():
        tensor.copy_(nudged(tensor))
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            case.run()
    except Error:  # an input was at the edge of what is valid
        return {}
    return floats


def expect(buffer: Buffer, from_nudged: torch.Tensor | None, folder: Path) -> None:
    """The tolerance leaves room for another board or math mode to sum in another order."""
    buffer.entry["expect"] = f"{buffer.entry['name']}.expect.npy"
    np.save(folder / buffer.entry["expect"], buffer.array)
    if dtype := FLOAT_TYPES.get(buffer.type):
        share, expected = default_tolerance(dtype), floats_in(buffer)
        atol = max(share / 10 * least_scale(expected), rounding_noise(expected, from_nudged))
        buffer.entry.update(rtol=share, atol=atol)


def detached_case(launch: Launch, target: Target) -> Case:
    """A case that works on copies of the launch's tensors."""
    case = Case(launch, target)
    for buffer in case.buffers.values():
        buffer.array = buffer.array.copy()
        # What a kernel never reads may be leftovers of this process's heap.
        if not buffer.read:
            buffer.array[:] = 0
            del buffer.entry["data"]
            buffer.entry["size"] = buffer.array.size
    return case


def write_case(launch: Launch, target: Target, folder: Path) -> int:
    """Runs the launch as well. Returns its packets."""
    addresses.refuse(launch)
    folder.mkdir()
    (folder / "kernel.ttir").write_text(launch.ttir, encoding="utf-8")
    case, from_nudged = detached_case(launch, target), run_nudged(launch, target)
    case.save_buffers(folder)
    case.run()
    for memory, buffer in case.buffers.items():
        if buffer.written:
            expect(buffer, from_nudged.get(memory), folder)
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


def run_once(frozen: Frozen, driver: Driver, math: str) -> list[torch.Tensor]:
    """The outputs, and then what the call changes. It works on a copy of the state."""
    state = {name: replace(x, initial=x.initial.clone()) for name, x in frozen.state.items()}
    outputs = run_frozen(replace(frozen, state=state), driver, warn_of_host_ops, math)
    tensors = frozen.inputs | {name: buffer.initial for name, buffer in state.items()}
    return outputs + [tensors[name] for name in frozen.changed]


def replace_cases(work: Path, names: list[str], folder: Path) -> None:
    for entry in (folder / name for name in names):
        if entry.exists() and not is_recorded(entry):
            raise Error(f"{entry} is in the way, and is not a recorded case")
    for entry in filter(is_recorded, list(folder.iterdir())):
        shutil.rmtree(entry)
    for name in names:
        os.rename(work / name, folder / name)


def record(
    model: Model,
    example_inputs: Inputs,
    folder: StrPath,
    *,
    board: StrPath = "v73",
    math: str = "default",
    hvx: bool = True,
    tolerance: float | None = None,
    packet_limit: int | None = None,
    progress: bool = True,
) -> list[Path]:
    """Writes a case for each launch of the kernels that `export` would ship, and returns them.

    A case expects what the simulator computed here. The model's outputs are compared with eager
    PyTorch's as in `export`. Cases recorded in `folder` before are replaced; nothing else is.
    """
    target, folder = Target(board, math, hvx, packet_limit), Path(folder)
    with explained("record", model):
        command.check_setup(target, folder)
        simulating = simulating_driver(target)
        with torch.no_grad(), running(simulating), stage("capturing the model", progress):
            frozen = freeze(model, example_inputs, math)
            call = first_call(frozen)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".trihex-", dir=folder) as work:
            names: list[str] = []

            def write(launch: Launch) -> int:
                names.append(f"{len(names):04}_{launch.name:.64}")
                with stage(f"recording {names[-1]}", progress):
                    return write_case(launch.on_lines(), target, Path(work, names[-1]))

            stored: dict[str, torch.Tensor] = {}
            with torch.no_grad(), ties.observing(lambda name, x: stored.update({name: x.clone()})):
                driver = Driver(write, simulating.trial)
                values = run_once(frozen, driver, math)
            with torch.no_grad(), running(simulating):
                Checker(tolerance).compare(values, stored, call)
            replace_cases(Path(work), names, folder)
        return [folder / name for name in names]
