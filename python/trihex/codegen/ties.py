"""Ties the buffers of a compiled model to values of the graph that was captured.

A node that is tied to a name holds that value of the captured graph: the same elements, of the same
type. The tie is in `node.meta["custom"]`, which torch carries into Inductor's graph. So a pass must
keep it on a node that it replaces, `tie` it anew if it permutes the axes, and `untie` a node whose
value it changes. Strides are free. A tie changes no code: it only observes what is stored anyway.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any
from unittest.mock import patch

import sympy
import torch
from torch._inductor import ir
from torch._inductor.codegen.triton import TritonKernel
from torch._inductor.graph import GraphLowering
from torch._inductor.scheduler import NopKernelSchedulerNode
from torch._inductor.select_algorithm import TritonTemplateKernel
from torch._inductor.utils import sympy_index_symbol
from torch._inductor.virtualized import V
from torch.fx import Node

KEY = "trihex_value"

# Gets the name of a value and a view of its buffer, after the launch that stores it.
Observer = Callable[[str, torch.Tensor], None]
current_observer: ContextVar[Observer] = ContextVar("current_observer")


def tie(node: Node, name: str, axes: Sequence[int] = ()) -> None:
    """With `axes`, the value is `node.permute(axes)`."""
    node.meta["custom"] = {KEY: (name, tuple(axes))}


def untie(node: Node) -> None:
    node.meta.pop("custom", None)


def tie_of(node: Node) -> tuple[str, tuple[int, ...]] | None:
    found: tuple[str, tuple[int, ...]] | None = node.meta.get("custom", {}).get(KEY)
    return found


def meta_with_tie(node: Node) -> dict[str, Any]:
    return {"custom": {KEY: found}} if (found := tie_of(node)) else {}


def observe(
    name: str, buffer: torch.Tensor, sizes: list[int], strides: list[int], offset: int
) -> None:
    """Generated code calls this."""
    start = buffer.storage_offset() + offset
    current_observer.get()(name, buffer.as_strided(sizes, strides, start))


def strided_view(box: Any, axes: Sequence[int]) -> tuple[list[int], list[int], int] | None:
    """Sizes, strides and an offset in the box's buffer, if its elements lie that simply."""
    if not all(sympy.sympify(size).is_Integer for size in box.get_size()):
        return None
    sizes = list(map(int, box.get_size()))
    index = [sympy_index_symbol(f"i{axis}") for axis in range(len(sizes))]
    ranges = dict(zip(index, box.get_size(), strict=True))
    address = sympy.expand(V.graph.sizevars.simplify_with_ranges(box.make_indexer()(index), ranges))
    strides = [address.coeff(i) for i in index]
    offset = address - sum(stride * i for stride, i in zip(strides, index, strict=True))
    if not all(term.is_Integer and term >= 0 for term in [*strides, offset]):
        return None
    axes = axes or range(len(sizes))
    return [sizes[a] for a in axes], [int(strides[a]) for a in axes], int(offset)


def unboxed(box: Any) -> Any:
    return unboxed(box.data) if isinstance(box, ir.MutableBox) else box


def buffer_of(box: Any) -> str | None:
    """None if the value is computed where it is used, or if its buffer is written again."""
    inner = box
    while isinstance(inner, ir.MutableBox | ir.BaseView):
        inner = inner.data
    if not isinstance(inner, ir.Buffer) or inner.get_dtype() != box.get_dtype():
        return None
    return None if inner.get_name() in V.graph.mutated_buffers else inner.get_name()


def written_by(kernel: Any) -> set[str]:
    written = {*kernel.args.output_buffers, *kernel.args.inplace_buffers}
    written &= set(kernel.args.python_argdefs()[1])
    # One that was to be in place is still an argument.
    return written - {*kernel.removed_buffers, *kernel.inplaced_to_remove}


class Ties:
    """For one compiled graph."""

    def __init__(self) -> None:
        self.boxes: dict[tuple[str, tuple[int, ...]], list[Any]] = {}  # a value, then its copies

    def noting(self, run_node: Callable[..., Any]) -> Callable[..., Any]:
        """An op that is decomposed leaves its tie on each part. The last has its value."""

        def run(graph: GraphLowering, node: Node) -> Any:
            box = run_node(graph, node)
            is_own = type(graph) is GraphLowering  # not a branch or a loop's body
            if is_own and (found := tie_of(node)) and isinstance(box, ir.TensorBox):
                self.boxes[found] = [box]
            return box

        return run

    def noting_copies(self, copy_input: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """An operand that needs certain strides is often stored only in such a copy."""

        def copy(box: Any) -> Any:
            result = copy_input(box)
            for boxes in self.boxes.values():
                if unboxed(boxes[0]) is unboxed(box):
                    boxes.append(result)
            return result

        return copy

    def write_observations(self, written: set[str]) -> None:
        code = V.graph.wrapper_code
        for (name, axes), boxes in self.boxes.items():
            for box in boxes:
                if (buffer := buffer_of(box)) in written and (view := strided_view(box, axes)):
                    code.add_import_once(f"from {__name__} import observe")
                    code.writeline(f"observe({name!r}, {buffer}, *{view})")
                    written.remove(buffer)

    def announcing(self, call_kernel: Callable[..., None]) -> Callable[..., None]:
        def generate(kernel: Any, *args: Any, **kwargs: Any) -> None:
            call_kernel(kernel, *args, **kwargs)
            self.write_observations(written_by(kernel))

        return generate

    def announcing_joins(self, mark_run: Callable[[Any], None]) -> Callable[[Any], None]:
        """A concatenation has no kernel: those before it have written its parts in place."""

        def generate(node: Any) -> None:
            mark_run(node)
            if isinstance(node.node, ir.ConcatKernel):
                self.write_observations({node.node.get_name()})

        return generate


@contextmanager
def observing(observer: Observer) -> Iterator[None]:
    """For a graph that is compiled and run within the block."""
    ties = Ties()
    with ExitStack() as stack:
        stack.callback(current_observer.reset, current_observer.set(observer))
        run_node = ties.noting(GraphLowering.run_node)
        stack.enter_context(patch.object(GraphLowering, "run_node", run_node))
        copy_input = staticmethod(ties.noting_copies(ir.ExternKernel.copy_input))
        stack.enter_context(patch.object(ir.ExternKernel, "copy_input", copy_input))
        for kind in (TritonKernel, TritonTemplateKernel):
            stack.enter_context(
                patch.object(kind, "call_kernel", ties.announcing(kind.call_kernel))
            )
        mark_run = ties.announcing_joins(NopKernelSchedulerNode.mark_run)
        stack.enter_context(patch.object(NopKernelSchedulerNode, "mark_run", mark_run))
        yield
