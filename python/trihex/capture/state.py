"""Finds a model's state: the buffers that a call changes, and the next call sees."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node

from trihex.capture.capturing import Captured, Function, own_copy, placeholders_of
from trihex.driver.command import Error
from trihex.driver.launch import address, identity

CHANGES = (OutputKind.BUFFER_MUTATION, OutputKind.PARAMETER_MUTATION)


@dataclass(eq=False)
class Buffer:
    """`initial` is a copy of its value at the export, and stands for it in every entry point."""

    label: str
    module: torch.nn.Module
    path: str
    initial: torch.Tensor

    def current(self) -> torch.Tensor:
        """Eager mode may have put another tensor in the buffer's place."""
        tensor: torch.Tensor = attrgetter(self.path)(self.module)
        return tensor


def check_is_not_training(module: torch.nn.Module, path: str) -> None:
    owner = module.get_submodule(path.rpartition(".")[0])
    if isinstance(owner, torch.nn.modules.batchnorm._NormBase) and owner.training:
        raise Error(f"the model changes {path} in place, as it is training: call model.eval()")


class State:
    """Of all entry points: a buffer that one of them changes is no constant for the others."""

    def __init__(self, entries: Sequence[Captured]) -> None:
        self.modules = [entry.module for entry in entries]
        self.found: dict[Any, Buffer] = {}
        for entry in entries:
            for spec in entry.program.graph_signature.output_specs:
                if spec.kind in CHANGES and spec.target:
                    self.add(entry.module, spec.target)
        self.addresses = {address(buffer.current()): buffer for buffer in self.buffers}

    @property
    def buffers(self) -> list[Buffer]:
        return list(self.found.values())

    def add(self, module: torch.nn.Module, path: str) -> None:
        check_is_not_training(module, path)
        tensor = attrgetter(path)(module)
        label = path.split(".", 2)[2] if isinstance(module, Function) else path
        self.found.setdefault(identity(tensor), Buffer(label, module, path, own_copy(tensor)))

    def buffer_of(self, tensor: Any, path: str) -> Buffer | None:
        if not isinstance(tensor, torch.Tensor):
            return None
        buffer, other = self.found.get(identity(tensor)), self.addresses.get(address(tensor))
        if other and other is not buffer and address(tensor):
            raise Error(
                f"{path} shares memory with {other.label}, which the model changes: "
                "keep one buffer, and take the view of it in the model's code"
            )
        return buffer

    @contextmanager
    def restored(self) -> Iterator[None]:
        """The model may run within the block, and is then as it was."""
        owners = [owner for module in self.modules for owner in module.modules()]
        tables = [(owner._buffers, dict(owner._buffers)) for owner in owners]
        values = [(buffer.current(), own_copy(buffer.current())) for buffer in self.buffers]
        try:
            yield
        finally:
            for table, entries in tables:
                table.update(entries)
            for tensor, value in values:
                tensor.detach().copy_(value)


def changes_last(captured: Captured) -> list[Node]:
    """Returns the placeholders that the graph changes, and has it return their new values last."""
    graph, signature = captured.program.graph, captured.program.graph_signature
    placeholders = placeholders_of(captured.program)
    inputs = {node.name: node for node, spec in placeholders if spec.kind == InputKind.USER_INPUT}
    stored = {spec.target: node for node, spec in placeholders}
    results: Any = graph.output_node().args[0]
    outputs, changes = [], {}
    for result, spec in zip(results, signature.output_specs, strict=True):
        if spec.kind == OutputKind.USER_INPUT_MUTATION:
            changes[inputs[str(spec.target)]] = result
        elif spec.kind in CHANGES:
            changes[stored[spec.target]] = result
        else:
            outputs.append(result)
    graph.output_node().args = ((*outputs, *changes.values()),)
    return list(changes)
