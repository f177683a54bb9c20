"""From a model to a library for firmware."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from trihex.capture.capturing import Inputs, capture
from trihex.capture.loading import Entry, Source, load_entries
from trihex.capture.state import State
from trihex.check import page, trial
from trihex.check.calls import Expected, plan_calls
from trihex.check.checking import Checker
from trihex.check.measurements import Measurement, with_errors
from trihex.check.report import CheckedCall, Report
from trihex.codegen.inductor import running
from trihex.codegen.tracing import trace
from trihex.driver import command
from trihex.driver.command import Error, StrPath, Target
from trihex.driver.failures import explained
from trihex.driver.kernel import (
    Kernel,
    check_identifier,
    compile_ttir,
    with_private_atomics,
    without_names,
)
from trihex.driver.launch import Launch
from trihex.driver.progress import stage
from trihex.driver.triton_backend import Driver
from trihex.library import firmware
from trihex.library.planning import Planner
from trihex.library.program import Library
from trihex.passes.freezing import Frozen, freeze_entry
from trihex.simulation import simulating_driver

MAX_THREADS = 16


def compile_all(
    launches: list[Launch], target: Target, name: str, progress: bool
) -> dict[str, Kernel]:
    """The kernel for each launch's TTIR. Those that repeat are compiled, and linked, once."""
    firsts: dict[str, str] = {}
    texts = dict.fromkeys(launch.ttir for launch in launches)
    originals = {ttir: firsts.setdefault(without_names(ttir), ttir) for ttir in texts}
    sources = list(firsts.values())
    symbols = [f"{name}_k{index}" for index in range(len(sources))]
    kernels: dict[str, Kernel] = {}
    with (
        stage("compiling the kernels", progress, len(sources)) as advance,
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        compiled = pool.map(
            compile_ttir, map(with_private_atomics, sources), [target] * len(sources), symbols
        )
        for source, kernel in zip(sources, compiled, strict=True):
            kernels[source] = kernel
            advance()
    for launch in launches:
        kernels[originals[launch.ttir]].warn(launch.name)
    return {ttir: kernels[original] for ttir, original in originals.items()}


def add_programs(
    library: Library, entries: dict[str, Frozen], driver: Driver, target: Target, progress: bool
) -> None:
    with running(driver), stage("generating kernels with Inductor", progress):
        traces = {name: trace(x, driver.trial, target.math) for name, x in entries.items()}
    launches = [launch for traced in traces.values() for launch in traced.launches]
    kernels = compile_all(launches, target, library.name, progress)
    for name, traced in traces.items():
        library.programs[name] = Planner(library, entries[name], traced, kernels).plan()
    library.seal()


def try_library(
    library: Library, calls: list[Expected], target: Target, folder: Path, progress: bool
) -> list[tuple[trial.Results, list[Measurement], list[Measurement]]]:
    """Each call's results and counts; then, if the library has threads, the counts on only one."""
    steps = sum(len(library.programs[call.entry].steps) for call in calls)
    with stage("simulating the launches", progress, steps) as advance:
        trial.link(library, calls, target, folder)
        counts = trial.run(library, calls, target, folder, advance)
    results = trial.read_results(library, calls, folder)
    alone: list[list[Measurement]] = [[] for _ in calls]
    if library.threads > 1:
        with stage("simulating them on one thread", progress, steps) as advance:
            alone = trial.run(library, calls, target, folder, advance, on_one_thread=True)
    return list(zip(results, counts, alone, strict=True))


def check_library(
    library: Library,
    calls: list[Expected],
    target: Target,
    folder: Path,
    tolerance: float | None,
    progress: bool,
) -> list[CheckedCall]:
    checker, checked = Checker(tolerance), []
    tried = try_library(library, calls, target, folder, progress)
    for call, (results, counts, alone) in zip(calls, tried, strict=True):
        judged, layers, errors = checker.compare(*results, call)
        counts = with_errors(counts, errors)
        count = len(call.frozen.expected)
        sizes = [call.sizes[size.symbol] for size in call.frozen.sizes.all]
        outputs, changed = judged[:count], judged[count:]
        checked.append(CheckedCall(call.entry, sizes, outputs, changed, counts, alone, layers))
    return checked


def report_of(library: Library, entries: dict[str, Frozen], calls: list[CheckedCall]) -> Report:
    first = calls[0] if calls else CheckedCall("", [], [], [], [], [], [])
    return Report(
        [],
        first.outputs,
        first.launches,
        library.arena_bytes,
        max(program.peak_live_bytes for program in library.programs.values()),
        len(library.weights),
        firmware.stack_bytes(library),
        first.one_thread,
        first.layers,
        {path: ops for frozen in entries.values() for path, ops in frozen.in_float.items()},
        library.state_bytes,
        calls,
    )


def deliver(files: list[Path], folder: Path) -> list[Path]:
    """Nothing in `folder` changes until every file is complete, and on its file system."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".trihex-", dir=folder) as beside:
        staged = [Path(shutil.move(file, beside)) for file in files]
        return [file.replace(folder / file.name) for file in staged]


def inputs_and_folder(
    second: Inputs | StrPath | None, third: StrPath | None
) -> tuple[Inputs | None, StrPath]:
    if isinstance(second, str | os.PathLike):
        if third is None:
            return None, second
        raise Error("example_inputs must hold tensors, not a path")
    if third is None:
        raise Error("export needs a folder to write to")
    return second, third


def export(
    model: Source | Mapping[str, Entry],
    example_inputs: Inputs | StrPath | None = None,
    folder: StrPath | None = None,
    *,
    name: str = "model",
    dynamic_shapes: Any = None,
    board: StrPath = "v73",
    math: str = "default",
    hvx: bool = True,
    threads: int = 1,
    check: bool = True,
    calls: list[Any] | None = None,
    tolerance: float | None = None,
    packet_limit: int | None = None,
    progress: bool = True,
) -> Report:
    """Writes libNAME.a, NAME.h and NAME.weights, for inputs like the examples, and NAME.html.

    `model` is a module, a function, an ExportedProgram or the path of a .pt2 file. `example_inputs`
    is a tensor, a sequence of arguments or a mapping of keyword arguments; the last two kinds of
    model have their own, so the folder may come second. So it may for a mapping from names to
    entry points, which share their weights, state and arena. `dynamic_shapes` is as in
    `torch.export.export`, with an upper bound on each size.

    The arena gets scratch for up to `threads` threads. With `check`, the library runs under the
    simulator, and a MismatchWarning says if an element is further from eager PyTorch's than
    `tolerance` times its magnitude, or the output's typical one if that is larger. `calls` lists
    the inputs of the calls to check in a row; with entry points, each is a name and inputs.
    """
    example_inputs, folder = inputs_and_folder(example_inputs, folder)
    target = Target(board, math, hvx, packet_limit)
    check_identifier(name)
    if not 1 <= threads <= MAX_THREADS:
        raise Error(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    with explained("load", model):
        entries = load_entries(model, example_inputs, dynamic_shapes)
    with explained("export", model), torch.no_grad():
        command.check_setup(target, Path(folder))
        driver = simulating_driver(target)
        with running(driver), stage("capturing the model", progress):
            captured = {entry: capture(*loaded) for entry, loaded in entries.items()}
            state = State(list(captured.values()))
            frozen = {entry: freeze_entry(x, state, math) for entry, x in captured.items()}
            expected = plan_calls(frozen, state, calls) if check else []
        library = Library(name, threads, state.buffers)
        add_programs(library, frozen, driver, target, progress)

        checked = []
        with tempfile.TemporaryDirectory(prefix="trihex-") as temporary:
            work = Path(temporary)
            with stage("linking", progress):
                files = firmware.build_library(library, target, work)
            if check:
                with running(driver):
                    checked = check_library(library, expected, target, work, tolerance, progress)
            report = report_of(library, frozen, checked)
            files.append(page.write(report, name, target, work))
            return replace(report, files=deliver(files, Path(folder)))
