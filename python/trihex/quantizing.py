"""Post-training quantization, by torchao's PT2E flow."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import torch

from trihex.capture.capturing import Captured, Inputs, Model, as_call, as_module, exported, own_copy
from trihex.capture.state import State
from trihex.driver.command import Error
from trihex.driver.failures import explained

ACTIVATION_TYPES = {8: torch.uint8, 16: torch.int16}


def functional_graph(
    model: Model, inputs: Inputs, dynamic_shapes: Any
) -> tuple[torch.fx.GraphModule, dict[str, torch.Tensor]]:
    """With convolutions and linear layers still whole, and no op in place but the updates of its
    state, which it gives too."""
    module, call = as_module(model), as_call(inputs)
    program = exported(module, call, dynamic_shapes).run_decompositions({})
    buffers = State([Captured(module, call, program)]).buffers
    return program.module(), {buffer.path: buffer.initial for buffer in buffers}


def set_buffers(module: torch.nn.Module, values: Mapping[str, torch.Tensor]) -> None:
    """To copies, so that running the module leaves the user's model as it was."""
    for path, value in values.items():
        owner, _, name = path.rpartition(".")
        delattr(module.get_submodule(owner), name)
        module.get_submodule(owner).register_buffer(name, own_copy(value))


def quantize(
    model: Model,
    calibration_inputs: Inputs | Iterable[Inputs],
    *,
    activation_bits: int = 8,
    dynamic_shapes: Any = None,
) -> torch.fx.GraphModule:
    """A copy of the model with int8 weights, and activations of 8 or 16 bits, for `export`.

    `calibration_inputs` is the inputs of one call, as a tensor, a tuple or a mapping, or a list or
    other iterable of those. All have the shapes that the result takes, which `dynamic_shapes` may
    leave open, as in `export`. A model with state runs the calls in a row.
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
        graph, state = functional_graph(model, first, dynamic_shapes)
        observed = prepare_pt2e(graph, HvxQuantizer(ACTIVATION_TYPES[activation_bits], state))
        set_buffers(observed, state)
        for call in map(as_call, itertools.chain([first], calls)):
            observed(*call.args, **call.kwargs)
        quantized: torch.fx.GraphModule = convert_pt2e(observed)
        set_buffers(quantized, state)
        return quantized
