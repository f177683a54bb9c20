"""A quantized model's values stay integers."""

import torch
import torch.nn.functional as F
from models import MobileBlock
from torch import nn

import trihex
from trihex.passes.freezing import freeze

ops = torch.ops.quantized_decomposed


def export(model, x, folder, **options):
    return trihex.export(model, x, folder, progress=False, **options)


class Mixed(nn.Module):
    """Pools, a product of two activations, a transposed convolution, and a softmax."""

    def __init__(self):
        super().__init__()
        self.first, self.up = nn.Conv2d(8, 16, 3, padding=1), nn.ConvTranspose2d(16, 8, 2, 2)
        self.head = nn.Linear(8, 8)

    def forward(self, x):
        y = self.up(F.avg_pool2d(F.silu(self.first(x)), 2)).flatten(2)
        return self.head(y @ y.mT).softmax(-1)


def test_nothing_of_a_mobile_block_is_left_in_float():
    x = torch.randn(1, 3, 8, 8)
    with torch.no_grad():
        assert freeze(trihex.quantize(MobileBlock().eval(), x), x).in_float == {}


class Neck(nn.Module):
    """As detectors have: a split, pools over large windows, a resize and a concatenation."""

    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Conv2d(8, 32, 1), nn.Conv2d(32, 32, 3, padding=1)

    def forward(self, x):
        a, b = F.silu(self.first(x)).chunk(2, 1)
        a = F.interpolate(F.max_pool2d(a, 7, 1, 3), (13, 20))
        b = F.interpolate(b, (13, 20), mode="bilinear", align_corners=True)
        return self.last(torch.cat([a, b], 1))


def test_splits_pools_and_resizes_stay_bytes(tmp_path):
    x = torch.randn(1, 8, 6, 9)
    report = export(trihex.quantize(Neck(), x), x, tmp_path)
    assert report.matches and not report.in_float
    assert not any("dequantize" in launch.name for launch in report.launches[:-2])
    assert 32 * 13 * 20 in [layer.elements for layer in report.layers if not layer.name]  # the cat


def test_a_recurrence_between_quantized_layers(tmp_path):
    first, lstm, last = nn.Linear(8, 32), nn.LSTM(32, 32), nn.Linear(32, 4)
    x = torch.randn(3, 1, 8)
    report = export(trihex.quantize(lambda x: last(lstm(first(x))[0]), x), x, tmp_path)
    assert report.matches


def test_the_report_names_what_is_left_in_float(tmp_path):
    x = torch.randn(1, 8, 8, 8)
    report = export(trihex.quantize(Mixed().eval(), x), x, tmp_path, board="v68")
    assert report.matches and list(report.in_float) == [""] and "exp" in report.in_float[""]
    assert "left in float: " in str(report)


def test_a_bias_of_i32_leaves_its_convolution_in_integers():
    scales, zeros = torch.rand(8) + 0.5, torch.zeros(8, dtype=torch.int64)
    weight, bias = torch.randint(99, (8, 8, 3)).to(torch.int8), torch.randint(999, (8,)).int()

    def convolve(x):
        y = F.conv1d(
            ops.dequantize_per_tensor(x, 0.5, 3, 0, 255, torch.uint8),
            ops.dequantize_per_channel(weight, scales, zeros, 0, -127, 127, torch.int8),
            ops.dequantize_per_channel(
                bias, scales / 2, zeros, 0, -(2**31), 2**31 - 1, torch.int32
            ),
        )
        return ops.quantize_per_tensor(y, 900.0, 0, 0, 255, torch.uint8)

    with torch.no_grad():
        assert freeze(convolve, torch.randint(256, (1, 8, 6)).to(torch.uint8)).in_float == {}


def test_activations_of_16_bits(tmp_path):
    layers = nn.Conv2d(8, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 16, 3, padding=1, groups=16)
    x = torch.randn(1, 8, 6, 6)
    report = export(trihex.quantize(nn.Sequential(*layers), x, activation_bits=16), x, tmp_path)
    assert report.matches and not report.in_float and report.outputs[0].snr_db > 80


def test_a_function_of_bytes_is_a_table_with_pytorchs_very_results(tmp_path):
    def activate(q):
        return (F.gelu(q.float() / 31) * 29).round().clamp(-128, 127).to(torch.int8)

    x = torch.arange(1024).to(torch.int8)
    report = export(activate, x, tmp_path, board="v66")
    assert torch.equal(report.outputs[0].value, activate(x)) and report.packets < 500


def test_requantizing_saturates_where_fixed_point_would_overflow(tmp_path):
    def requantize(a, b):
        a, b = (ops.dequantize_per_tensor(q, 0.37, 3, -128, 127, torch.int8) for q in (a, b))
        scales = 1.13, 1e-4, 1e-9
        return [ops.quantize_per_tensor(a - b, s, 9, 0, 255, torch.uint8) for s in scales]

    a, b = torch.cartesian_prod(*[torch.arange(-128, 128, 5).to(torch.int8)] * 2).T
    report = export(requantize, (a, b), tmp_path)
    assert all(torch.equal(output.value, output.expected) for output in report.outputs)
