"""Finds what each launch does for the model: its module, its ops, its operands and its floor.

A node's module path travels in `node.meta["custom"]`, as a tie does. Before each kernel, the
generated code calls `announce` with the number of its description.
"""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

import sympy
from torch._inductor import ir
from torch._inductor.dependencies import MemoryDep, WeakDep
from torch._inductor.graph import GraphLowering
from torch._inductor.scheduler import Scheduler
from torch._inductor.virtualized import V
from torch.fx import Node

from trihex.check.reference import dtype_of, module_path, op_name
from trihex.driver.kernel import LINE_BYTES
from trihex.driver.launch import UNKNOWN, Launch, Operand, Origin

KEY = "trihex_module"
# By the bytes of an operand: two vrmpy, or one multiply of a whole vector.
MULTIPLIES_IN_A_PACKET = {1: 256, 2: 64, 4: 32, 8: 32}


def label(copy: Node, original: Node) -> None:
    copy.meta.setdefault("custom", {})[KEY] = module_path(original)


def label_of(node: Node) -> str:
    return str(node.meta.get("custom", {}).get(KEY, ""))


def shape(node: Any) -> Any:
    return node.meta["val"].shape


# How many terms each element of a product's result sums, from the op's operands.
TERMS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(
        ["mm", "bmm", "_int_mm", "matrix_product", "widening_product", "quantized_product"],
        lambda x, *_: shape(x)[-1],
    ),
    **dict.fromkeys(["addmm", "baddbmm"], lambda addend, x, *_: shape(x)[-1]),
    "product": lambda x, weight, *_: shape(weight)[1] * math.prod(shape(weight)[3:]),
    "depthwise": lambda x, weight, *_: shape(weight)[1],
    "attention": lambda query, keys, *_: 2 * shape(keys)[2],
}


def multiply_packets(op: Node) -> Any:
    if op_name(op) not in TERMS:
        return 0
    size = 1 if op_name(op) == "quantized_product" else dtype_of(op.args[0]).itemsize
    multiplies = math.prod(shape(op)) * TERMS[op_name(op)](*op.args)
    return sympy.sympify(multiplies) / MULTIPLIES_IN_A_PACKET[size]


def stops_early(op: Node) -> bool:
    return op_name(op) == "attention" and (op.args[4] is not None or bool(op.args[7]))


def operand(name: str) -> Operand:
    buffer: Any = V.graph.get_buffer(name)
    sizes = buffer.get_size() if buffer.has_tensor_output() else ()
    axes = tuple(int(n) if sympy.sympify(n).is_Integer else str(n) for n in sizes)
    return Operand(axes, buffer.get_dtype())


def elements_touched(part: Any, access: Any) -> Any:
    """A kernel of the user's own is taken to touch all of each operand."""
    if isinstance(access, MemoryDep):
        own = math.prod(access.size) if access.is_indirect() else access.get_numel()
    else:
        views = getattr(part.node, "inputs", ()) if part.is_template() else ()
        own = next((x.get_numel() for x in views if x.get_name() == access.name), sympy.oo)
    return sympy.Min(own, V.graph.get_numel(access.name))


def vectors_moved(node: Any, names: list[str], kind: str) -> Any:
    most = dict.fromkeys(names, sympy.S.Zero)
    for part in node.get_nodes():
        for access in getattr(part.read_writes, kind):
            if access.name in most and not isinstance(access, WeakDep):
                most[access.name] = sympy.Max(most[access.name], elements_touched(part, access))
    return sum(n * V.graph.get_dtype(name).itemsize for name, n in most.items()) / LINE_BYTES


def is_tensor(name: str) -> bool:
    buffer: Any = V.graph.try_get_buffer(name)
    return buffer is not None and bool(buffer.has_tensor_output())


def buffers_of(node: Any) -> tuple[list[str], list[str]]:
    """Those that it reads, and those that it leaves for others."""
    inside = node.get_operation_names()
    written = [
        buffer.get_name()
        for buffer in node.get_outputs()
        if any(user.get_name() not in inside and not user.is_weak for user in buffer.users)
    ]
    changed = [name for buffer in node.get_outputs() for name in buffer.get_mutations()]
    own = {*node.get_buffer_names(), *changed}
    reads = [x.name for x in node.read_writes.reads if not isinstance(x, WeakDep)]
    results = list(filter(is_tensor, written))
    if isinstance(node.node, ir.UserDefinedTritonKernel):
        results = changed
    return list(dict.fromkeys(x for x in reads if x not in own and is_tensor(x))), results


def limits(node: Any, ops: list[Node], reads: list[str], writes: list[str]) -> dict[str, int]:
    """The packets that each unit needs. Empty if that depends on a dynamic size or a mask."""
    needs = {
        "loads": vectors_moved(node, reads, "reads"),
        "stores": vectors_moved(node, writes, "writes"),
        "multiplies": sum(map(multiply_packets, ops)),
    }
    is_fixed = all(sympy.sympify(n).is_number for n in needs.values())
    if not is_fixed or any(map(stops_early, ops)):
        return {}
    return {unit: int(sympy.ceiling(n)) for unit, n in needs.items()}


def ops_of(node: Any) -> list[Node]:
    """Inductor may count a product among the origins of its operand or its user, and not its own."""
    parts = [part.node for part in node.get_nodes() if part.node is not None]
    left_out = {*TERMS, "stored", "settled", "dense"}  # the last three compute nothing
    ops = {
        op for part in parts for op in part.origins if op_name(op) and op_name(op) not in left_out
    }
    products = open_origins.get().products
    ops |= {products[id(part)] for part in parts if id(part) in products}
    return sorted(ops, key=position)


def position(node: Node) -> Any:
    return node._sort_key


def module_of(node: Any) -> str:
    """That of its product, or else of its last op. A mere copy belongs to what it serves."""
    ops = ops_of(node)
    users = [user.node for buffer in node.get_outputs() for user in buffer.users]
    ops = ops or [op for user in users if hasattr(user, "get_nodes") for op in ops_of(user)]
    ranked = sorted(filter(label_of, ops), key=lambda op: op_name(op) in TERMS)
    return label_of(ranked[-1]) if ranked else ""


def describe(node: Any) -> Origin:
    ops, (reads, writes) = ops_of(node), buffers_of(node)
    return Origin(
        module_of(node),
        tuple(dict.fromkeys(op_name(op).strip("_") for op in ops)) or ("copy",),
        tuple(map(operand, reads)),
        tuple(map(operand, writes)),
        tuple(limits(node, ops, reads, writes).items()),
        is_generated=not isinstance(node.node, ir.UserDefinedTritonKernel),
    )


@dataclass
class Origins:
    described: list[Origin]
    current: Origin  # of the launch that the generated code makes next
    products: dict[int, Node]  # by the id of each template's buffer


open_origins: ContextVar[Origins] = ContextVar("open_origins")


def announce(number: int) -> None:
    """Generated code calls this."""
    origins = open_origins.get()
    origins.current = origins.described[number]


def described(launch: Launch) -> Launch:
    """One of Inductor's kernels is named after its ops, and keeps its number."""
    origin, number = open_origins.get().current, re.search(r"_\d+$", launch.name)
    name = "_".join(origin.ops) + number[0] if number and origin.is_generated else launch.name
    return replace(launch, name=name, origin=origin)


def announcing(enter: Callable[[Any, Any], None], origins: Origins) -> Callable[[Any, Any], None]:
    def generate(scheduler: Any, node: Any) -> None:
        enter(scheduler, node)
        makes_launch = not node.is_extern() or isinstance(node.node, ir.UserDefinedTritonKernel)
        code = V.graph.wrapper_code
        code.add_import_once(f"from {__name__} import announce")
        if makes_launch:
            code.writeline(f"announce({len(origins.described)})")
            origins.described.append(describe(node))

    return generate


def noting(register: Callable[[Any, Any], str], origins: Origins) -> Callable[[Any, Any], str]:
    def note(graph: Any, operation: Any) -> str:
        if isinstance(operation, ir.TemplateBuffer):
            origins.products[id(operation)] = graph.current_node
        return register(graph, operation)

    return note


@contextmanager
def following() -> Iterator[None]:
    """For a graph that is compiled and run within the block."""
    origins = Origins([], UNKNOWN, {})
    note = noting(GraphLowering.register_operation, origins)
    token = open_origins.set(origins)
    try:
        with (
            patch.object(Scheduler, "enter_context", announcing(Scheduler.enter_context, origins)),
            patch.object(GraphLowering, "register_operation", note),
        ):
            yield
    finally:
        open_origins.reset(token)
