"""Checks random kernels against the oracle. A seed decides the kernel, its data and the options."""

from __future__ import annotations

import argparse
import collections
import functools
import itertools
import random
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from kernels import BY_NAME, generate
from launch import Launch, difference, write_case
from oracle import Undefined
from shrink import shrink

BATCH = 16  # consecutive seeds share their options
MODES = ["default"] * 5 + ["fast"] * 2 + ["strict"]
BOARDS = ["v73"] * 4 + ["v75", "v69", "v68", "v68", "v66"]


@dataclass(frozen=True)
class Options:
    mode: str
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Choices:
    """What a seed picks from."""

    families: list[str]
    boards: list[str]
    modes: list[str]


def options_of(seed: int, choices: Choices) -> Options:
    source = random.Random(f"batch {seed // BATCH}")
    mode = source.choice(choices.modes)
    flags = [f"--math={mode}", f"--board={source.choice(choices.boards)}"]
    flags += ["--misalign"] * (source.random() < 0.4) + ["--no-hvx"] * (source.random() < 0.05)
    flags += [f"--threads={source.choice([2, 3])}"] * (source.random() < 0.3)
    return Options(mode, tuple(flags))


def write_seed(seed: int, choices: Choices, folder: Path) -> Launch:
    """Draws kernels until one has an answer that every correct compiler must give."""
    options = options_of(seed, choices)
    for attempt in itertools.count():
        family, launch = generate(seed, attempt, options.mode, choices.families)
        origin = f"tests/differential, seed {seed} ({family}), for {' '.join(options.flags)}"
        try:
            write_case(launch, folder, origin)
        except Undefined:
            continue
        return launch
    raise AssertionError


def check(runner: list[str], folder: Path, flags: tuple[str, ...]) -> str | None:
    """What is wrong with a run of the case, if anything. `runner` is trihex and its overrides."""
    with tempfile.TemporaryDirectory() as results:
        command = [runner[0], "run", str(folder), "--out", results, *flags, *runner[1:]]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            return result.stderr.strip() or f"error: exit status {result.returncode}"
        return difference(folder, Path(results))


def symptom(message: str) -> str:
    """What stays the same while a failure shrinks."""
    error = re.search(r"error: (.{0,30})", message)
    return re.sub(r"\d+", "", error[1]) if error else "a wrong result"


def write_smallest(runner: list[str], seed: int, choices: Choices, folder: Path) -> None:
    flags = options_of(seed, choices).flags
    launch = write_seed(seed, choices, folder)
    first = check(runner, folder, flags)
    if not first:
        print(f"seed {seed} passes")
        return

    def message_of(trial: Launch) -> str | None:
        shutil.rmtree(folder, ignore_errors=True)
        try:
            write_case(trial, folder, f"tests/differential, seed {seed}, shrunk")
        except Undefined:
            return None
        return check(runner, folder, flags)

    def still_fails(trial: Launch) -> bool:
        message = message_of(trial)
        return message is not None and symptom(message) == symptom(first)

    message = message_of(shrink(launch, still_fails))
    print(f"trihex run {' '.join(flags)} {folder}\n{message}")


def failure(runner: list[str], choices: Choices, out: Path, seed: int) -> str | None:
    """Checks one seed, and keeps its case only if it fails."""
    folder = out / str(seed)
    shutil.rmtree(folder, ignore_errors=True)
    write_seed(seed, choices, folder)
    message = check(runner, folder, options_of(seed, choices).flags)
    if not message:
        shutil.rmtree(folder)
    return message


def run(runner: list[str], seeds: list[int], choices: Choices, out: Path, jobs: int) -> int:
    symptoms: collections.Counter[str] = collections.Counter()
    with ProcessPoolExecutor(jobs) as pool:
        messages = pool.map(functools.partial(failure, runner, choices, out), seeds)
        for seed, message in zip(seeds, messages, strict=True):
            if message:
                symptoms[symptom(message)] += 1
                flags = " ".join(options_of(seed, choices).flags)
                print(f"FAIL {flags} {out / str(seed)}: {message}", flush=True)
    for text, count in symptoms.most_common():
        print(f"{count:6} {text}")
    print(f"{len(seeds) - symptoms.total()} kernels passed, {symptoms.total()} failed")
    return 1 if symptoms else 0


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="+", type=seed_range, help="such as 7 or 0-999")
    parser.add_argument("--out", type=Path, required=True, help="keeps the cases that fail")
    parser.add_argument(
        "--family", action="append", default=[], choices=BY_NAME, help="draw only these"
    )
    parser.add_argument("--board", action="append", help="pick only among these")
    parser.add_argument("--math", action="append", choices=sorted(set(MODES)), help="likewise")
    parser.add_argument("--trihex", default="trihex")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    parser.add_argument("--shrink", action="store_true", help="cut each failing kernel down")
    parser.add_argument("--no-hvx", action="store_true", help="check only the scalar code")
    parser.add_argument("--fast", action="store_true", help="break the promise, to test the oracle")
    arguments = parser.parse_args()
    runner = [arguments.trihex, *["--no-hvx"] * arguments.no_hvx, *["--math=fast"] * arguments.fast]
    seeds = list(itertools.chain(*arguments.seeds))
    choices = Choices(arguments.family, arguments.board or BOARDS, arguments.math or MODES)
    if not arguments.shrink:
        return run(runner, seeds, choices, arguments.out, arguments.jobs)
    for seed in seeds:
        write_smallest(runner, seed, choices, arguments.out / f"{seed}-shrunk")
    return 0


if __name__ == "__main__":
    sys.exit(main())
