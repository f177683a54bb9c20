"""Default mode gives eager PyTorch's answer wherever that is exact."""

import pytest
import torch
import torch.nn.functional as F
from models import stored

import trihex

LEAST = torch.finfo(torch.float32).min


def counts(*shape, low=0, high=256):
    return torch.randint(low, high, shape).float()


def left_padded(length=40):
    return (torch.arange(length) >= torch.tensor([0, 7, 33, 39])[:, None]).float()


def masks():
    def program(scores, mask, q, k):
        padding = ((1 - mask) * LEAST)[:, None, :]
        causal = mask[:, None, :] * torch.ones(40, 40).tril()
        return {
            "bias": padding,
            "pairs": scores + (1 - mask[:, :, None] * mask[:, None, :]) * LEAST,
            "close: padded": (scores + padding).softmax(-1),
            "close: causal": (q @ k.mT + (1 - causal) * LEAST).softmax(-1),
            "close: -1e9": stored(q.tanh() @ k.mT + (1 - causal) * -1e9).softmax(-1),
        }

    return program, (torch.randn(4, 40, 40), left_padded(), *torch.randn(2, 4, 40, 8) / 2)


def edges_of_domains():
    def program(pixel, v, logit, label):
        return {
            "close: gamma": (1 - pixel / 255) ** 0.8,
            "close: asin": torch.asin(v / v.abs().amax(-1, keepdim=True)),
            "close: loss": F.binary_cross_entropy(F.hardsigmoid(logit), label, reduction="none"),
            "saturated": torch.sqrt(1 - torch.tanh(logit * 4) ** 2),
            "saturated earlier": torch.sqrt(1 - stored(torch.tanh(logit * 5) ** 2)),
        }

    logit = torch.tensor([5.0, -5.0]).repeat(32)
    return program, (torch.arange(256.0), torch.randn(16, 64), logit, (logit > 0).float())


def quotients():
    def program(n, a, b, x):
        return {
            "ceil": torch.ceil(n / 4),
            "long": (n * b / b).long(),
            "itself": (a / b).long(),
            "trunc": torch.div(x, x, rounding_mode="trunc"),
        }

    return program, (torch.arange(100.0), *torch.arange(1.0, 101).repeat(2, 1), torch.randn(100))


def sums():
    def program(mask, zeros, a, b):
        return {
            "lengths": torch.arange(400) < mask.sum(-1, keepdim=True),
            "zeros": zeros.sum() == 0,
            "counts": (a > 0).float().sum(1)[:, None] == (b > 0).float().sum(0),
            "running": mask.cumsum(1),
        }

    a = torch.randn(24, 300)
    return program, (left_padded(400), torch.zeros(1000), a, a.t().contiguous())


def variances():
    def program(ones, long_ones, pixels):
        return {
            "layer norm": F.layer_norm(ones, (384,), eps=1e-12),
            "long": F.layer_norm(long_ones, (5000,), eps=1e-12),
            "variance": torch.cat([pixels, 8 - pixels], 1).var(1, correction=0),
        }

    return program, (torch.ones(3, 384), torch.ones(2, 5000), counts(2, 4096, high=9))


def ties():
    def program(h, g, b, c, acc):
        return {
            "f16": h + g,
            "bf16": b + c,
            "round": torch.round(acc / 16),
            "magic": (acc / 16 + 1.5 * 2**23) - 1.5 * 2**23,
        }

    x = torch.randn(2, 512)
    return program, (*x.half(), *x.bfloat16(), torch.arange(-256.0, 256))


def what_inductor_would_round_otherwise():
    def program(x, n, h, b, image):
        return {
            "by a constant": x / 3,
            "decimals": x.round(decimals=2),
            "hundreds": (x * 1000).round(decimals=-2),
            "floor": torch.stack([n // 0.1, n // -0.3, 7 // (n / 100), n.int() // x, n // 4]),
            "floor of specials": torch.tensor([[1.0], [-1.0], [0.0], [3e38]]) // (1 / (n - 3) * 9),
            "power": x**-2,
            "f16": (h + x.half()) * h - h,
            "bf16": (b * 0.1 + 0.3) / 0.7,
            "bf16 sum": image.view(8, 32).bfloat16().sum(1) * 0.1,
            "cast": x.bfloat16().float(),
            "bias": F.linear(image.view(8, 32), image.view(8, 32) % 4, image.view(-1)[:8]).float(),
            "filter": F.conv2d(image, image[:, :, :3, :3] % 4, image.view(-1)[:1]).float(),
        }

    x, image = torch.randn(3, 128), counts(1, 4, 8, 8).half()
    return program, (x[0], torch.arange(1.0, 129), x[1].half(), x[2].bfloat16(), image)


class Filters(torch.nn.Module):
    """Weights that give whole sums, beside a layer whose weights do not."""

    def __init__(self):
        super().__init__()
        sobel = torch.tensor([[1.0, 0, -1], [2, 0, -2], [1, 0, -1]])
        blur = torch.tensor([[1.0, 2, 1], [2, 4, 2], [1, 2, 1]]) / 16
        self.filters = torch.nn.Parameter(torch.stack([sobel, torch.ones(3, 3), blur])[:, None])
        self.one_hot = torch.nn.Parameter(torch.eye(32)[torch.randperm(32)])
        self.real = torch.nn.Parameter(torch.randn(32, 32) / 256)
        self.mixed = torch.nn.Parameter(torch.randn(32, 32).index_fill(1, torch.tensor(5), 1))

    def forward(self, image):
        rows = image[0, 0]
        return {
            "filters": F.conv2d(image * 16, self.filters) / 3,
            "one-hot": rows @ self.one_hot / 3,
            "a column of ones": (rows @ self.mixed)[:, 5],
            "padding": F.pad(rows, (0, 0, 0, 8)).matmul(self.real)[32:],
            "close: real": rows @ self.real,
        }


def weights():
    return Filters(), (counts(1, 1, 32, 32),)


def compare(results, expected):
    """Bit for bit, but for results of math functions, whose names say so."""
    for result, (name, value) in zip(results, expected.items(), strict=True):
        tolerance = 1e-5 if name.startswith("close") else 0
        torch.testing.assert_close(
            result, value, rtol=tolerance, atol=tolerance, msg=lambda text, n=name: f"{n}: {text}"
        )


@pytest.mark.filterwarnings("error::trihex.HostOpWarning")
@pytest.mark.parametrize(
    "case",
    [masks, edges_of_domains, quotients, sums, variances, ties, weights]
    + [what_inductor_would_round_otherwise],
)
@torch.no_grad()
def test_compiled(case):
    program, inputs = case()
    results = torch.compile(program, backend="trihex", fullgraph=True)(*inputs)
    compare(results.values(), program(*inputs))


@pytest.mark.parametrize("case", [quotients, sums, ties, weights])
@torch.no_grad()
def test_exported(case, tmp_path):
    program, inputs = case()
    report = trihex.export(program, inputs, tmp_path, board="v68", progress=False)
    compare([output.value for output in report.outputs], program(*inputs))
