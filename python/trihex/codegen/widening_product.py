"""The op of a product of f32 with weights that stay f16 or bf16."""

from typing import Any

import torch
from torch._inductor.lowering import register_lowering
from torch._inductor.select_algorithm import realize_inputs

from trihex.codegen.products import blocks_and_tails, instantiate


@torch.library.custom_op("trihex::widening_product", mutates_args=())
def widening_product(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return x @ weight.float()


@widening_product.register_fake
def shape_of_product(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return x.new_empty(x.shape[0], weight.shape[1])


@register_lowering(torch.ops.trihex.widening_product.default, type_promotion_kind=None)
def lower(x: Any, weight: Any) -> Any:
    (rows, depth), columns = x.get_size(), weight.get_size()[1]
    meta = blocks_and_tails(rows, columns, depth, torch.float32)
    inputs = realize_inputs(x, weight)
    return instantiate("product", inputs, torch.float32, [rows, columns], BATCHED=False, **meta)
