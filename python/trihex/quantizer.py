"""Chooses which tensors of a graph PT2E quantizes, and how.

vrmpy multiplies unsigned bytes by signed ones, so activations are uint8 and weights int8. Weights
are symmetric, since a zero point of theirs would cost a second product.
"""

import operator
from collections.abc import Container
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torchao.quantization.pt2e import MinMaxObserver, PerChannelMinMaxObserver
from torchao.quantization.pt2e.quantizer import (
    QuantizationSpec,
    Quantizer,
    SharedQuantizationSpec,
    annotate_input_qspec_map,
    annotate_output_qspec,
)

from trihex.check.reference import dependents, is_f32, op_name
from trihex.codegen.exactness import HUGE_FACTOR
from trihex.driver.command import Error

# The axis of the second operand that has the output channels.
PRODUCTS = {
    **dict.fromkeys(["conv1d", "conv2d", "conv3d", "linear"], 0),
    **dict.fromkeys(["conv_transpose1d", "conv_transpose2d", "conv_transpose3d"], 1),
    **dict.fromkeys(["matmul", "mm", "bmm", "addmm"], -1),
}
CLAMPS = {"relu", "relu6", "hardtanh", "clamp", "clamp_min"}
SPLITS = {"split", "split_with_sizes", "chunk", "unbind"}
# These only move or select values, so their results keep their operands' scale and zero point.
MOVES = {"view", "_unsafe_view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze"}
MOVES |= {"permute", "transpose", "t", "movedim", "contiguous", "clone", "alias", "dropout"}
MOVES |= {"slice", "select", "narrow", "expand", "repeat", "flip", "roll", "cat", "concat", "stack"}
MOVES |= {"pixel_shuffle", "pixel_unshuffle", "channel_shuffle", "relu", "amax"}
MOVES |= {f"{op}{rank}d" for op in ("max_pool", "upsample_nearest") for rank in (1, 2, 3)}
PADS = {"pad", "constant_pad_nd"}
ARITHMETIC = CLAMPS | PADS | {"add", "sub", "mul", "div", "mean"}
ARITHMETIC |= {"hardswish", "hardsigmoid", "sigmoid", "silu", "tanh", "gelu", "mish", "elu"}
ARITHMETIC |= {"leaky_relu", "prelu", "upsample_linear1d", "upsample_bilinear2d"}
ARITHMETIC |= {"upsample_bicubic2d", "upsample_trilinear3d"}
ARITHMETIC |= {f"{op}{rank}d" for op in ("avg_pool", "adaptive_avg_pool") for rank in (1, 2, 3)}
# These return a tuple, whose first member is the result.
BATCH_NORMS = {"_native_batch_norm_legit_no_training"}
ADAPTIVE_MAXIMA = {f"adaptive_max_pool{rank}d" for rank in (1, 2, 3)}


def results(node: Node) -> list[Node]:
    if op_name(node) in SPLITS | BATCH_NORMS | ADAPTIVE_MAXIMA:
        return [user for user in node.users if user.target is operator.getitem and is_f32(user)]
    return [node] if is_f32(node) else []


def only_moves(node: Node) -> bool:
    if op_name(node) in PADS:  # zero is the one constant that every range holds
        return not any(isinstance(value, int | float) and value for value in node.args[2:])
    return op_name(node) in MOVES | SPLITS | ADAPTIVE_MAXIMA


def end_of_fusion(node: Node) -> Node:
    """A batch norm or a clamp that alone uses a result gets it before it is rounded."""
    for ops in (BATCH_NORMS, CLAMPS):
        if len(node.users) == 1 and op_name(user := next(iter(node.users))) in ops:
            node = results(user)[0]
    return node


def adds_mask(module: GraphModule, node: Node, constants: list[Node]) -> bool:
    """A mask's huge values would take up the whole range. A computed constant may be one."""

    def is_small(constant: Node) -> bool:
        is_stored = constant.op == "get_attr"
        value = operator.attrgetter(str(constant.target))(module) if is_stored else None
        return value is not None and bool((value.abs() < HUGE_FACTOR).all())

    if op_name(node) in PADS:
        return any(isinstance(x, int | float) and abs(x) >= HUGE_FACTOR for x in node.args[2:])
    return op_name(node) in ("add", "sub") and not all(map(is_small, constants))


def weight_spec(axis: int) -> Any:
    return QuantizationSpec(
        torch.int8, PerChannelMinMaxObserver, -127, 127, torch.per_channel_symmetric, axis
    )


class HvxQuantizer(Quantizer):
    """Products are quantized, and so is each op that follows them on quantized operands alone."""

    def __init__(self, dtype: torch.dtype, state: Container[str]) -> None:
        """`state` has the paths of the buffers that the model changes."""
        super().__init__()
        self.state = state
        limits = torch.iinfo(dtype)
        self.activation = QuantizationSpec(
            dtype, MinMaxObserver, limits.min, limits.max, torch.per_tensor_affine
        )
        self.variables: set[Node] = set()  # what depends on the model's inputs or state
        self.quantized: set[Node] = set()
        self.fused: set[Node] = set()

    def annotate(self, model: GraphModule) -> GraphModule:
        state = [x for x in model.graph.find_nodes(op="get_attr") if x.target in self.state]
        self.variables = dependents(model.graph, model.graph.find_nodes(op="placeholder") + state)
        for node in model.graph.nodes:
            if op_name(node) in PRODUCTS and node in self.variables and is_f32(node):
                self.annotate_product(node)
        if not self.quantized:
            raise Error("the model has no f32 convolution, linear layer or matmul to quantize")
        for node in model.graph.nodes:
            if node not in self.fused and results(node):
                self.annotate_follower(model, node)
        return model

    def validate(self, model: GraphModule) -> None:
        pass

    def annotate_result(self, node: Node) -> None:
        end = end_of_fusion(node)
        annotate_output_qspec(end, self.activation)
        self.quantized.add(end)
        while end is not node:
            self.fused.add(end)
            end = end.all_input_nodes[0]

    def annotate_product(self, node: Node) -> None:
        operands: Any = node.args[1:3] if op_name(node) == "addmm" else node.args[:2]
        for operand, axis in zip(operands, (-2, PRODUCTS[op_name(node)]), strict=True):
            if operand in self.variables:
                annotate_input_qspec_map(node, operand, self.activation)
                self.quantized.add(operand)
            else:
                annotate_input_qspec_map(
                    node, operand, weight_spec(axis % operand.meta["val"].dim())
                )
        self.annotate_result(node)

    def annotate_follower(self, model: GraphModule, node: Node) -> None:
        tensors = list(filter(is_f32, node.all_input_nodes))
        operands = [x for x in tensors if x in self.variables]
        constants = [x for x in tensors if x not in self.variables]
        if not operands or not self.quantized.issuperset(operands):
            return
        if only_moves(node) and not constants:
            self.annotate_move(node, operands)
        elif op_name(node) in ARITHMETIC | BATCH_NORMS and not adds_mask(model, node, constants):
            for operand in operands:
                annotate_input_qspec_map(node, operand, self.activation)
            self.annotate_result(results(node)[0])

    def annotate_move(self, node: Node, operands: list[Node]) -> None:
        shared = SharedQuantizationSpec((operands[0], node))
        for operand in operands:
            spec = self.activation if operand is operands[0] else shared
            annotate_input_qspec_map(node, operand, spec)
        for result in results(node):
            annotate_output_qspec(result, shared)
            self.quantized.add(result)
