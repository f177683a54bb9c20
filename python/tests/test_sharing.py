"""Weights and code that a model uses more than once."""

import subprocess

import pytest
import torch
from torch import nn

import trihex
from trihex.passes.freezing import freeze


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(50, 24), nn.Linear(24, 50, bias=False)
        self.head.weight = self.table.weight

    def forward(self, tokens):
        weight = self.table.weight
        return self.head((self.table(tokens) + weight.view(-1)[12:36]) * weight[-1])


def test_tied_weights_are_stored_once_as_the_product_reads_them():
    model = Tied()
    with torch.no_grad():
        frozen = freeze(model, torch.tensor([3, 49]))
        torch.testing.assert_close(frozen.graph(*frozen.arguments()), [*frozen.expected.values()])
    (weight,) = frozen.weights
    assert torch.equal(weight, model.head.weight.t())


@pytest.mark.filterwarnings("ignore:The tensor attributes")
def test_the_steps_of_a_recurrence_share_weights_and_kernels(tmp_path):
    model, inputs = nn.GRU(8, 32).eval(), (torch.randn(10, 3, 8), torch.randn(1, 3, 32))
    batch = {1: torch.export.Dim("batch", max=4)}
    report = trihex.export(model, inputs, tmp_path, dynamic_shapes=(batch, batch), progress=False)
    assert report.matches and len(report.launches) > 20
    assert report.weights_bytes == 128 + sum(weight.nbytes for weight in model.parameters())
    listing = subprocess.check_output(["llvm-nm-22", tmp_path / "libmodel.a"], text=True)
    assert listing.count(" T model_k") <= 8
