"""Finds and runs the `trihex` command."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import trihex_command

StrPath = str | os.PathLike[str]

LIMIT_REACHED = re.compile(r"(stopped at the limit of \d+ packets)(; --packet-limit changes it)?")


class Error(RuntimeError):
    """Anything that trihex could not do. The message says why."""


@dataclass(frozen=True)
class Target:
    """What to compile for. `board` is a name from `trihex boards`, or a board file.

    `packet_limit` stops a launch under the simulator: 0 is no limit, and None the command's default.
    """

    board: StrPath = "v73"
    math: str = "default"
    hvx: bool = True
    packet_limit: int | None = None

    def __post_init__(self) -> None:
        if self.math not in ("strict", "default", "fast"):
            raise Error(f"math must be 'strict', 'default' or 'fast', not {self.math!r}")
        limit = self.packet_limit
        if limit is not None and not (isinstance(limit, int) and 0 <= limit < 2**63):
            raise Error(f"packet_limit must be an int, and 0 for no limit, not {limit!r}")
        board = os.fspath(self.board)
        # The command runs in other folders than the caller's.
        object.__setattr__(
            self, "board", os.path.abspath(board) if os.path.isfile(board) else board
        )

    def flags(self) -> list[str]:
        return [f"--board={self.board}", f"--math={self.math}", *([] if self.hvx else ["--no-hvx"])]

    def limit_flags(self) -> list[str]:
        return [] if self.packet_limit is None else [f"--packet-limit={self.packet_limit:d}"]


def executable() -> Path:
    """The command that TRIHEX names, or else the one that was installed with this package."""
    chosen = os.environ.get("TRIHEX")
    if found := shutil.which(chosen or trihex_command.PROGRAM):
        return behind_launcher(Path(found).resolve())
    if chosen:
        raise Error(f"TRIHEX is set to {chosen!r}, which is not a program")
    raise Error(
        f"the `trihex` command was not found at {trihex_command.PROGRAM}. Install this package "
        "with pip, or run `make` in a checkout and set TRIHEX to its build/bin/trihex"
    )


@cache
def behind_launcher(path: Path) -> Path:
    """What pip puts on PATH is a script, away from the files that the command uses."""
    with path.open("rb") as file:
        if file.read(2) != b"#!":
            return path
    asked = subprocess.run([path, "--print-prefix"], capture_output=True, check=False)
    program = Path(os.fsdecode(asked.stdout.removesuffix(b"\n")), "bin", "trihex")
    if asked.returncode != 0 or not program.is_file():
        raise Error(f"{path} is not the `trihex` command")
    return program


def run(
    arguments: Sequence[StrPath],
    folder: Path | None = None,
    on_line: Callable[[str], object] | None = None,
    on_warnings: Callable[[str], object] | None = None,
) -> str:
    """Returns the command's output. What it says on standard error is raised, or passed on."""
    lines = []
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            [executable(), *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            errors="replace",
        ) as process,
    ):
        assert process.stdout
        try:
            for line in process.stdout:
                lines.append(line)
                if on_line:
                    on_line(line)
            status = process.wait()
        finally:
            process.terminate()
        errors.seek(0)
        said = errors.read().decode(errors="replace")
    if status != 0:
        said = LIMIT_REACHED.sub(r"\1; packet_limit changes it, and 0 lifts it", said)
        raise Error(said.strip() or f"`trihex {arguments[0]}` ended with status {status}")
    (on_warnings or sys.stderr.write)(said)
    return "".join(lines)


def check_setup(target: Target, folder: Path) -> None:
    """Finds a missing command, an unknown board or a bad folder before minutes of work, not after."""
    with tempfile.NamedTemporaryFile("w", suffix=".ttir") as empty:
        empty.write("module { tt.func public @empty() { tt.return } }")
        empty.flush()
        run(["compile", empty.name, "--emit=ttir", *target.flags()])
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise Error(f"cannot write to {folder}: {nearest} is not a writable folder")
