"""How a quantized model is checked."""

import pytest
import torch
from models import MobileBlock
from torch import nn

import trihex
from trihex.check.calls import first_call
from trihex.check.checking import Checker
from trihex.codegen import ties
from trihex.passes import freezing

aten = torch.ops.aten


def export(model, x, folder):
    return trihex.export(model, x, folder, progress=False)


class Plain(nn.Module):
    """Thirds and their like put many sums next to a tie."""

    def __init__(self):
        super().__init__()
        self.register_buffer("weight", torch.randint(-2, 3, (32, 32)) / 6)

    def forward(self, x):
        return (x.float() @ self.weight).round().clamp(-128, 127).to(torch.int8)


def plain():
    return nn.Sequential(Plain(), Plain(), Plain()), torch.randint(-40, 40, (64, 32)).to(torch.int8)


def pt2e():
    x = torch.randn(1, 3, 8, 8)
    return trihex.quantize(MobileBlock().eval(), x), x


def change_weight(monkeypatch, shape, change):
    """Changes the middle weight of that shape in the library, and not in the reference."""
    build = freezing.Rebuilder.build

    def build_wrongly(self, *arguments):
        graph = build(self, *arguments)
        found = [weight for weight in self.weights if weight.shape == shape]
        change(found[len(found) // 2])
        return graph

    monkeypatch.setattr(freezing.Rebuilder, "build", build_wrongly)


def test_ties_that_round_the_other_way_pass(tmp_path):
    model, x = plain()
    report = export(model, x, tmp_path)
    assert report.outputs[0].error > 1 and report.matches
    assert {"0", "1", "2"} <= {layer.name for layer in report.layers}
    assert max(layer.error for layer in report.layers) == 1


def test_a_pt2e_model_passes(tmp_path):
    report = export(*pt2e(), tmp_path)
    assert report.matches and "signal-to-noise" in str(report)
    assert {"stem.0", "body.0", "excite.1", "head"} <= {layer.name for layer in report.layers}


@pytest.mark.parametrize(
    "make, shape, fault, name", [(plain, (32, 32), 0.1, "1"), (pt2e, (1, 8, 32, 4), 20, "body.0")]
)
def test_one_wrong_weight_names_its_layer(make, shape, fault, name, tmp_path, monkeypatch):
    model, x = make()
    change_weight(monkeypatch, torch.Size(shape), lambda weight: weight.view(-1)[:1].add_(fault))
    with pytest.warns(trihex.MismatchWarning) as warned:
        report = export(model, x, tmp_path)
    assert not report.matches and report.first_wrong_layer.name == name
    assert report.layers[-1].matches  # the fault does not spread to what only uses its result
    first = warned.pop(trihex.MismatchWarning)
    assert f"the layer {name} " in str(first.message) and "MISMATCH" in str(report)


def test_each_convolution_is_a_layer_and_ties_change_no_code(tmp_path, monkeypatch):
    layers = [nn.Sequential(nn.Conv2d(8, 8, 1), nn.ReLU()) for _ in range(3)]
    x = torch.randn(1, 8, 4, 4)
    model = trihex.quantize(nn.Sequential(*layers), x)
    tied = export(model, x, tmp_path)
    assert [layer.name for layer in tied.layers if layer.name] == ["0.0", "1.0", "2.0"]
    library = (tmp_path / "libmodel.a").read_bytes()
    monkeypatch.setattr(ties, "tie", lambda *_: None)
    untied = export(model, x, tmp_path)
    assert len(untied.layers) == 1 and (tmp_path / "libmodel.a").read_bytes() == library


def test_a_noisy_output_fails():
    model, x = plain()
    frozen = freezing.freeze(model, x)
    with pytest.warns(trihex.MismatchWarning):
        (output,), *_ = Checker(None).compare([model(x) // 2], {}, first_call(frozen))
    assert not output.matches and output.snr_db == pytest.approx(6, abs=0.2)


def test_a_pass_may_permute_a_tied_value(tmp_path, monkeypatch):
    names = []

    def transpose_first_product(graph, known):
        old = graph.find_nodes(op="call_function", target=aten.mm.default)[0]
        with graph.inserting_before(old):
            turned = [graph.call_function(aten.permute.default, (x, [1, 0])) for x in old.args]
            new = graph.call_function(aten.mm.default, tuple(turned[::-1]))
        names.append(ties.tie_of(old)[0])
        ties.tie(new, names[0], [1, 0])
        ties.untie(old)
        old.target, old.args = aten.permute.default, (new, [1, 0])

    monkeypatch.setattr(freezing, "fold", transpose_first_product)
    report = export(*plain(), tmp_path)
    assert report.matches and names[0] in [layer.node for layer in report.layers]


def test_a_tensor_that_is_summed_and_never_stored_is_no_layer(tmp_path):
    class Residual(nn.Conv2d):
        def forward(self, x):
            return (super().forward(x) + x).relu()

    x, blocks = torch.randn(1, 64, 7, 7), [Residual(64, 64, 3, 1, 1) for _ in range(2)]
    model = nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10))
    assert export(trihex.quantize(model, x), x, tmp_path).matches
