"""Small models of the kinds that users bring."""

import torch
from torch import nn
from torch._inductor import inductor_prims


class ConvNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 32, 5, 2, 2), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
        )
        self.block = nn.Sequential(
            nn.Conv2d(32, 48, 3, padding=1),
            nn.Hardswish(),
            nn.Conv2d(48, 48, 3, padding=1, groups=48),
            nn.ReLU6(),
            nn.Conv2d(48, 32, 1),
        )
        self.head = nn.Linear(32, 10)
        self.stem[1].running_mean.normal_()
        self.stem[1].running_var.uniform_(0.5, 2)

    def forward(self, pixels):
        x = self.stem(pixels)
        return self.head((x + self.block(x)).mean((2, 3)))


class TransformerBlock(nn.Module):
    def __init__(self, width=64, heads=2):
        super().__init__()
        self.heads = heads
        self.embed = nn.Embedding(50, width)
        self.before_attention, self.before_mlp = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 160), nn.GELU(), nn.Linear(160, width))

    def forward(self, tokens):
        x = self.embed(tokens)
        qkv = self.qkv(self.before_attention(x)).unflatten(-1, (3, self.heads, -1))
        attended = nn.functional.scaled_dot_product_attention(
            *qkv.permute(2, 0, 3, 1, 4), is_causal=True
        )
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(self.before_mlp(x))


class Int8Linear(nn.Module):
    """Its scale is a power of two, so that the right answer does not hang on a rounding."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.register_buffer("weight", torch.randint(-128, 128, (outputs, inputs)).to(torch.int8))
        self.register_buffer("bias", torch.randint(-999, 999, (outputs,), dtype=torch.int32))

    def forward(self, x):
        sums = torch._int_mm(x, self.weight.t()) + self.bias
        return ((sums + 512) >> 10).clamp(-128, 127).to(torch.int8)


class Int8Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(Int8Linear(96, 136), nn.ReLU(), Int8Linear(136, 24))

    def forward(self, x):
        return self.layers((x * 32).round().clamp(-128, 127).to(torch.int8)) * 0.05


def stored(x):
    """Puts `x` in a buffer, and reverses it so that what follows is in a later kernel."""
    return inductor_prims.force_stride_order(x, x.stride()).flip(0)


class MobileBlock(nn.Module):
    """Squeeze-excite, hard-swish, a skip, and the ops that only move values."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, 1, 1), nn.BatchNorm2d(8), nn.ReLU6(True))
        self.body = nn.Sequential(nn.Conv2d(8, 8, 1), nn.Hardswish())
        self.excite = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Sigmoid())
        self.head = nn.Linear(16, 10)
        self.stem[1].running_var.uniform_(0.5, 2)

    def forward(self, x):
        x = self.stem(x)
        y = self.body(x)
        y = y * self.excite(y)
        y += x
        pooled = nn.functional.max_pool2d(nn.functional.pad(y, (1, 1, 1, 1)), 2)
        resized = nn.functional.interpolate(pooled, size=x.shape[2:])
        return self.head(torch.cat([resized, x], 1).mean((2, 3)))
