"""Takes what may be given as a model: entry points, each perhaps an ExportedProgram or a file."""

import logging
import os
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
import torch.ao.quantization.fx._decomposed  # registers the ops that a quantized file names
from torch.export import ExportedProgram

from trihex.capture.capturing import Call, Inputs, Model
from trihex.driver.command import Error, StrPath
from trihex.driver.failures import causes
from trihex.driver.kernel import check_identifier

Source = Model | ExportedProgram | StrPath


@dataclass(frozen=True)
class Entry:
    """One entry point of a library. The fields are as in `export`."""

    model: Source
    example_inputs: Inputs | None = None
    dynamic_shapes: Any = None


Loaded = tuple[Model | ExportedProgram, Inputs, Any]


def check_archive(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            names, damaged = {Path(name).name for name in archive.namelist()}, archive.testzip()
            # In a file that has lost its end, zipfile finds an archive that is nested in it.
            if all(member.header_offset for member in archive.infolist()):
                raise zipfile.BadZipFile
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from error
    except zipfile.BadZipFile as error:
        raise Error(f"{path} is not a .pt2 file, or is cut short") from error
    if damaged:
        raise Error(f"{path} is damaged: the checksum of {damaged} is wrong")
    if "archive_format" not in names and "data.pkl" in names:
        raise Error(f"{path} is from torch.save or TorchScript, not from torch.export.save")


def read(path: Path) -> ExportedProgram:
    check_archive(path)
    # torch logs the cause, and then raises an error that does not name it.
    log, kept = logging.getLogger("torch.export"), BufferingHandler(capacity=100)
    try:
        with path.open("rb") as file, patch.object(log, "callHandlers", kept.handle):
            return torch.export.load(file)
    except Exception as error:
        logged = [record.exc_info[1] for record in kept.buffer if record.exc_info]
        *_, cause = causes(logged[0] if logged else error)
        raise Error(f"cannot load {path}: {type(cause).__name__}: {cause}") from error


def saved_inputs(program: ExportedProgram) -> Call:
    if program.example_inputs is None:
        raise Error("the program holds no example inputs: pass example_inputs")
    return Call(*program.example_inputs)


def share_buffers(program: ExportedProgram, seen: dict[str, torch.Tensor]) -> None:
    """Files cannot share a tensor, so their buffers of equal name and value are taken for one."""
    for name, tensor in program.named_buffers():
        other = seen.setdefault(name, tensor)
        if other.dtype == tensor.dtype and torch.equal(other, tensor):
            (program.state_dict if name in program.state_dict else program.constants)[name] = other


def load(entry: Entry, buffers: dict[str, torch.Tensor]) -> Loaded:
    """The inputs are those given, or else the program's own."""
    source, inputs = entry.model, entry.example_inputs
    if isinstance(source, str | os.PathLike):
        source = read(Path(source))
        share_buffers(source, buffers)
    if inputs is None:
        if not isinstance(source, ExportedProgram):
            raise Error("example_inputs may be left out only for an ExportedProgram or a .pt2 file")
        inputs = saved_inputs(source)
    return source, inputs, entry.dynamic_shapes


def check_entries(entries: Mapping[str, Entry]) -> None:
    if not entries or not all(isinstance(entry, Entry) for entry in entries.values()):
        raise Error("a mapping of entry points must give a trihex.Entry for each name")
    for name in entries:
        check_identifier(name)
        if re.fullmatch(r"[kK]\d+", name):
            raise Error(f"an entry point cannot be named {name}, as a kernel may be")
    if len({name.upper() for name in entries}) < len(entries):
        raise Error("the names of entry points must differ in more than their case")


def load_entries(
    model: Source | Mapping[str, Entry], inputs: Inputs | None, dynamic_shapes: Any
) -> dict[str, Loaded]:
    """By name. That of a model's only entry point is empty."""
    if not isinstance(model, Mapping):
        return {"": load(Entry(model, inputs, dynamic_shapes), {})}
    check_entries(model)
    if inputs is not None or dynamic_shapes is not None:
        raise Error("each entry point has its own example_inputs and dynamic_shapes")
    buffers: dict[str, torch.Tensor] = {}
    return {name: load(entry, buffers) for name, entry in model.items()}
