import copy

import pytest
import torch
from models import MobileBlock
from torch import nn

import trihex

aten, ops = torch.ops.aten, torch.ops.quantized_decomposed
QUANTIZE, DEQUANTIZE = ops.quantize_per_tensor.default, ops.dequantize_per_tensor.default


def calls(model, target):
    return model.graph.find_nodes(op="call_function", target=target)


def error(quantized, model, x):
    return ((quantized(x) - model(x)).norm() / model(x).norm()).item()


def test_activations_stay_bytes():
    model, batches = MobileBlock().eval(), [torch.randn(1, 3, 8, 8) for _ in range(3)]
    before = copy.deepcopy(model.state_dict())
    quantized = trihex.quantize(model, iter(batches))
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert 0 < error(quantized, model, batches[2]) < 0.03
    assert {node.args[5] for node in calls(quantized, QUANTIZE)} == {torch.uint8}

    floats = [n for n in quantized.graph.nodes if getattr(n.target, "namespace", "") == "aten"]
    unrounded = [n.target for n in floats if any(user.target != QUANTIZE for user in n.users)]
    assert unrounded == [aten.conv2d.default]  # the stem, whose ReLU6 is fused
    moves = [n for n in floats if any(op in n.name for op in ("pad", "max", "nearest", "cat"))]
    assert len(moves) == 4
    for node in moves:
        assert len({x.args[1:3] for x in [*node.all_input_nodes, *node.users]}) == 1


class Matmul(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(4, 6))

    def forward(self, x):
        left, right = (x @ self.weight).chunk(2, -1)
        return left @ right.t()


@pytest.mark.parametrize(
    "make, shape, axis",
    [
        (lambda: nn.Conv1d(4, 6, 3), (1, 4, 9), 0),
        (lambda: nn.Conv3d(4, 6, 2), (1, 4, 3, 3, 3), 0),
        (lambda: nn.Sequential(nn.ConvTranspose2d(4, 6, 2), nn.BatchNorm2d(6)), (1, 4, 3, 3), 1),
        (Matmul, (5, 4), 1),
    ],
)
def test_weights_are_symmetric_by_output_channel(make, shape, axis):
    model, x = make().eval(), torch.randn(shape)
    quantized = trihex.quantize(model, x)
    (weight,) = calls(quantized, ops.dequantize_per_channel.default)
    assert weight.args[3:] == (axis, -127, 127, torch.int8)
    assert quantized.get_buffer(weight.args[2].target).tolist() == [0] * 6
    assert error(quantized, model, x) < 0.03


def test_16_bit_activations_are_closer():
    model, x = nn.Linear(16, 16), torch.randn(8, 16)
    model.weight.data = model.weight.data.sign()
    assert error(trihex.quantize(model, x, activation_bits=16), model, x) < 2e-4
    assert error(trihex.quantize(model, x), model, x) > 2e-3


def test_a_mask_stays_in_float():
    linear, mask = nn.Linear(8, 8), torch.full((8, 8), -1e9).triu(1)
    model, x = lambda x: (linear(x) + mask).softmax(-1), torch.randn(8, 8)
    assert error(trihex.quantize(model, x), model, x) < 0.03


class Causal(nn.Module):
    def __init__(self, persistent):
        super().__init__()
        self.filter, self.mix = nn.Conv1d(16, 16, 3, groups=16), nn.Conv1d(16, 16, 1)
        self.register_buffer("past", torch.ones(1, 16, 2), persistent)

    def forward(self, x):
        joined = torch.cat([self.past, x], 2)
        self.past.copy_(joined[..., -2:])
        return self.mix(self.filter(joined).relu())


def test_a_model_with_state(tmp_path):
    model = nn.Sequential(Causal(persistent=True), Causal(persistent=False))
    frames = [torch.randn(1, 16, 1) * 3 for _ in range(12)]
    quantized = trihex.quantize(model, frames)
    report = trihex.export(quantized, frames[0], tmp_path, calls=frames[:4], progress=False)
    assert report.matches and report.state_bytes and not report.in_float
    got = torch.cat([quantized(x) for x in frames])
    assert all((block.past == 1).all() for block in model)
    wanted = torch.cat([model(x) for x in frames])
    assert (got - wanted).norm() < 0.03 * wanted.norm()


def test_refusals():
    x = torch.randn(4, 4)
    for model, inputs, options, words in [
        (nn.Linear(4, 4), [], {}, "empty"),
        (nn.Linear(4, 4), x, {"activation_bits": 4}, "8 or 16"),
        (nn.Linear(4, 4), [x, x[:2]], {}, "cannot quantize"),
        (nn.BatchNorm1d(4), x, {}, "eval"),
        (nn.ReLU(), x, {}, "no f32 convolution"),
    ]:
        with pytest.raises(trihex.Error, match=words):
            trihex.quantize(model, inputs, **options)
