"""Tells each launch what the whole graph knows of its buffers, by attributes in its TTIR.

Inductor shares a kernel among launches and an allocation among buffers, so neither can carry them.
Instead, the code that it generates announces each launch. The attributes are found at each call,
since a compiled function's weights may change.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

import torch
from torch._inductor.codegen.triton import TritonKernel
from torch._inductor.graph import SubgraphLowering
from torch._inductor.select_algorithm import TritonTemplateKernel
from torch._inductor.virtualized import V

from trihex.codegen import exactness
from trihex.codegen.dataflow import Dataflow, Value
from trihex.driver.kernel import add_attributes
from trihex.driver.launch import Launch, Memory
from trihex.driver.triton_backend import Driver

# The index of the call that generated code is making, if it is of one of Inductor's own kernels.
current_call: ContextVar[int | None] = ContextVar("current_call", default=None)


@dataclass(frozen=True)
class Argument:
    """A pointer to floats. It stands for several buffers if the kernel works in place."""

    buffers: list[Value]
    written: list[Value]
    feeds_dot: bool
    is_dot_approximate: bool  # whatever its operands are, as in attention


def arguments_of(kernel: Any, flow: Dataflow) -> dict[int, Argument]:
    """By index. Tensors come first, so no constant that Triton drops can shift them."""
    arguments = {}
    _, names, _, types = kernel.args.python_argdefs()
    operands = [node.get_name() for node in getattr(kernel, "input_nodes", [])]
    for index, (name, type) in enumerate(zip(names, types, strict=True)):
        if name in flow.buffers and isinstance(type, torch.dtype) and type.is_floating_point:
            in_place = kernel.args.inplace_buffers.get(name)
            buffers = [flow.buffer(n) for n in (in_place.other_names if in_place else [name])]
            is_written = bool(in_place) or name in kernel.args.output_buffers
            written = buffers[-1:] if is_written else []
            feeds_dot = name in operands and not is_written
            is_approximate = getattr(kernel, "meta", {}).get("IS_APPROXIMATE", False)
            arguments[index] = Argument(buffers, written, feeds_dot, is_approximate)
    return arguments


class Hints:
    """For one compiled graph, with its branches and loops, which Inductor schedules apart."""

    def __init__(self, weights: Sequence[torch.Tensor] | None) -> None:
        self.fixed = None if weights is None else {Memory(weight) for weight in weights}
        self.flows: dict[str | None, Dataflow] = {}  # by the graph's name
        self.calls: list[dict[int, Argument]] = []
        # What reaches a dot unchanged: an input by its index, or a constant.
        self.candidates: dict[Value, int | torch.Tensor] = {}

    def survey(self, nodes: list[Any]) -> None:
        graph = V.graph
        flow = self.flows[graph.name] = Dataflow(graph, nodes)
        if isinstance(graph, SubgraphLowering):  # what follows it is out of sight
            flow.add("opaque", map(flow.buffer, graph.get_output_names()))
            return
        operands = [x for value in flow.values if value.op == "dot" for x in value.operands]
        reached = exactness.behind(operands, {"buffer"})
        sources: dict[str, Any] = {name: i for i, name in enumerate(graph.graph_input_names)}
        for name, source in (sources | graph.constants).items():
            if flow.inputs.get(name) in reached:
                self.candidates[flow.inputs[name]] = source

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Notes the calls that Inductor generates within the block."""

        def announced(call_kernel: Callable[..., None]) -> Callable[..., None]:
            def generate(kernel: Any, *args: Any, **kwargs: Any) -> None:
                code = V.graph.wrapper_code
                code.add_import_once(f"from {__name__} import current_call")
                code.writeline(f"current_call.set({len(self.calls)})")
                self.calls.append(arguments_of(kernel, self.flows[V.graph.name]))
                call_kernel(kernel, *args, **kwargs)
                code.writeline("current_call.set(None)")

            return generate

        with ExitStack() as stack:
            for kind in (TritonKernel, TritonTemplateKernel):
                stack.enter_context(patch.object(kind, "call_kernel", announced(kind.call_kernel)))
            yield

    def holds_real_weights(self, source: int | torch.Tensor, inputs: list[Any]) -> bool:
        if isinstance(source, torch.Tensor):
            return exactness.are_real(source)
        is_known = self.fixed is None or Memory(inputs[source]) in self.fixed
        return is_known and exactness.are_real(inputs[source])

    def attributes(self, inputs: list[Any]) -> list[dict[int, list[str]]]:
        """For each call, by argument."""
        weights = [v for v, at in self.candidates.items() if self.holds_real_weights(at, inputs)]
        real: set[Value] = set()
        approximate: set[Value] = set()
        sensitive: set[Value] = set()
        for flow in self.flows.values():
            real |= exactness.find_real(flow, weights)
            approximate |= exactness.find_approximate(flow, real)
            sensitive |= exactness.find_sensitive(flow, approximate)

        def of(argument: Argument) -> list[str]:
            is_real = argument.is_dot_approximate or real.issuperset(argument.buffers)
            holds = {
                "trihex.real_weights": argument.feeds_dot and is_real,
                "trihex.approximate": approximate.issuperset(argument.buffers),
                "trihex.sensitive": not sensitive.isdisjoint(argument.written),
            }
            return [name for name in holds if holds[name]]

        return [{index: of(argument) for index, argument in call.items()} for call in self.calls]

    def given_to(self, code: Callable[..., Any], driver: Driver) -> Callable[..., Any]:
        def run(inputs: list[Any]) -> Any:
            attributes, plain = self.attributes(inputs), driver.launch

            def with_hints(launch: Launch) -> int:
                if (call := current_call.get()) is not None:
                    launch = replace(launch, ttir=add_attributes(launch.ttir, attributes[call]))
                return plain(launch)

            token = current_call.set(None)
            try:
                with patch.object(driver, "launch", with_hints):
                    return code(inputs)
            finally:
                current_call.reset(token)

        return run
