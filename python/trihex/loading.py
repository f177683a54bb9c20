"""Takes an ExportedProgram, or a .pt2 file of one, as a model."""

import logging
import os
import zipfile
from logging.handlers import BufferingHandler
from pathlib import Path
from unittest.mock import patch

import torch
import torch.ao.quantization.fx._decomposed  # registers the ops that a quantized file names
from torch.export import ExportedProgram

from trihex.command import Error, StrPath
from trihex.failures import causes
from trihex.freezing import Call, Inputs, Model

Source = Model | ExportedProgram | StrPath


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
    if any(
        size.name.startswith("s") for sym in program.range_constraints for size in sym.free_symbols
    ):
        raise Error("the program has dynamic shapes: pass example_inputs of the shapes to export")
    return Call(*program.example_inputs)


def load(source: Source, inputs: Inputs | None) -> tuple[Model, Inputs]:
    """Something to call, and the inputs: those given, or else the program's own."""
    if isinstance(source, str | os.PathLike):
        source = read(Path(source))
    if isinstance(source, ExportedProgram):
        return source.module(), saved_inputs(source) if inputs is None else inputs
    if inputs is None:
        raise Error("example_inputs may be left out only for an ExportedProgram or a .pt2 file")
    return source, inputs
