from unittest.mock import patch

import pytest
import torch
from torch import nn

from trihex.passes.freezing import freeze

ARITHMETIC = {"aten.add.Tensor", "aten.sub.Tensor", "aten.mul.Tensor", "aten.div.Tensor"}


def normed(layer, norm):
    for tensor in (norm.running_mean, norm.weight.data, norm.bias.data):
        tensor.normal_()
    norm.running_var.uniform_(0.5, 2)
    return nn.Sequential(layer, norm, nn.ReLU()).eval()


def after(layer, function):
    return lambda x: function(layer(x))


def is_folded(model, shape, math="default", dtype=torch.float32):
    """The frozen graph must give eager PyTorch's result either way."""
    with torch.no_grad(), patch("trihex.passes.freezing.pack_weights"):
        frozen = freeze(model, torch.randn(shape, dtype=dtype), math)
        torch.testing.assert_close(frozen.graph(*frozen.arguments()), [*frozen.expected.values()])
    return not ARITHMETIC & {str(node.target) for node in frozen.graph.graph.nodes}


def test_scales_and_shifts_go_into_the_weights():
    conv, transposed = nn.Conv2d(4, 6, 3, bias=False), nn.ConvTranspose1d(4, 6, 3, 2, groups=2)
    assert is_folded(normed(conv, nn.BatchNorm2d(6)), (1, 4, 8, 8))
    assert is_folded(normed(transposed, nn.BatchNorm1d(6)), (1, 4, 6))
    assert is_folded(normed(nn.Linear(8, 6), nn.BatchNorm1d(6)), (6, 8))
    gain = torch.randn(6)
    assert is_folded(after(nn.Linear(8, 6, bias=False), lambda y: gain * (y - 2) / 3), (2, 6, 8))


@pytest.mark.parametrize(
    "function",
    [
        lambda y: y * torch.linspace(1, 2, 6)[:, None],
        lambda y: (y * 3, y),
        lambda y: (y * 3).round(),
        lambda y: y * 5000,
        lambda y: y * torch.inf,
    ],
    ids=["by row", "also used unscaled", "rounded", "huge", "infinite"],
)
def test_other_arithmetic_stays(function):
    assert not is_folded(after(nn.Linear(8, 6), function), (6, 8))


def test_exact_or_shared_products_stay():
    linear = nn.Linear(8, 8)
    assert not is_folded(after(linear, lambda y: y / 3), (6, 8), "strict")
    assert not is_folded(nn.Sequential(normed(linear, nn.BatchNorm1d(8)), linear), (6, 8))
    assert not is_folded(after(nn.Linear(8, 8).half(), lambda y: y / 3), (6, 8), dtype=torch.half)
    linear.weight.data = linear.weight.data.sign()
    assert not is_folded(after(linear, lambda y: y / 3), (6, 8))
