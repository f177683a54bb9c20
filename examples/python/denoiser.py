"""Exports a streaming noise suppressor, and has denoiser.c run it over a second of sound.

Its weights are seeded, not trained: what it shows is state that lasts from frame to frame.
"""

import argparse
import math
import sys
from pathlib import Path

import torch
from simulating import run_main
from torch import nn

import trihex

RATE = 16000


class Denoiser(nn.Module):
    """Takes `hop` samples and returns as many, a frame later. A causal convolution and a GRU give
    each frequency of a short-time Fourier transform its gain."""

    analysis: torch.Tensor
    synthesis: torch.Tensor
    last: torch.Tensor
    history: torch.Tensor
    hidden: torch.Tensor
    overlap: torch.Tensor

    def __init__(self, hop: int = 160, width: int = 128, taps: int = 3) -> None:
        super().__init__()
        time = torch.arange(2 * hop) + 0.5
        angles = math.pi / hop * torch.outer(time, time[:hop])
        window = torch.sin(math.pi * time / (2 * hop))[:, None]
        self.register_buffer("analysis", window * torch.cat([angles.cos(), angles.sin()], 1))
        self.register_buffer("synthesis", self.analysis.t() / hop)
        self.convolution = nn.Conv1d(hop, width, taps)
        self.gru, self.gains = nn.GRUCell(width, width), nn.Linear(width, hop)
        # `forward` changes these buffers, so they are the state.
        self.register_buffer("last", torch.zeros(1, hop))
        self.register_buffer("history", torch.zeros(1, hop, taps - 1))
        self.register_buffer("hidden", torch.zeros(1, width))
        self.register_buffer("overlap", torch.zeros(1, hop))

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        spectrum = (torch.cat([self.last, samples], 1) @ self.analysis).view(1, 2, -1)
        power = spectrum.square().sum(1).log1p()
        frames = torch.cat([self.history, power[..., None]], 2)
        self.last, self.history = samples.clone(), frames[..., 1:]
        self.hidden = self.gru(self.convolution(frames)[..., 0].relu(), self.hidden)
        kept = spectrum * self.gains(self.hidden).sigmoid()[:, None]
        head, tail = (kept.flatten(1) @ self.synthesis).chunk(2, 1)
        result: torch.Tensor = self.overlap + head
        self.overlap = tail
        return result


def run(model: Denoiser, sound: torch.Tensor, folder: Path, board: str) -> trihex.Report:
    frames = sound.view(-1, *model.last.shape)
    report = trihex.export(model, frames[0], folder, name="denoiser", board=board)
    filtered = run_main("denoiser", folder, board, sound)
    with torch.no_grad():
        expected = torch.cat([model(frame) for frame in frames]).flatten()
    error = float((filtered - expected).abs().max() / expected.abs().max())
    print(report, f"over {len(frames)} frames, off by {error:.2g} of the largest sample", sep="\n")
    if not (report.matches and error <= 1e-4):
        sys.exit("the samples differ from eager PyTorch's")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default="out", type=Path)
    parser.add_argument("--board", default="sm8550")
    options = parser.parse_args()

    torch.manual_seed(0)
    seconds = torch.arange(RATE) / RATE
    sound = torch.sin(2 * math.pi * (200 + 900 * seconds) * seconds) + 0.3 * torch.randn(RATE)
    run(Denoiser().eval(), sound, options.folder, options.board)


if __name__ == "__main__":
    main()
