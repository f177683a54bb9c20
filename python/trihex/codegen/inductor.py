"""Has Inductor turn a graph into Triton kernels that suit HVX. No setting outlives a call."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
import torch.utils._triton
import triton
from torch._decomp import get_decompositions
from torch._inductor import config, ir, lowering
from torch._inductor.compile_fx import compile_fx, compile_fx_inner
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.runtime import triton_heuristics
from torch._inductor.virtualized import V
from torch.utils._ordered_set import OrderedSet
from triton.runtime import _allocation

from trihex.codegen import (
    arithmetic,
    convolutions,
    float8,
    pooling,
    products,
    recurrences,
    selection,
    views,
    windows,
)
from trihex.codegen.blocks import Choices
from trihex.codegen.hints import Hints
from trihex.driver.triton_backend import Driver, activate

aten = torch.ops.aten

SETTINGS = {
    "cpu_backend": "triton",
    # The back end exists in this process only.
    "compile_threads": 1,
    # These caches do not know of our lowerings. Triton's cache and ours do the saving.
    "fx_graph_cache": False,
    "fx_graph_remote_cache": False,
    "autotune_local_cache": False,
    # Patterns and freezing replace plain ops with calls of the host's libraries.
    "pattern_matcher": False,
    "freezing": False,
    "cpp_wrapper": False,
    # A product's sums are at hand in its epilogue, and what it then stores is a value of the model.
    "epilogue_fusion_first": True,
    # Nothing is chosen by the clock.
    "max_autotune": False,
    "max_autotune_gemm": False,
    "coordinate_descent_tuning": False,
    "benchmark_fusion": False,
    "triton.autotune_pointwise": False,
    "max_autotune_pointwise": False,
    "max_autotune_reduction": False,
    "incremental_autotune": False,
    "triton.autotune_at_compile_time": False,
    "triton.multi_kernel": 0,
    # These kinds of kernel are for a GPU's many cores, and have blocks that blocks.py does not set.
    "combo_kernels": False,
    "triton.cooperative_reductions": False,
    "triton.force_cooperative_reductions": False,
    "triton.mix_order_reduction": False,
    "triton.nested_reduction": False,
    "triton.split_reductions_as_grid": False,
    "triton.tile_reductions": False,
    "triton.native_matmul": False,
    "triton.decompose_sort_ops": True,
    "triton.unique_kernel_names": True,
}

# Inductor leaves these to the host, although PyTorch can spell them in ops that it compiles.
DECOMPOSED = [
    aten._scaled_dot_product_flash_attention_for_cpu,
    aten._safe_softmax,
]

TEMPLATES = products.LOWERINGS | windows.LOWERINGS


class HostOpWarning(UserWarning):
    """Some ops of a compiled function run on the host, not as Hexagon code."""


def decompositions() -> dict[Any, Callable[..., Any]]:
    ours = float8.DECOMPOSITIONS | arithmetic.DECOMPOSITIONS
    return {**get_decompositions(DECOMPOSED), **select_decomp_table(), **ours}


def forget_probes() -> None:
    """torch remembers which Triton back ends it has seen."""
    for probe in vars(torch.utils._triton).values():
        if hasattr(probe, "cache_clear"):
            probe.cache_clear()


@contextmanager
def running(driver: Driver) -> Iterator[None]:
    """What compiled code needs."""
    # The user's own autotuned kernels are all that is left to choose between.
    by_packets = SimpleNamespace(benchmark=lambda fn, **_: driver.packets_of(fn))
    with ExitStack() as stack:
        stack.enter_context(activate(driver))
        stack.enter_context(patch.object(triton_heuristics, "benchmarker", by_packets))
        stack.callback(triton.set_allocator, _allocation._allocator.get())
        forget_probes()
        stack.callback(forget_probes)
        yield


@contextmanager
def compiling(driver: Driver, settings: dict[str, Any]) -> Iterator[None]:
    with (
        running(driver),
        config.patch({**SETTINGS, **settings}),
        torch._functorch.config.patch(enable_autograd_cache=False),
        patch.dict(lowering.user_lowerings, TEMPLATES | views.LOWERINGS),
        patch.dict(lowering.user_lowerings, selection.LOWERINGS | recurrences.LOWERINGS),
        arithmetic.as_in_eager_mode(),
        patch.object(lowering, "to_dtype", float8.convert),
        V.set_choices_handler(Choices()),
    ):
        yield


def host_op(node: ir.IRNode) -> str | None:
    """The name of the op, if the node calls the host to compute something."""
    bookkeeping = (ir.MultiOutput, ir.UserDefinedTritonKernel, ir.AssertScalar, ir.TMADescriptor)
    if not isinstance(node, ir.ExternKernel) or isinstance(node, bookkeeping):
        return None
    if node.op_overload is aten.view.dtype:  # the same bytes, for the next kernel to read
        return None
    origin = node.get_origin_node() or next(iter(node.origins), None)
    return str(node.op_overload or (origin.target if origin else type(node).__name__))


def credit_ops_once(nodes: list[Any]) -> None:
    """Inductor names a kernel after its ops, but through views it inherits all that came before."""
    credited: set[torch.fx.Node] = set()
    for node in nodes:
        parts = [part.node for part in node.get_nodes() if part.node is not None]
        for part in parts:
            own = [
                origin
                for origin in part.origins
                if origin not in credited
                and not getattr(origin.target, "is_view", False)
                and (isinstance(part, ir.TemplateBuffer) or origin.target not in TEMPLATES)
            ]
            object.__setattr__(part, "origins", OrderedSet(own))
        credited.update(origin for part in parts for origin in part.origins)


Wrap = Callable[[Callable[..., Any], list[str]], Callable[..., Any]]


def compile_graph(
    graph: torch.fx.GraphModule,
    inputs: Sequence[Any],
    driver: Driver,
    wrap: Wrap,
    settings: dict[str, Any],
    weights: Sequence[torch.Tensor] | None = None,
) -> Any:
    """`wrap` gets the code of each graph, forward or backward, with the ops it leaves to the host.

    If its launches will be repeated on other data, `weights` are the inputs that stay the same.
    """

    def compile_inner(*args: Any, **kwargs: Any) -> Any:
        host_ops: dict[str, None] = {}
        hints = Hints(weights)

        def survey(nodes: list[Any]) -> list[Any]:
            host_ops.update({name: None for node in nodes if (name := host_op(node.node))})
            hints.survey(nodes)
            credit_ops_once(nodes)
            return nodes

        # A backward graph is compiled when it first runs, long after `compile_graph` returned.
        with compiling(driver, {**settings, "_post_fusion_custom_pass": survey}), hints.noting():
            code: Any = compile_fx_inner(*args, **kwargs)
        if hasattr(code, "current_callable"):
            wrapped = wrap(code.current_callable, list(host_ops))
            code.current_callable = hints.given_to(wrapped, driver)
        return code

    with compiling(driver, settings):
        rules = decompositions() | convolutions.DECOMPOSITIONS | pooling.DECOMPOSITIONS
        return compile_fx(graph, inputs, compile_inner, decompositions=rules)
