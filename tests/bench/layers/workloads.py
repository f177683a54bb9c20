"""Single layers that Hexagon users run, written as plain PyTorch.

LAYERS maps a name to a function that returns (module, inputs). Weights are buffers, and every
call gives the same numbers. Pictures are NHWC at the module's boundary. These are the layers on which
the counts in peers.json were recorded.
"""

import math
from functools import partial

import torch
import torch.nn.functional as F
from torch import nn

GROUP = 32  # weights that share one scale
HEADS, HEAD_SIZE = 9, 64


def seeded():
    return torch.Generator().manual_seed(0)


def random_int8(generator, *shape):
    return torch.randint(-127, 128, shape, generator=generator, dtype=torch.int8)


class Buffers(nn.Module):
    """Holds each keyword argument as a buffer."""

    def __init__(self, **buffers):
        super().__init__()
        for name, value in buffers.items():
            self.register_buffer(name, value)
        self.eval()


# Language models


class Linear4(Buffers):
    """Byte i of a group holds weights i and i + 16, each offset by 8."""

    def forward(self, x):
        nibbles = torch.cat([self.codes & 15, self.codes >> 4], -1)
        weight = (nibbles.float() - 8) * self.scales.float()
        return F.linear(x, weight.flatten(1))


class Linear8(Buffers):
    def forward(self, x):
        weight = self.codes.float() * self.scales.float()
        return F.linear(x, weight.flatten(1))


class LinearHalf(Buffers):
    def forward(self, x):
        return F.linear(x.half(), self.weight)


def block_linear(bits, rows, n, k):
    generator = seeded()
    weight = torch.randn(n, k // GROUP, GROUP, generator=generator) / math.sqrt(k)
    x = torch.randn(rows, k, generator=generator)
    largest = 2 ** (bits - 1) - 1
    scales = (weight.abs().amax(-1, keepdim=True) / largest).half()
    codes = (weight / scales.float()).round().clamp(-largest, largest)
    if bits == 8:
        return Linear8(codes=codes.to(torch.int8), scales=scales), (x,)
    low, high = (codes + 8).to(torch.uint8).chunk(2, -1)
    return Linear4(codes=low | high << 4, scales=scales), (x,)


def half_linear(n, k):
    generator = seeded()
    weight = (torch.randn(n, k, generator=generator) / math.sqrt(k)).half()
    return LinearHalf(weight=weight), (torch.randn(1, k, generator=generator),)


class Attention(nn.Module):
    """An f32 query over an f16 cache, with no mask."""

    def forward(self, query, keys, values):
        return F.scaled_dot_product_attention(query, keys.float(), values.float())


def attention(length):
    generator = seeded()
    query = torch.randn(1, HEADS, 1, HEAD_SIZE, generator=generator)
    keys, values = (
        torch.randn(1, HEADS, length, HEAD_SIZE, generator=generator).half() for _ in range(2)
    )
    return Attention(), (query, keys, values)


class Rope(nn.Module):
    """Rotates element i of each head with element i + 32, by tables that the caller supplies."""

    def forward(self, x, cos, sin):
        first, second = x.chunk(2, -1)
        return torch.cat([first * cos - second * sin, first * sin + second * cos], -1)


def rope(tokens):
    x = torch.randn(tokens, HEADS, HEAD_SIZE, generator=seeded())
    frequencies = 10000.0 ** (-torch.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)
    angles = (100 + torch.arange(tokens))[:, None, None] * frequencies
    return Rope(), (x, angles.cos(), angles.sin())


# Convolutional networks


def requantize(sums, scales):
    return (sums * scales).round().clamp(-128, 127).to(torch.int8)


def requantization(generator, channels, terms):
    """A bias and a scale for each channel, which leave the outputs a deviation of about 40."""
    deviation = 127**2 / 3 * math.sqrt(terms)
    bias = torch.randint(-2000, 2000, (channels,), generator=generator, dtype=torch.int32)
    scales = (0.5 + torch.rand(channels, generator=generator)) * 40 / deviation
    return {"bias": bias, "scales": scales}


class GemmInt8(Buffers):
    def forward(self, x):
        return requantize(torch._int_mm(x, self.weight) + self.bias, self.scales)


def gemm_int8(m, k, n):
    generator = seeded()
    module = GemmInt8(weight=random_int8(generator, k, n), **requantization(generator, n, k))
    return module, (random_int8(generator, m, k),)


class Conv(Buffers):
    """Keeps the size at stride 1. The weight's shape decides whether it is depthwise."""

    def __init__(self, stride, **buffers):
        super().__init__(**buffers)
        self.stride = stride

    def forward(self, x):
        _, inputs, size, _ = self.weight.shape
        y = F.conv2d(
            x.permute(0, 3, 1, 2).float(),
            self.weight.float(),
            self.bias.float(),
            stride=self.stride,
            padding=size // 2,
            groups=x.shape[-1] // inputs,
        )
        return y.permute(0, 2, 3, 1).contiguous()


class ConvInt8(Conv):
    def forward(self, x):
        return requantize(super().forward(x), self.scales)


def conv(dtype, side, channels, stride=1, depthwise=False):
    generator = seeded()
    shape = (channels, 1 if depthwise else channels, 3, 3)
    terms = math.prod(shape[1:])
    if dtype == torch.int8:
        weight = random_int8(generator, *shape)
        module = ConvInt8(stride, weight=weight, **requantization(generator, channels, terms))
        return module, (random_int8(generator, 1, side, side, channels),)
    weight = torch.randn(shape, generator=generator) / math.sqrt(terms)
    module = Conv(stride, weight=weight, bias=torch.randn(channels, generator=generator))
    return module, (torch.randn(1, side, side, channels, generator=generator),)


class Linear(Buffers):
    def forward(self, x):
        return F.linear(x, self.weight, self.bias)


def gemm_f32(m, k, n):
    generator = seeded()
    weight = torch.randn(n, k, generator=generator) / math.sqrt(k)
    module = Linear(weight=weight, bias=torch.randn(n, generator=generator))
    return module, (torch.randn(m, k, generator=generator),)


LAYERS = {
    "attention_9x256x64": partial(attention, 256),
    "rope_32x9x64": partial(rope, 32),
    "gemm_i8_128x128x128": partial(gemm_int8, 128, 128, 128),
}
for n, k in [(1536, 576), (576, 1536)]:
    LAYERS[f"matvec_f16_{n}x{k}"] = partial(half_linear, n, k)
    for bits in (4, 8):
        LAYERS[f"matvec_q{bits}_{n}x{k}"] = partial(block_linear, bits, 1, n, k)
        LAYERS[f"prefill32_q{bits}_{n}x{k}"] = partial(block_linear, bits, 32, n, k)
for m, k, n in [(3136, 24, 144), (196, 384, 96)]:
    LAYERS[f"gemm_i8_{m}x{k}x{n}"] = partial(gemm_int8, m, k, n)
    LAYERS[f"gemm_f32_{m}x{k}x{n}"] = partial(gemm_f32, m, k, n)
for suffix, dtype in [("i8", torch.int8), ("f32", torch.float32)]:
    LAYERS[f"conv3x3_{suffix}_28x28x128"] = partial(conv, dtype, 28, 128)
    LAYERS[f"depthwise_{suffix}_56x56x144_s1"] = partial(conv, dtype, 56, 144, 1, True)
