"""Prints a hash of each kernel's object, so that a refactoring can be shown to change none."""

import argparse
import hashlib
import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "differential"))
from kernels import generate
from launch import kernel_text

BOARDS = ["v73", "v68", "v75", "v69", "v66"]
MODES = ["default", "fast", "strict"]
# Neighbours differ in both board and mode, so that a few in a row already cover much.
TARGETS = [[f"--board={BOARDS[i % 5]}", f"--math={MODES[i % 3]}"] for i in range(15)]
TARGETS += [["--no-hvx"]]


def kernels(folders, seeds):
    for folder in folders:
        for path in sorted(folder.rglob("*.ttir")):
            yield str(path.relative_to(folder.parent)), path.read_bytes()
    for seed in range(seeds):
        _, launch = generate(seed, 0, "default", [])
        text = kernel_text(launch.body, [x.divisor * x.is_divisible for x in launch.arguments])
        yield f"seed {seed}", text.encode()


def describe(trihex, name, text, flags):
    command = [trihex, "compile", "-", "-o", "-", *flags]
    result = subprocess.run(command, input=text, capture_output=True, check=False)
    outcome = hashlib.sha256(result.stdout).hexdigest()[:16]
    return f"{f'status {result.returncode}' if result.returncode else outcome}  {name} {' '.join(flags)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trihex")
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, default=0, help="of random kernels, one target each")
    parser.add_argument("--targets", type=int, default=len(TARGETS), help="for each file")
    options = parser.parse_intermixed_args()
    targets = itertools.cycle(TARGETS)
    jobs = [
        (options.trihex, name, text, next(targets))
        for name, text in kernels(options.folders, options.seeds)
        for _ in range(1 if name.startswith("seed ") else options.targets)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for line in pool.map(lambda job: describe(*job), jobs):
            print(line, flush=True)


main()
