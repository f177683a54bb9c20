"""Every way in which a convolution runs gives PyTorch's sums, in floats and in integers."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import trihex
from trihex.codegen import convolutions

# The plan that each takes in floats, its layer, and the extents of its input.
LAYERS = [
    ("float_product", lambda: nn.Conv2d(40, 24, (3, 2), (2, 1), (1, 2), (1, 2)), (2, 7, 6)),
    ("float_product", lambda: nn.Conv1d(40, 72, 3, padding=1, groups=2), (1, 9)),
    ("few_inputs", lambda: nn.Conv2d(3, 40, 3, 2, (1, 2)), (1, 9, 12)),
    ("few_outputs", lambda: nn.Conv2d(16, 3, (2, 3), padding=1, dilation=(2, 1)), (2, 6, 7)),
    ("depthwise", lambda: nn.Conv2d(24, 24, 3, padding=1, groups=24), (1, 5, 48)),
    ("depthwise", lambda: nn.Conv2d(20, 20, 5, 2, 2, groups=20), (2, 9, 15)),
    ("depthwise", lambda: nn.Conv1d(64, 96, 3, padding=2, dilation=2, groups=32), (1, 12)),
    ("transposed", lambda: nn.ConvTranspose2d(8, 8, (3, 4), 2, (1, 0), (1, 0)), (1, 4, 5)),
]


class Branches(nn.ModuleList):
    def forward(self, *inputs):
        return [layer(x) for layer, x in zip(self, inputs, strict=True)]


class OnIntegers(nn.Module):
    """Plain PyTorch, with zero points."""

    def __init__(self, layer, zero, weight_zero=0):
        super().__init__()
        self.layer, self.zero, self.weight_zero = layer, zero, weight_zero
        self.register_buffer("weight", torch.randint(-128, 128, layer.weight.shape).to(torch.int8))
        self.register_buffer("bias", torch.randint(-999, 999, layer.bias.shape).int())

    def forward(self, x):
        values = {"weight": self.weight.float() - self.weight_zero, "bias": self.bias.float()}
        return torch.func.functional_call(self.layer, values, x.float() - self.zero)


def example(layer, extents, dtype=torch.float32):
    shape = (extents[0], layer.in_channels, *extents[1:])
    x = torch.randn(shape) if dtype.is_floating_point else torch.randint(256, shape).to(dtype)
    return x.movedim(1, -1).contiguous()


def channels_last(model):
    return lambda *inputs: model(*(x.movedim(-1, 1) for x in inputs))


@pytest.mark.parametrize("name, make, extents", LAYERS)
def test_each_layer_takes_its_plan(name, make, extents):
    layer = make()
    window = layer.stride, layer.padding, layer.dilation, layer.transposed, layer.output_padding
    conv = convolutions.Convolution.of(
        example(layer, extents).movedim(-1, 1), *window, layer.groups
    )
    assert convolutions.plan(layer.weight, conv).run.__qualname__.startswith(name)


def test_floats(tmp_path):
    layers = [make() for _, make, _ in LAYERS]
    inputs = [example(layer, row[2]) for layer, row in zip(layers, LAYERS, strict=True)]
    assert trihex.export(channels_last(Branches(layers)), inputs, tmp_path, progress=False).matches


def test_integers_are_exact_and_on_hvx_without_floats(tmp_path):
    layers = [make() for _, make, _ in LAYERS]
    types = [torch.uint8, torch.int8] * len(layers)
    inputs = [
        example(layer, row[2], t) for layer, row, t in zip(layers, LAYERS, types, strict=False)
    ]
    model = Branches(OnIntegers(layer, 7, 9 * (i == 1)) for i, layer in enumerate(layers))

    def sums(*inputs):
        return [y.int() for y in channels_last(model)(*inputs)]

    report = trihex.export(sums, inputs, tmp_path, board="v66", progress=False)
    assert all(torch.equal(output.value, output.expected) for output in report.outputs)
    products = [x for x in report.launches if "product" in x.name or "depthwise" in x.name]
    assert len(products) > len(layers) and all(x.hvx_packets > 0 for x in products)


def test_narrow_integer_layers_share_their_lanes(tmp_path):
    layers = (
        nn.Conv2d(56, 56, 3, 2, 1, groups=7),
        nn.Conv2d(3, 8, 3, (1, 2), 1),
        nn.Conv1d(24, 5, 1),
    )
    extents = (1, 7, 7), (2, 5, 23), (1, 30)
    inputs = [example(*pair, torch.uint8) for pair in zip(layers, extents, strict=True)]
    model = channels_last(Branches(OnIntegers(layer, 7) for layer in layers))
    report = trihex.export(model, inputs, tmp_path, progress=False)
    assert all(torch.equal(output.value, output.expected) for output in report.outputs)
    products = [launch for launch in report.launches if "product" in launch.name]
    assert sorted(launch.inputs[1].shape[0] for launch in products) == [1, 1, 2]  # panels


def test_a_filter_of_ones_among_real_ones_stays_exact(tmp_path):
    weight = torch.randn(160, 32, 1, 1)
    weight[130] = 1
    x = torch.randint(99, (1, 32, 4, 4)).float()
    (output,) = trihex.export(lambda x: F.conv2d(x, weight), x, tmp_path, progress=False).outputs
    assert torch.equal(output.value[:, 130], output.expected[:, 130])


def test_views_of_a_result_see_pytorchs_layout(tmp_path):
    conv = nn.Conv2d(3, 8, 3).eval()

    def views(x):
        y = conv(x)
        return y.view(2, -1) + 1, y[1].as_strided((5, 7), (30, 2)) * 2

    assert trihex.export(views, torch.randn(2, 3, 8, 8), tmp_path, progress=False).matches
