import pytest
import torch
import torch.nn.functional as F
from torch import nn

import trihex
from trihex.passes.dequantization import Quantized
from trihex.passes.freezing import freeze
from trihex.passes.quantized_weights import pack


def export(model, inputs, folder, **options):
    report = trihex.export(model, inputs, folder, progress=False, **options)
    assert report.matches
    return report


def codes(least, most, *shape, dtype=torch.int8):
    return torch.randint(least, most + 1, shape).to(dtype)


def nibbles(n, k):
    """As llama.cpp holds them."""
    packed, scales = codes(0, 255, n, k // 32, 16, dtype=torch.uint8), torch.rand(n, k // 32, 1)
    scales = scales.half()
    return lambda: ((torch.cat([packed & 15, packed >> 4], -1).float() - 8) * scales).flatten(1)


def words(n, k, group=64):
    """As GPTQ does, with zero points."""
    packed = codes(-(2**31), 2**31 - 1, k // 8, n, dtype=torch.int32)
    zeros, scales = codes(0, 15, k // group, n), torch.rand(k // group, n)

    def weight():
        fields = (packed[:, None] >> torch.arange(0, 32, 4)[:, None] & 15).flatten(0, 1)
        return ((fields - zeros.repeat_interleave(group, 0)) * scales[torch.arange(k) // group]).T

    return weight


def with_minima(n, k, group=16):
    stored, scales = (
        codes(0, 255, n, k // group, group, dtype=torch.uint8),
        torch.rand(n, k // group, 1),
    )
    minima = -128 * scales + torch.randn_like(scales)
    return lambda: (scales * stored + minima).flatten(1)


def by_channel(n, k, dtype=torch.float32):
    stored, scales = codes(-128, 127, n, k), torch.rand(n, 1).to(dtype)
    return lambda: stored.to(dtype) * scales


def stored_bytes(model, x):
    with torch.no_grad():
        return sum(weight.nbytes for weight in freeze(model, x).weights)


def test_a_matvec_reads_its_nibbles_once(tmp_path):
    weight = nibbles(256, 512)
    report = export(lambda x: F.linear(x, weight()), torch.randn(1, 512), tmp_path)
    assert report.weights_bytes < 256 * 512 * 0.57
    assert report.arena_bytes < 256 * 512 / 2
    assert report.packets < 256 * 512 / 40
    assert report.outputs[0].error < 1e-6 * report.outputs[0].expected.abs().max()


def test_other_spellings_sizes_and_sides(tmp_path):
    gptq, minima, odd = words(70, 192), with_minima(40, 48), by_channel(33, 45)
    rounded, narrow = by_channel(64, 64, torch.half), by_channel(64, 64, torch.bfloat16)
    bias = torch.randn(70)

    def model(x):
        return (
            F.linear(x, gptq(), bias),
            F.linear(x[..., :48], minima()),
            odd() @ x[0, :, :45].T,
            F.linear(x[0, :, :64], rounded().float()),
            F.linear(x[0, :, :64].bfloat16(), narrow()),
        )

    report = export(model, torch.randn(2, 5, 192), tmp_path)
    assert report.weights_bytes < 32 * 1024


def test_a_table_is_shared_with_the_output_layer(tmp_path):
    table = words(200, 128)

    def model(tokens):
        vectors = F.embedding(tokens, table())
        return vectors, F.linear(vectors.tanh(), table())

    report = export(model, torch.tensor([[0, 199, 37]]), tmp_path)
    assert report.outputs[0].error == 0
    assert report.weights_bytes < 200 * 128 * 0.7


def test_halves_stay_halves(tmp_path):
    weight = (torch.randn(256, 256) / 16).bfloat16()
    report = export(lambda x: F.linear(x, weight.float()), torch.randn(2, 256), tmp_path)
    assert report.weights_bytes < 1.01 * weight.nbytes
    assert report.arena_bytes < weight.nbytes / 2


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("is_dynamic", [False, True], ids=["weights", "dynamic"])
def test_torchao_formats_stay_narrow(bits, is_dynamic):
    from torchao import quantization as ao

    groups = ao.granularity.PerGroup(32)
    model = nn.Sequential(nn.Linear(128, 64, bias=False)).eval()
    four = {"weight_dtype": torch.int4}
    configs = {
        (4, False): ao.IntxWeightOnlyConfig(granularity=groups, **four),
        (4, True): ao.Int8DynamicActivationIntxWeightConfig(weight_granularity=groups, **four),
        (8, False): ao.Int8WeightOnlyConfig(),
        (8, True): ao.Int8DynamicActivationInt8WeightConfig(),
    }
    ao.quantize_(model, configs[bits, is_dynamic])
    assert stored_bytes(model, torch.randn(1, 128)) <= 128 * 64 * (bits + 1) / 8


def test_what_is_not_low_bit_is_not_packed():
    scales = torch.rand(64, 1).expand(64, 32)
    assert pack(Quantized(codes(-300, 300, 64, 32, dtype=torch.int16))) is None
    assert pack(Quantized(codes(-8, 7, 64, 32), scale=scales)) is None
    assert (
        pack(Quantized(codes(-8, 7, 64, 32), scale=scales[::8].repeat_interleave(8, 0))).group == 8
    )
