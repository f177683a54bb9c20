"""Sizes, branches and loops that only a call decides."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim

import trihex
from trihex.codegen import views


def export(*arguments, **options):
    return trihex.export(*arguments, progress=False, **options)


def test_sizes_reach_grids_offsets_and_reductions(tmp_path):
    weight, taps = torch.randn(8, 8), torch.randn(8, 8, 3)

    def model(x, y):
        joined = torch.cat([x @ weight, y.exp()]).softmax(0)
        halved = F.conv1d(y.t()[None], taps, stride=2, padding=1)
        return joined, joined[-1] * x.shape[0], halved, y

    shapes = {"x": {0: Dim("n", max=40)}, "y": {0: 2 * Dim("m", min=2, max=70) + 1}}
    calls = [(torch.randn(n, 8), torch.randn(2 * m + 1, 8)) for n, m in [(5, 9), (1, 70), (40, 2)]]
    report = export(model, calls[0], tmp_path, dynamic_shapes=shapes, calls=calls)
    assert [call.sizes for call in report.calls] == [[5, 9], [1, 70], [40, 2]]
    for call, inputs in zip(report.calls, calls, strict=True):
        values = [output.value for output in call.outputs]
        torch.testing.assert_close(values, list(model(*inputs)), rtol=1e-4, atol=1e-5)
    assert report.calls[2].total.packets < report.calls[1].total.packets
    header = (tmp_path / "model.h").read_text()
    assert "[size0 + 2*size1 + 1, 8]" in header and f"OUTPUT0_ELEMENTS {181 * 8} " in header


@pytest.mark.parametrize(
    "model, options, words",
    [
        (torch.neg, {"dynamic_shapes": [{0: Dim("n")}]}, "axis 0 of .* no upper bound"),
        (lambda x: x.view(4), {"dynamic_shapes": [{0: Dim("n", max=9)}]}, "constant|specializ"),
        (lambda x: -x, {"dynamic_shapes": {"y": {0: Dim("n", max=9)}}}, "names 'y'"),
        (torch.neg, {"calls": [torch.ones(5)]}, r"shape \[5\], not \[4\]"),
        (torch.neg, {"calls": [torch.ones(4).int()]}, "int32"),
        (
            torch.neg,
            {"dynamic_shapes": [{0: Dim("n", max=9)}], "calls": [torch.ones(10)]},
            "size0 must be from 1 to 9, not 10",
        ),
    ],
)
def test_refusals(model, options, words, tmp_path):
    with pytest.raises(trihex.Error, match=words):
        export(model, torch.ones(4), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_size_that_compiling_fixes_is_an_error(tmp_path, monkeypatch):
    def fixing(x):
        torch._inductor.virtualized.V.graph.sizevars.guard_int(x.get_size()[0])
        return x

    monkeypatch.setitem(views.LOWERINGS, torch.ops.aten.neg.default, fixing)
    with pytest.raises(trihex.Error, match=r"only if Eq\(size0, 4\)"):
        export(torch.neg, torch.ones(4), tmp_path, dynamic_shapes=[{0: Dim("n", max=9)}])


class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.heavy = nn.Linear(40, 40)

    def forward(self, x):
        y = torch.cond(x.sum() > 0, lambda x: self.heavy(x).relu(), lambda x: -x, (x,))
        return torch.cond(x.shape[0] > 4, lambda y: y + 1, lambda y: y * 2, (y,))


def test_only_the_branch_taken_runs(tmp_path):
    calls = [torch.rand(3, 40), -torch.rand(3, 40), torch.rand(6, 40)]
    shapes = [{0: Dim("n", max=8)}]
    model = Gate()
    report = export(model, calls[0], tmp_path, dynamic_shapes=shapes, calls=calls)
    assert report.matches
    products = [any("mm" in launch.name for launch in call.launches) for call in report.calls]
    assert products == [True, False, True]
    assert model.heavy.weight.detach().t().numpy().tobytes() in report.files[2].read_bytes()


def test_loops_keep_what_they_read_and_may_nest_a_branch(tmp_path):
    def model(x, count):
        step = x * 3

        def body(i, a, b):
            grown = torch.cond(i % 2 == 0, lambda a: (a + step)[1:], lambda a: (-a)[1:], (a,))
            return i + 1, b.clone(), F.pad(grown[1:], (0, 2))

        start = torch.zeros((), dtype=torch.int32), x, -x
        return torch.while_loop(lambda i, a, b: i < count, body, start)

    calls = [(torch.randn(300), torch.tensor(count)) for count in (1, 0, 5)]
    report = export(model, calls[0], tmp_path, calls=calls)
    assert report.matches and [call.outputs[0].value for call in report.calls] == [1, 0, 5]


@pytest.mark.parametrize("is_quantized", [False, True])
def test_convolutions_of_any_batch_and_size(is_quantized, tmp_path):
    layers = nn.Conv2d(3, 16, 3, 2, 1), nn.Conv2d(16, 16, 3, groups=16), nn.Conv2d(16, 32, 1)
    model, x = nn.Sequential(*layers, nn.ConvTranspose2d(32, 2, 2, 2)), torch.randn(2, 3, 10, 14)
    shapes = [{0: Dim("n", max=3), 3: 2 * Dim("w", min=5, max=9)}]
    if is_quantized:
        model = trihex.quantize(model, [x, torch.randn(3, 3, 10, 18)], dynamic_shapes=shapes)
    report = export(model, x, tmp_path, dynamic_shapes=shapes)
    assert report.matches and [call.sizes for call in report.calls] == [[2, 7], [1, 5], [3, 9]]
    assert list(report.in_float) == (["3"] if is_quantized else [])
