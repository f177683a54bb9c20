"""Compiles TTIR to objects, once: they are kept in the user's cache."""

import itertools
import json
import re
import struct
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from pathlib import Path

from trihex.driver import cache, command
from trihex.driver.command import Error, Target

LINE_BYTES = 128
NOTE_OWNER = struct.pack("<I", ord("K")) + b"trihex\0\0"


class ScalarWarning(UserWarning):
    """A kernel spends most of its time on the scalar unit, not on HVX."""


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    pointer: bool
    read: bool
    written: bool


@dataclass(frozen=True)
class Kernel:
    """An object and its header, with what the object's note says about it."""

    symbol: str
    object: Path
    header: Path
    parameters: list[Parameter]
    scratch_bytes: int
    stack_bytes: int
    serial: bool

    @property
    def remarks(self) -> str:
        """What `--report` says."""
        return self.object.with_name("remarks.txt").read_text("utf-8")

    @property
    def warnings(self) -> str:
        return self.object.with_name("warnings.txt").read_text("utf-8").strip()

    def warn(self, name: str) -> None:
        if text := self.warnings:
            warnings.warn(f"{name}: {text}", ScalarWarning, stacklevel=1)


def read_kernel(folder: Path) -> Kernel:
    data = (folder / "kernel.o").read_bytes()
    owner = data.rindex(NOTE_OWNER)
    (size,) = struct.unpack_from("<I", data, owner - 4)
    note = json.loads(data[owner + len(NOTE_OWNER) :][:size])
    return Kernel(
        note["symbol"],
        folder / "kernel.o",
        folder / "kernel.h",
        [Parameter(*(entry[key.name] for key in fields(Parameter))) for entry in note["arguments"]],
        note["scratch_bytes"],
        note["stack_bytes"],
        note["serial"],
    )


def compile_ttir(ttir: str, target: Target, symbol: str = "kernel") -> Kernel:
    folder = cache.entry(ttir, target, symbol)
    if not cache.is_intact(folder):
        cache.prepare(folder)
        # The source stays after a failure, since the error points into it.
        cache.put(folder / "kernel.ttir", ttir.encode())
        outputs = ["-o", f"{folder}/kernel.o", f"--header={folder}/kernel.h", f"--name={symbol}"]
        remarks = command.run(
            ["compile", folder / "kernel.ttir", "--report", *outputs, *target.flags()],
            on_warnings=lambda text: cache.put(folder / "warnings.txt", text.encode()),
        )
        cache.put(folder / "remarks.txt", remarks.encode())
        cache.seal(folder)
    return read_kernel(folder)


def add_attributes(ttir: str, attributes: Mapping[int, Collection[str]]) -> str:
    """To the kernel's arguments, by index. Each replaces any of the same name."""
    entry = re.search(r"tt\.func public .*", ttir)
    assert entry
    argument = re.compile(r'(%[^\s:"]+: [^\s,)]+)(?: \{([^}]*)\})?')
    counter = itertools.count()

    def add(match: re.Match[str]) -> str:
        old = match[2].split(", ") if match[2] else []
        named = {text.split(" = ")[0]: text for text in [*old, *attributes.get(next(counter), [])]}
        return f"{match[1]} {{{', '.join(named.values())}}}" if named else match[0]

    return ttir[: entry.start()] + argument.sub(add, entry[0]) + ttir[entry.end() :]


def promise_lines(ttir: str, indices: Collection[int]) -> str:
    """Marks those arguments, which are pointers, as starting on a 128-byte line."""
    return add_attributes(ttir, dict.fromkeys(indices, [f"tt.divisibility = {LINE_BYTES} : i32"]))


def with_private_atomics(ttir: str) -> str:
    """For buffers that no other thread uses: these atomics need no load-locked, so work in VTCM."""
    update = r"^(\s*\S+ = tt\.atomic_(?:rmw \w+,|cas) \w+), (?:gpu|sys),"
    return re.sub(update, r"\1, cta,", ttir, flags=re.MULTILINE)


def without_names(ttir: str) -> str:
    """Equal for kernels that differ only in their function's name and their source file."""
    return re.sub(r'(?<=tt\.func public @)\w+|(?<= loc\(")[^"\n]*(?=":\d)', "", ttir)


def check_identifier(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise Error(f"name must be a C identifier that starts with a letter, not {name!r}")
