"""Post-training quantization, by torchao's PT2E flow."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import torch

from trihex.capture.capturing import Inputs, Model, as_module, split_inputs
from trihex.driver.command import Error
from trihex.driver.failures import explained

ACTIVATION_TYPES = {8: torch.uint8, 16: torch.int16}


def functional_graph(model: Model, inputs: Inputs) -> torch.fx.GraphModule:
    """With no op in place, and with convolutions and linear layers still whole."""
    program = torch.export.export(as_module(model), *split_inputs(inputs)).run_decompositions({})
    if changed := list(program.graph_signature.buffers_to_mutate.values()):
        raise Error(f"the model changes {changed[0]} in place: call model.eval()")
    module: torch.fx.GraphModule = program.module()
    return module


def quantize(
    model: Model, calibration_inputs: Inputs | Iterable[Inputs], *, activation_bits: int = 8
) -> torch.fx.GraphModule:
    """A copy of the model with int8 weights, and activations of 8 or 16 bits, for `export`.

    `calibration_inputs` is the inputs of one call, as a tensor, a tuple or a mapping, or a list or
    other iterable of those. All have the shapes that the result takes.
    """
    if activation_bits not in ACTIVATION_TYPES:
        raise Error(f"activation_bits must be 8 or 16, not {activation_bits!r}")
    with explained("quantize", model), torch.no_grad():
        # These take seconds to import.
        from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

        from trihex.quantizer import HvxQuantizer

        is_one_call = isinstance(calibration_inputs, torch.Tensor | tuple | Mapping)
        batches: Any = [calibration_inputs] if is_one_call else calibration_inputs
        calls = iter(batches)
        if (first := next(calls, None)) is None:
            raise Error("calibration_inputs is empty")
        quantizer = HvxQuantizer(ACTIVATION_TYPES[activation_bits])
        observed = prepare_pt2e(functional_graph(model, first), quantizer)
        for args, kwargs in map(split_inputs, itertools.chain([first], calls)):
            observed(*args, **kwargs)
        quantized: torch.fx.GraphModule = convert_pt2e(observed)
        return quantized
