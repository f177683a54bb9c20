"""From a model to a library for firmware."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import torch

from trihex import command, firmware, page, trial
from trihex.checking import compare, errors_by_value
from trihex.command import Error, StrPath, Target
from trihex.failures import explained
from trihex.freezing import Inputs, freeze
from trihex.inductor import running
from trihex.kernel import Kernel, check_identifier, compile_ttir, with_private_atomics
from trihex.launch import Launch
from trihex.loading import Source, load
from trihex.measurements import Measurement, with_errors
from trihex.program import Planner, Program
from trihex.progress import stage
from trihex.report import Layer, Output, Report
from trihex.simulation import simulating_driver
from trihex.tracing import trace

MAX_THREADS = 16


def compile_all(launches: list[Launch], target: Target, name: str, progress: bool) -> list[Kernel]:
    """The kernel of each launch. Those that repeat are compiled, and linked, once."""
    sources = list(dict.fromkeys(launch.ttir for launch in launches))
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
        kernels[launch.ttir].warn(launch.name)
    return [kernels[launch.ttir] for launch in launches]


def try_library(
    program: Program, name: str, target: Target, folder: Path, progress: bool
) -> tuple[tuple[list[torch.Tensor], trial.Tensors], list[Measurement], list[Measurement]]:
    """The results and each launch's counts; then, if it has threads, the counts on only one."""
    with stage("simulating the launches", progress, len(program.steps)) as advance:
        trial.link(program, name, target, folder)
        counts = trial.run(program, target, folder, advance)
    results = trial.read_results(program, folder)
    if program.threads == 1:
        return results, counts, []
    with stage("simulating them on one thread", progress, len(program.steps)) as advance:
        return results, counts, trial.run(program, target, folder, advance, on_one_thread=True)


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
    model: Source,
    example_inputs: Inputs | StrPath | None = None,
    folder: StrPath | None = None,
    *,
    name: str = "model",
    board: StrPath = "v73",
    math: str = "default",
    hvx: bool = True,
    threads: int = 1,
    check: bool = True,
    tolerance: float | None = None,
    packet_limit: int | None = None,
    progress: bool = True,
) -> Report:
    """Writes libNAME.a, NAME.h and NAME.weights, for inputs of the examples' shapes and types,
    and the report as NAME.html.

    `model` is a module, a function, an ExportedProgram or the path of a .pt2 file. `example_inputs`
    is a tensor, a sequence of arguments or a mapping of keyword arguments; the last two kinds of
    model have their own, so the folder may come second.

    The arena gets scratch for up to `threads` threads. With `check`, the library runs under the
    simulator, and a MismatchWarning says if an element is further from eager PyTorch's than
    `tolerance` times its magnitude, or the output's typical one if that is larger.
    """
    example_inputs, folder = inputs_and_folder(example_inputs, folder)
    target = Target(board, math, hvx, packet_limit)
    check_identifier(name)
    if not 1 <= threads <= MAX_THREADS:
        raise Error(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    with explained("load", model):
        model, example_inputs = load(model, example_inputs)
    with explained("export", model):
        command.check_setup(target, Path(folder))
        driver = simulating_driver(target)
        with torch.no_grad(), running(driver):
            with stage("capturing the model", progress):
                frozen = freeze(model, example_inputs, math)
            with stage("generating kernels with Inductor", progress):
                traced = trace(frozen, driver.trial, math)
        kernels = compile_all(traced.launches, target, name, progress)
        program = Planner(frozen, traced, kernels, threads).plan()

        outputs: list[Output] = []
        layers: list[Layer] = []
        counts: list[Measurement] = []
        alone: list[Measurement] = []
        with tempfile.TemporaryDirectory(prefix="trihex-") as temporary:
            work = Path(temporary)
            with stage("linking", progress):
                files = firmware.build_library(program, name, target, work)
            if check:
                results, counts, alone = try_library(program, name, target, work, progress)
                with torch.no_grad(), running(driver):
                    outputs, layers = compare(*results, frozen, tolerance)
                    counts = with_errors(counts, errors_by_value(frozen.original, *results))
            memory = (program.arena_bytes, program.peak_live_bytes, len(program.weights))
            stack = firmware.stack_bytes(program)
            report = Report([], outputs, counts, *memory, stack, alone, layers, frozen.in_float)
            files.append(page.write(report, name, target, work))
            return replace(report, files=deliver(files, Path(folder)))
