"""Traces `torch.cond` and `torch.while_loop` as jumps between launches.

Inductor makes a Python function of each branch, condition and body. Each is traced once:

    cond    jump to 1 unless p == 0; false branch; copy its results; jump to 0
            1: true branch; copy its results to the same places; 0:
    loop    copy the carried values; 0: condition; jump to 1 unless it holds
            body; copy its results over the carried values; jump to 0; 1:
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import torch
from torch._inductor.codegen.wrapper import PythonWrapperCodegen
from torch._inductor.graph import GraphLowering

from trihex.driver.command import Error
from trihex.driver.launch import Memory, Pointer
from trihex.driver.sizes import Expression, Sizes, expression

OPS = ("cond", "switch", "while_loop")

Subgraph = Callable[[list[Any]], Sequence[Any]]


@dataclass(frozen=True)
class Copy:
    """`to` and `source` are Pointers in a trace, and Places in a program."""

    to: Any
    source: Any
    size: Expression


@dataclass(frozen=True)
class Label:
    number: int


@dataclass(frozen=True)
class Jump:
    """Always; or unless the selector equals `value`. With a `dtype` the selector points to a number,
    and otherwise it is an expression of sizes."""

    label: Label
    selector: Any = None
    dtype: torch.dtype | None = None
    value: int = 0


Control = Copy | Label | Jump


class Tracer:
    def __init__(self, emit: Callable[[Control], None], sizes: Sizes) -> None:
        self.emit, self.sizes = emit, sizes
        self.labels = map(Label, itertools.count())

    def jump_unless(self, selector: Any, value: int, label: Label) -> None:
        if isinstance(selector, torch.Tensor):
            self.emit(Jump(label, Pointer.to(selector), selector.dtype, value))
        else:
            self.emit(Jump(label, expression(selector), None, value))

    def like(self, tensors: Sequence[Any], spans: Sequence[Any]) -> list[torch.Tensor]:
        """A span is the elements from a tensor's first to its last."""
        return [
            torch.empty(self.sizes.most(expression(span)), dtype=x.dtype).as_strided(
                x.shape, x.stride()
            )
            for x, span in zip(tensors, spans, strict=True)
        ]

    def copy(self, targets: Sequence[Any], sources: Sequence[Any], spans: Sequence[Any]) -> None:
        for to, source, span in zip(targets, sources, spans, strict=True):
            self.emit(Copy(Pointer.to(to), Pointer.to(source), expression(span) * to.itemsize))

    def switch(
        self, selector: Any, branches: list[Subgraph], operands: list[Any], spans: list[Any]
    ) -> list[torch.Tensor]:
        end = next(self.labels)
        merged: list[torch.Tensor] = []
        for value, branch in enumerate(branches):
            other, is_last = next(self.labels), value == len(branches) - 1
            if not is_last:
                self.jump_unless(selector, value, other)
            results = branch(list(operands))
            merged = merged or self.like(results, spans)
            self.copy(merged, results, spans)
            if not is_last:
                self.emit(Jump(end))
                self.emit(other)
        self.emit(end)
        return merged

    def loop(
        self, condition: Subgraph, body: Subgraph, operands: list[Any], spans: list[Any]
    ) -> list[torch.Tensor]:
        """The first operands are carried, and the others stay the same."""
        start, end = next(self.labels), next(self.labels)
        first, others = operands[: len(spans)], operands[len(spans) :]
        carried = self.like(first, spans)
        self.copy(carried, first, spans)
        self.emit(start)
        self.jump_unless(condition([*carried, *others])[0], 1, end)
        results = body([*carried, *others])
        if not {*map(Memory, carried)}.isdisjoint(map(Memory, results)):  # such as a swap
            results, unsafe = self.like(results, spans), results
            self.copy(results, unsafe, spans)
        self.copy(carried, results, spans)
        self.emit(Jump(start))
        self.emit(end)
        return carried


# Generated code calls it.
tracer: ContextVar[Tracer] = ContextVar("tracer")


def has_subgraphs(module: torch.fx.GraphModule) -> bool:
    """Inductor cannot compile a loop without a ShapeEnv, even if every shape is fixed."""
    return any(isinstance(child, torch.fx.GraphModule) for child in module.children())


def listed(items: Any) -> str:
    return f"[{', '.join(items)}]"


def write_call(code: Any, node: Any, call: str, operands: Any, results: Any) -> None:
    for subgraph in node.get_subgraphs():
        code.codegen_subgraph_common(subgraph)
    layouts = [result.get_layout() for result in results]
    spans = listed(code.codegen_sizevar(x.storage_size() - x.offset) for x in layouts)
    arguments = listed(operand.codegen_reference() for operand in operands)
    code.add_import_once(f"from {__name__} import tracer")
    code.writeline(f"{node.get_name()} = tracer.get().{call}, {arguments}, {spans})")


def write_switch(code: Any, node: Any) -> None:
    branches = listed(branch.graph.name for branch in node.branches)
    call = f"switch({node.selector.codegen_reference()}, {branches}"
    write_call(code, node, call, node.operands, node.outputs)


def write_loop(code: Any, node: Any, stack_output: bool) -> None:
    if stack_output or len(node.outputs) != len(node.carried_inputs):
        raise Error("a while_loop cannot be exported if it changes a carried value in place")
    call = f"loop({node.cond_subgraph.graph.name}, {node.body_subgraph.graph.name}"
    write_call(code, node, call, [*node.carried_inputs, *node.additional_inputs], node.outputs)


@contextmanager
def as_jumps(emit: Callable[[Control], None], sizes: Sizes) -> Iterator[None]:
    """For a graph that is compiled and run within the block."""
    with ExitStack() as stack:
        stack.callback(tracer.reset, tracer.set(Tracer(emit, sizes)))
        stack.enter_context(patch.object(PythonWrapperCodegen, "codegen_switch", write_switch))
        stack.enter_context(patch.object(PythonWrapperCodegen, "codegen_while_loop", write_loop))
        # Inductor would read a subgraph's operand of no axes on the host.
        stack.enter_context(patch.object(GraphLowering, "is_unspec_arg", lambda *_: False))
        yield
