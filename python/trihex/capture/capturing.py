"""Captures a model as one functional graph of ATen ops."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import free_symbols
from torch.utils import _pytree as pytree

from trihex.capture.indexing import index_by_tensors
from trihex.check.reference import op_name
from trihex.codegen import attention, inductor, pooling
from trihex.driver.command import Error
from trihex.driver.failures import explained
from trihex.driver.launch import identity

aten = torch.ops.aten

# These stay whole, for passes/resizing.py.
NEAREST = {aten.upsample_nearest2d.vec, aten._upsample_nearest_exact2d.vec}
RESIZES = NEAREST | {aten.upsample_bilinear2d.vec, aten.upsample_bicubic2d.vec}
RESIZES |= {aten._upsample_bilinear2d_aa.vec, aten._upsample_bicubic2d_aa.vec}


@dataclass
class Call:
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def leaves(self) -> list[Any]:
        return pytree.tree_leaves((self.args, self.kwargs))

    def tensors(self) -> list[torch.Tensor]:
        return [leaf for leaf in self.leaves() if isinstance(leaf, torch.Tensor)]

    def in_order_of(self, spec: pytree.TreeSpec) -> "Call":
        """Mappings with the same keys may list them in another order."""
        return Call(*spec.unflatten(spec.flatten_up_to((self.args, self.kwargs))))

    def map(self, change: Callable[[torch.Tensor], torch.Tensor]) -> "Call":
        return Call(*pytree.tree_map_only(torch.Tensor, change, (self.args, self.kwargs)))


Model = Callable[..., Any]
Inputs = torch.Tensor | Sequence[Any] | Mapping[str, Any] | Call


@dataclass
class Captured:
    module: torch.nn.Module  # the model, to run eagerly
    example: Call
    program: ExportedProgram


def placeholders_of(program: ExportedProgram) -> list[tuple[Node, Any]]:
    """Each with its InputSpec."""
    nodes = program.graph.find_nodes(op="placeholder")
    return list(zip(nodes, program.graph_signature.input_specs, strict=True))


def modules_of(function: Model) -> list[torch.nn.Module]:
    """That of a method, or those that a function names."""
    values = [getattr(function, "__self__", None)]
    if inspect.isfunction(function):
        variables = inspect.getclosurevars(function)
        values = [*variables.nonlocals.values(), *variables.globals.values()]
    return [value for value in values if isinstance(value, torch.nn.Module)]


class Function(torch.nn.Module):
    def __init__(self, function: Model) -> None:
        super().__init__()
        self.function = function
        # As children, they may change their buffers.
        self.owners = torch.nn.ModuleList(modules_of(function))

    def forward(self, *inputs: Any, **named: Any) -> Any:
        return self.function(*inputs, **named)


def as_module(model: Model) -> torch.nn.Module:
    return model if isinstance(model, torch.nn.Module) else Function(model)


def own_copy(tensor: torch.Tensor) -> torch.Tensor:
    if not tensor.is_cpu:
        raise Error(f"the model and its inputs must be on the CPU, not on {tensor.device}")
    return tensor.detach().clone(memory_format=torch.contiguous_format)


def as_call(inputs: Inputs) -> Call:
    """With copies of the tensors."""
    if isinstance(inputs, torch.Tensor):
        inputs = (inputs,)
    if not isinstance(inputs, Call):
        inputs = Call((), dict(inputs)) if isinstance(inputs, Mapping) else Call(tuple(inputs), {})
    return inputs.map(own_copy)


def is_tensor(node: object) -> bool:
    return isinstance(node, Node) and isinstance(node.meta.get("val"), torch.Tensor)


def shapes_for(module: torch.nn.Module, call: Call, dynamic_shapes: Any) -> Any:
    """torch matches `dynamic_shapes` with the parameters of `forward`, which for a Function are not
    those that the user knows."""
    if dynamic_shapes is None or not isinstance(module, Function):
        return dynamic_shapes
    if isinstance(dynamic_shapes, torch.export.ShapesCollection | torch.export.AdditionalInputs):
        return dynamic_shapes
    if isinstance(dynamic_shapes, Mapping):
        named = inspect.signature(module.function).bind(*call.args, **call.kwargs).arguments
        if unknown := dynamic_shapes.keys() - {*named, *call.kwargs}:
            raise Error(f"dynamic_shapes names {min(unknown)!r}, which is not an input")
        names = [*list(named)[: len(call.args)], *call.kwargs]
        dynamic_shapes = [dynamic_shapes.get(name) for name in names]
    positional, others = dynamic_shapes[: len(call.args)], dynamic_shapes[len(call.args) :]
    parts = {"inputs": tuple(positional), "named": dict(zip(call.kwargs, others, strict=True))}
    return {name: part for name, part in parts.items() if part}


def through_buffers(program: ExportedProgram) -> ExportedProgram:
    """Has the graph reach each buffer by its own name. torch takes one for a constant where the
    model finds it in another object, as the caches of transformers hold their tensors."""
    stored = {**program.state_dict, **program.constants}
    pairs = placeholders_of(program)
    buffers = {identity(stored[s.target]): n for n, s in pairs if s.kind == InputKind.BUFFER}
    for node, spec in pairs:
        if spec.kind == InputKind.CONSTANT_TENSOR and identity(stored[spec.target]) in buffers:
            node.replace_all_uses_with(buffers[identity(stored[spec.target])])
            program.constants[spec.target] = torch.empty_like(stored[spec.target])
    program.graph_module.recompile()
    return program


def exported(module: torch.nn.Module, call: Call, dynamic_shapes: Any) -> ExportedProgram:
    """Plain tracing takes more models than Dynamo, but only Dynamo sees a `@triton.jit` launch."""
    shapes = shapes_for(module, call, dynamic_shapes)
    export = partial(torch.export.export, module, call.args, call.kwargs, dynamic_shapes=shapes)
    try:
        return through_buffers(export())
    except RuntimeError as error:
        if "Raw Triton kernel" not in str(error):
            raise
    return export(strict=True)


def remove_host_work(program: ExportedProgram) -> None:
    """Refuses what must stay. Branches and loops have graphs of their own."""
    modules = [m for m in program.graph_module.modules() if isinstance(m, GraphModule)]
    for module in modules:
        index_by_tensors(module.graph)
    nodes = [node for module in modules for node in module.graph.nodes]
    if ops := {str(node.target) for node in nodes if node.meta.get("unbacked_bindings")}:
        raise Error(
            "these ops cannot be exported, as their data decides a size or a Python number: "
            + ", ".join(sorted(ops))
        )
    for node in nodes:
        if node.target is aten._assert_tensor_metadata.default:
            node.graph.erase_node(node)
    for module in modules[1:]:
        module.recompile()


def ops_with_effects(program: ExportedProgram) -> list[str]:
    """And the factorizations, which the user wrote where the graph has a check of their status."""
    return [
        str(node.args[1] if node.target is torch.ops.higher_order.with_effects else node.target)
        for node in program.graph.nodes
        if node.target is torch.ops.higher_order.with_effects or "linalg" in op_name(node)
    ]


def plain_copy(target: torch.Tensor, source: torch.Tensor, *_: Any) -> torch.Tensor:
    """`aten.copy` has its target's strides, so a row of a cache would take the room of them all."""
    return source.to(target.dtype).expand(target.shape).clone(memory_format=torch.contiguous_format)


def decompositions() -> dict[Any, Callable[..., Any]]:
    # Inductor turns small products into sums, in which the passes here would not know them.
    products = {aten.mm.default, aten.addmm.default, aten.bmm.default}
    whole = products | RESIZES
    rules = {op: rule for op, rule in inductor.decompositions().items() if op not in whole}
    return rules | {
        aten.copy.default: plain_copy,
        attention.SDPA: attention.decompose,
        pooling.MAXIMUM: pooling.DECOMPOSITIONS[pooling.MAXIMUM],
    }


def capture(model: Model | ExportedProgram, inputs: Inputs, dynamic_shapes: Any = None) -> Captured:
    """A program keeps its dynamic shapes, unless `dynamic_shapes` gives others."""
    example = as_call(inputs)
    module = model.module() if isinstance(model, ExportedProgram) else as_module(model)
    with explained("capture", model):
        if isinstance(model, ExportedProgram) and dynamic_shapes is None and is_dynamic(model):
            program, example = model, example.in_order_of(model.call_spec.in_spec)
        else:
            program = exported(module, example, dynamic_shapes)
        program = program.run_decompositions(decompositions())
    remove_host_work(program)
    for node, spec in placeholders_of(program):
        if spec.kind == InputKind.TOKEN:
            raise Error(f"these ops cannot be exported: {', '.join(ops_with_effects(program))}")
        if isinstance(node.meta.get("val"), torch.SymInt):
            raise Error(f"the input {node.name} is a dynamic int: pass it as a tensor")
    return Captured(module, example, program)


def is_dynamic(program: ExportedProgram) -> bool:
    values = [node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")]
    return bool(free_symbols([x for x in values if isinstance(x, torch.Tensor | torch.SymInt)]))
