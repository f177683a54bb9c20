"""Keeps weights of 4, 8 and 16 bits narrow, in the products and the embeddings that use them."""

import hashlib
import operator
from dataclasses import replace
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.nn.functional import embedding, pad

from trihex.check.reference import dtype_of
from trihex.codegen import windows
from trihex.codegen.blocks import LANES
from trihex.codegen.quantized_product import quantized_product
from trihex.codegen.widening_product import widening_product
from trihex.passes.dequantization import Dequantizations, Quantized
from trihex.passes.folding import constant
from trihex.passes.quantized_weights import STEP, pack

aten = torch.ops.aten

Parts = list[torch.Tensor | None]  # the codes, zero points, scales and biases of a Packed


def linear(x: torch.Tensor, addend: torch.Tensor | None, parts: Parts, **form: Any) -> torch.Tensor:
    """Eager mode adds a bias to an f16 or bf16 sum before it rounds that."""
    is_left = form.pop("is_left")
    rows = x.mT if is_left else x
    matrix = rows.flatten(0, -2)
    if matrix.shape[1] % STEP:
        matrix = pad(matrix, (0, -matrix.shape[1] % STEP))
    sums = quantized_product(matrix, *parts, **form).unflatten(0, rows.shape[:-1])
    sums = sums.mT.contiguous() if is_left else sums
    result: torch.Tensor = (sums if addend is None else sums + addend.float()).to(x.dtype)
    return result


def widening_linear(x: torch.Tensor, addend: torch.Tensor | None, weight: torch.Tensor) -> Any:
    return widening_product(x, weight) if addend is None else widening_product(x, weight) + addend


def look_up(
    indices: torch.Tensor, parts: Parts, size: int, dtype: torch.dtype, **form: Any
) -> torch.Tensor:
    """The table is packed as its transpose, which an output layer that is tied to it can share."""
    codes, *others = parts
    assert codes is not None
    # This refuses an index that is out of range, as the model's own op would.
    indices = embedding(indices, torch.arange(form["columns"])[:, None]).squeeze(-1)
    words = codes.mT[indices // LANES, indices % LANES]
    shifts = torch.arange(0, 32, form["bits"], dtype=torch.int32)
    fields = (words[..., None] >> shifts & 2 ** form["bits"] - 1).flatten(-2)[..., :size]
    values: torch.Tensor = (fields + form["offset"]).float()
    for op, part in zip((operator.sub, operator.mul, operator.add), others, strict=True):
        if part is not None:
            by_group = part.T[indices].float()
            values = op(values, by_group.repeat_interleave(form["group"] or size, -1)[..., :size])
            values = values.to(form["rounding"] or torch.float32).float()
    # Else Inductor would look it up again at each residual connection.
    result: torch.Tensor = windows.stored(values.to(dtype))
    return result


class Narrowing:
    def __init__(self, graph: Graph, known: dict[Node, Any], math: str) -> None:
        self.graph, self.known, self.math = graph, known, math
        self.weights = Dequantizations(known)
        self.stored: dict[tuple[Any, ...], Node] = {}

    def store(self, tensor: torch.Tensor | None) -> Node | None:
        """Equal tensors are stored once."""
        if tensor is None:
            return None
        digest = hashlib.sha256(tensor.view(torch.uint8).numpy().data).digest()
        key = tensor.dtype, tensor.shape, digest
        if key not in self.stored:
            self.stored[key] = constant(self.graph, self.known, tensor)
        return self.stored[key]

    def erase_unused(self, node: Node) -> None:
        sources = node.all_input_nodes
        self.graph.erase_node(node)
        for source in sources:
            is_computed = source not in self.known and self.weights.is_constant(source)
            if is_computed and not source.users and not source._erased:
                self.erase_unused(source)

    def replace(self, node: Node, function: Any, *args: Any, **named: Any) -> None:
        with self.graph.inserting_before(node):
            narrow = self.graph.call_function(function, args, named)
        narrow.meta = node.meta
        node.replace_all_uses_with(narrow)
        self.erase_unused(node)

    def replace_packed(
        self, node: Node, weight: Quantized, function: Any, *args: Any, **named: Any
    ) -> None:
        packed = pack(weight)
        if not packed:
            return
        tensors = packed.codes, packed.zeros, packed.scales, packed.biases
        named |= {"bits": packed.bits, "offset": packed.offset, "group": packed.group}
        named |= {"columns": weight.codes.shape[1], "rounding": weight.rounding}
        parts = [self.store(tensor) for tensor in tensors]
        self.replace(node, function, *args, parts, **named)

    def matrix(self, node: Any) -> Quantized | None:
        """A batch must repeat one matrix, as it does for a linear layer."""
        weight = self.weights.weight(node)
        if not weight or weight.codes.dim() == 2:
            return weight
        parts = [x for x in (weight.codes, weight.zero, weight.scale, weight.bias) if x is not None]
        repeats = len(weight.codes) and all((x == x[0]).all() for x in parts)
        return weight.moved(lambda x: x[0]) if repeats else None

    def narrow_product(self, node: Node) -> None:
        *addend, left, right = node.args
        is_left = isinstance(left, Node) and self.weights.is_constant(left)
        if any(factor != 1 for factor in node.kwargs.values()):
            return
        weight = self.matrix(left if is_left else right)
        if not weight:
            if (halves := self.weights.before_widening(right)) is not None and halves.dim() == 2:
                stored = self.store(halves.contiguous())
                self.replace(node, widening_linear, left, next(iter(addend), None), stored)
            return
        # The rounding of each weight is lost in that of a result of the same type.
        if weight.rounding == dtype_of(node) and self.math != "strict":
            weight = replace(weight, rounding=None)
        weight = weight.moved(torch.t) if is_left else weight
        x = right if is_left else left
        self.replace_packed(node, weight, linear, x, next(iter(addend), None), is_left=is_left)

    def narrow_embedding(self, node: Node) -> None:
        if weight := self.weights.weight(node.args[0]):
            named = {"size": weight.codes.shape[1], "dtype": dtype_of(node)}
            self.replace_packed(node, weight.moved(torch.t), look_up, node.args[1], **named)


def keep_narrow(graph: Graph, known: dict[Node, Any], math: str) -> None:
    """`known` has the value of each folded node, and gains the packed weights."""
    narrowing = Narrowing(graph, known, math)
    for node in list(graph.nodes):
        if narrowing.weights.is_constant(node):
            continue
        if node.target in (aten.mm.default, aten.addmm.default, aten.bmm.default):
            narrowing.narrow_product(node)
        elif node.target is aten.embedding.default:
            narrowing.narrow_embedding(node)
