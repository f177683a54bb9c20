"""Checks random kernels against the oracle. A seed decides the kernel, its data and the options."""

from __future__ import annotations

import argparse
import collections
import itertools
import json
import random
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from kernels import BY_NAME, generate
from launch import Launch, write_case
from oracle import Undefined
from shrink import shrink

BATCH = 16  # consecutive seeds share their options, and one `trihex check`
MODES = ["default"] * 5 + ["fast"] * 2 + ["strict"]
BOARDS = ["v73"] * 4 + ["v75", "v69", "v68", "v68", "v66"]


@dataclass(frozen=True)
class Options:
    mode: str
    flags: tuple[str, ...]


def options_of(seed: int) -> Options:
    source = random.Random(f"batch {seed // BATCH}")
    mode = source.choice(MODES)
    flags = [f"--math={mode}", f"--board={source.choice(BOARDS)}"]
    flags += ["--misalign"] * (source.random() < 0.4) + ["--no-hvx"] * (source.random() < 0.05)
    flags += [f"--threads={source.choice([2, 3])}"] * (source.random() < 0.3)
    return Options(mode, tuple(flags))


def write_seed(seed: int, families: list[str], folder: Path) -> Launch:
    """Draws kernels until one has an answer that every correct compiler must give."""
    options = options_of(seed)
    for attempt in itertools.count():
        family, launch = generate(seed, attempt, options.mode, families)
        origin = f"tests/differential, seed {seed} ({family}), for {' '.join(options.flags)}"
        try:
            write_case(launch, folder, origin)
        except Undefined:
            continue
        return launch
    raise AssertionError


def check(checker: list[str], folders: list[Path], flags: tuple[str, ...]) -> dict[Path, str]:
    """The message of each case that does not pass."""
    command = [*checker, *flags, *map(str, folders)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if not result.stdout:
        sys.exit(result.stderr)
    cases = json.loads(result.stdout)["cases"]
    assert len(cases) == len(folders)
    return {Path(x["name"]): x["message"] for x in cases if x["status"] != "passed"}


def symptom(message: str) -> str:
    """What stays the same while a failure shrinks."""
    error = re.search(r"error: (.{0,30})", message)
    return re.sub(r"\d+", "", error[1]) if error else "a wrong result"


def write_smallest(checker: list[str], seed: int, families: list[str], folder: Path) -> None:
    flags = options_of(seed).flags
    launch = write_seed(seed, families, folder)
    first = check(checker, [folder], flags)
    if not first:
        print(f"seed {seed} passes")
        return

    def message_of(trial: Launch) -> str | None:
        shutil.rmtree(folder, ignore_errors=True)
        try:
            write_case(trial, folder, f"tests/differential, seed {seed}, shrunk")
        except Undefined:
            return None
        return check(checker, [folder], flags).get(folder)

    def still_fails(trial: Launch) -> bool:
        message = message_of(trial)
        return message is not None and symptom(message) == symptom(first[folder])

    message = message_of(shrink(launch, still_fails))
    print(f"trihex check {' '.join(flags)} {folder}\n{message}")


def run(checker: list[str], seeds: list[int], families: list[str], out: Path) -> int:
    symptoms: collections.Counter[str] = collections.Counter()
    for batch, group in itertools.groupby(seeds, lambda seed: seed // BATCH):
        flags = options_of(batch * BATCH).flags
        folders = []
        for seed in group:
            folders.append(out / str(seed))
            shutil.rmtree(folders[-1], ignore_errors=True)
            write_seed(seed, families, folders[-1])
        failures = check(checker, folders, flags)
        for folder in folders:
            if folder not in failures:
                shutil.rmtree(folder)
                continue
            symptoms[symptom(failures[folder])] += 1
            print(f"FAIL {' '.join(flags)} {folder}: {failures[folder]}", flush=True)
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
    parser.add_argument("--trihex", default="trihex")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    parser.add_argument("--shrink", action="store_true", help="cut each failing kernel down")
    parser.add_argument("--no-hvx", action="store_true", help="check only the scalar code")
    arguments = parser.parse_args()
    checker = [arguments.trihex, "check", "--json", f"-j{arguments.jobs}"]
    checker += ["--no-hvx"] * arguments.no_hvx
    seeds = list(itertools.chain(*arguments.seeds))
    if not arguments.shrink:
        return run(checker, seeds, arguments.family, arguments.out)
    for seed in seeds:
        write_smallest(checker, seed, arguments.family, arguments.out / f"{seed}-shrunk")
    return 0


if __name__ == "__main__":
    sys.exit(main())
