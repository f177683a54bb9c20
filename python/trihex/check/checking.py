"""Compares a model's results with eager PyTorch's.

In a quantized model, one element that rounds the other way changes all that follows. So each layer
is compared with the reference on the same inputs, and the outputs by signal-to-noise ratio.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.fx import Node

from trihex.capture.state import Buffer
from trihex.check.calls import Expected
from trihex.check.reference import (
    PRODUCTS,
    Reference,
    Value,
    dither,
    module_path,
    op_name,
    within_tolerance,
)
from trihex.check.report import Layer, MismatchWarning, Output, errors_of, judge
from trihex.check.tolerance import default_tolerance, layer_scales, magnitudes
from trihex.driver.launch import Array

# Where a layer rounds twice, this share of its elements may be as far off as any other can be.
RARE = 1e-3
# The noise of an output with few elements varies widely.
SNR_MARGIN_DB = 6


def float_tolerance(expected: torch.Tensor, share: float | None) -> Array:
    if not expected.is_floating_point():
        return np.zeros(1)
    share = default_tolerance(expected.dtype) if share is None else share
    return share * magnitudes(layer_scales(expected.double()))


def judge_layer(
    node: Node, source: Node, tensor: torch.Tensor, value: Value, share: float | None
) -> Layer:
    expected = value.nominal
    errors = errors_of(tensor, expected)
    wrong = 0
    if errors.any():
        rounding = float_tolerance(expected, share)
        radius = value.radius().flatten().numpy()
        wrong = int((errors > rounding + radius).sum())
        if wrong <= RARE * errors.size and (errors <= rounding + radius.max()).all():
            wrong = 0
    return Layer(module_path(source), node.name, errors.size, wrong, float(errors.max(initial=0)))


def source_of(ops: set[Node], named: set[Node]) -> Node:
    """The op that a layer is named after: its last product, or else its last op in a module.

    Inductor may compute an op again in a later layer. `named` has those that earlier ones cover.
    """

    def rank(x: Node) -> tuple[bool, bool, bool, bool, Node]:
        is_product, is_own = op_name(x) in PRODUCTS, "quantize" not in op_name(x)
        return x not in named, is_product, is_own, bool(module_path(x)), x

    source = max(ops, key=rank)
    named.update(x for x in ops if x is source or op_name(x) not in PRODUCTS)
    return source


def check_layers(
    reference: Reference, stored: Mapping[str, torch.Tensor], share: float | None
) -> list[Layer]:
    """In the order of the ops that they are named after."""
    layers: list[tuple[Node, Layer]] = []
    ops: dict[Node, set[Node]] = {}  # that lead to a node from stored tensors
    named: set[Node] = set()
    for node, value in reference.run(within_tolerance(share), stored):
        if node in reference.variables:
            ops[node] = {node}.union(*(ops.get(x, ()) for x in node.all_input_nodes))
        if node.name in stored:
            source = source_of(ops.pop(node), named)
            layers.append((source, judge_layer(node, source, stored[node.name], value, share)))
    return [layer for _, layer in sorted(layers, key=lambda pair: pair[0])]


def errors_by_value(original: Reference, known: Mapping[str, torch.Tensor]) -> dict[str, float]:
    """The largest difference of each stored tensor from eager PyTorch's, on the same inputs."""
    return {
        node.name: float(errors_of(known[node.name], value.nominal).max(initial=0))
        for node, value in original.run(None, known)
        if node.name in known
    }


def decibels(expected: torch.Tensor, errors: torch.Tensor) -> float:
    signal, noise = torch.from_numpy(magnitudes(expected)).norm(), errors.norm()
    return float(20 * (signal / noise).log10()) if noise else math.inf


def by_snr(outputs: list[Output], reference: Reference) -> list[Output]:
    """The least ratio allowed is that of the reference itself when its roundings are dithered."""
    nodes = reference.outputs()
    noise = {node: value.radius() for node, value in reference.run(dither(), {}) if node in nodes}
    judged = []
    for output, node in zip(outputs, nodes, strict=True):
        snr = decibels(output.expected, torch.from_numpy(errors_of(output.value, output.expected)))
        least = decibels(output.expected, noise.get(node, torch.zeros(1))) - SNR_MARGIN_DB
        matches = output.matches or (snr >= least and snr > -math.inf)
        judged.append(replace(output, matches=matches, snr_db=snr, least_snr_db=least))
    return judged


class Checker:
    """Judges the calls of a library in turn."""

    def __init__(self, share: float | None) -> None:
        self.share = share
        self.state: dict[Buffer, torch.Tensor] = {}  # as the library left it
        self.calls = 0

    def compare(
        self, values: Sequence[torch.Tensor], stored: Mapping[str, torch.Tensor], call: Expected
    ) -> tuple[list[Output], list[Layer], dict[str, float]]:
        """`stored` has what the model's buffers held, by the names that they are tied to. So do
        the errors that it returns."""
        frozen = call.frozen
        results = [
            judge(name, value, expected, self.share, call.from_nudged.get(name))
            for value, (name, expected) in zip(values, call.results.items(), strict=True)
        ]
        original = frozen.original
        inputs = dict(zip(frozen.inputs, call.call.tensors(), strict=True))
        state = {name: self.state.get(x, x.initial) for name, x in frozen.state.items()}
        original.set_arguments(inputs | state)
        named = {node.name: x for node, x in zip(original.outputs(), values, strict=True)}
        known = original.fitting({**stored, **named})
        if frozen.reference:
            layers = check_layers(original, known, self.share)
            errors = {layer.node: layer.error for layer in layers}
            results = by_snr(results, original)
        else:
            layers, errors = [], errors_by_value(original, known)
        changed = zip(frozen.changed, values[len(frozen.expected) :], strict=True)
        self.state |= {frozen.state[name]: x for name, x in changed if name in frozen.state}
        self.warn(results, layers, call)
        self.calls += 1
        return results, layers, errors

    def warn(self, results: list[Output], layers: list[Layer], call: Expected) -> None:
        place = f"in call {self.calls}{call.entry and f', of {call.entry}'}, "
        first_wrong = [layer for layer in layers if not layer.matches][:1]
        for mismatch in [*first_wrong, *(result for result in results if not result.matches)]:
            text = f"{place if self.calls or call.entry else ''}{mismatch}"
            warnings.warn(text, MismatchWarning, stacklevel=5)
