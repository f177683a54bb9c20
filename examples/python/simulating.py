"""Links an example's C with its exported library, and runs that under the simulator."""

import os
import subprocess
from pathlib import Path

import torch


def run_main(name: str, folder: Path, board: str, data: torch.Tensor) -> torch.Tensor:
    """NAME.c gets `data` on standard input, and writes numbers of the same type."""
    command, program = os.environ.get("TRIHEX") or "trihex", folder / f"{name}_main.elf"
    sources = [Path(__file__).with_name(f"{name}.c"), folder / f"lib{name}.a"]
    options = [f"--board={board}", "--kind=sim", "-I", str(folder), "-o", str(program)]
    subprocess.run([command, "image", *sources, *options], check=True)
    (folder / f"{name}.in").write_bytes(data.numpy().tobytes())
    with (folder / f"{name}.in").open("rb") as file:
        simulate = [command, "sim", f"--board={board}", "--packet-limit=0", str(program)]
        output = subprocess.check_output(simulate, stdin=file)
    return torch.frombuffer(bytearray(output), dtype=data.dtype)
