"""Tiny models under the C programs of the examples that `make models` runs."""

import runpy
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import trihex


@pytest.fixture
def example(monkeypatch):
    folder = Path(__file__).parents[2] / "examples/python"
    monkeypatch.syspath_prepend(folder)
    return lambda name: runpy.run_path(str(folder / name))


class Decoder(nn.Module):
    """One layer of attention, between an embedding of 4 bits and the same as the output layer."""

    def __init__(self):
        super().__init__()
        self.register_buffer("codes", torch.randint(-8, 8, (64, 32), dtype=torch.int8))
        self.register_buffer("scales", (1 + torch.rand(64, 1)) / 8)
        self.register_buffer("cache", torch.zeros(1, 1, 48, 32))
        self.query = nn.Linear(32, 32)

    def forward(self, tokens, start):
        positions = start + torch.arange(tokens.shape[1])
        x = F.embedding(tokens[None], self.codes * self.scales) + positions[:, None] % 5
        self.cache.index_copy_(2, positions, x)
        seen = torch.arange(48) <= positions[:, None]
        y = F.scaled_dot_product_attention(self.query(x), self.cache, self.cache, seen)
        return F.linear(x - y, self.codes * self.scales)[0, 0]


def test_a_language_model_generates_pytorchs_tokens(example, tmp_path):
    model, start, prompt = Decoder(), torch.tensor([0]), torch.randint(64, (1, 7))
    length = {1: torch.export.Dim("length", max=16)}
    entries = {
        "prefill": trihex.Entry(model, (prompt[:, :4], start), (length, None)),
        "decode": trihex.Entry(model, (prompt[:, :1], start)),
    }
    trihex.export(entries, tmp_path, name="smollm2", check=False, progress=False)
    tokens = example("simulating.py")["run_main"]("smollm2", tmp_path, "v73", prompt)
    expected = model(torch.cat([prompt, tokens[None, :-1]], 1), start)[-32:].argmax(1)
    assert torch.equal(tokens, expected) and len(tokens.unique()) > 3


def test_an_audio_model_keeps_its_state_from_frame_to_frame(example, tmp_path):
    denoiser = example("denoiser.py")
    model = denoiser["Denoiser"](hop=32, width=32).eval()
    report = denoiser["run"](model, torch.randn(20 * 32), tmp_path, "v73")
    assert report.matches and report.state_bytes == 128 + 4 * (32 + 64 + 32 + 32)
