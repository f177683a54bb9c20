import zipfile

import pytest
import torch
from torch import nn

import trihex


class Scaled(nn.Module):
    def forward(self, x, *, factor):
        return x * factor


def test_a_program_or_its_file_brings_its_inputs(tmp_path):
    x, factor = torch.randn(3, 4), torch.randn(4)
    program = torch.export.export(Scaled(), (x,), {"factor": factor})
    torch.export.save(program, tmp_path / "m.pt2")
    for report in (
        trihex.export(program, folder=tmp_path, progress=False),
        trihex.export(tmp_path / "m.pt2", tmp_path, progress=False),
    ):
        assert torch.equal(report.outputs[0].value, x * factor)


def test_a_dynamic_program_stays_dynamic(tmp_path):
    def program(**bounds):
        shapes = [{0: torch.export.Dim("rows", **bounds)}]
        return torch.export.export(nn.ReLU(), (torch.randn(3, 4),), dynamic_shapes=shapes)

    with pytest.raises(trihex.Error, match="no upper bound"):
        trihex.export(program(), torch.randn(5, 4), tmp_path, progress=False)
    report = trihex.export(program(), tmp_path, dynamic_shapes=[None], progress=False)
    assert report.matches and [call.sizes for call in report.calls] == [[]]
    torch.export.save(program(max=7), tmp_path / "m.pt2")
    report = trihex.export(tmp_path / "m.pt2", torch.randn(5, 4), tmp_path, progress=False)
    assert report.matches and [call.sizes for call in report.calls] == [[5], [1], [7]]


def test_bad_files_name_the_cause(tmp_path):
    model = nn.Linear(4, 4)
    torch.export.save(torch.export.export(model, (torch.randn(3, 4),)), tmp_path / "good.pt2")
    good = (tmp_path / "good.pt2").read_bytes()
    (tmp_path / "short.pt2").write_bytes(good[:-100])
    (tmp_path / "flipped.pt2").write_bytes(good.replace(model.bias.data.numpy().data, bytes(16)))
    torch.save(model.state_dict(), tmp_path / "state.pt2")
    with (
        zipfile.ZipFile(tmp_path / "good.pt2") as source,
        zipfile.ZipFile(tmp_path / "op.pt2", "w") as changed,
    ):
        for name in source.namelist():
            changed.writestr(name, source.read(name).replace(b"aten.linear", b"mine.linear"))
    for name, words in {
        "missing": "No such file",
        "short": "cut short",
        "flipped": "checksum",
        "state": "from torch.save",
        "op": "mine.linear",
    }.items():
        with pytest.raises(trihex.Error, match=f"(?s){name}.pt2.*{words}"):
            trihex.export(tmp_path / f"{name}.pt2", tmp_path / "out")
    with pytest.raises(trihex.Error, match="only for an ExportedProgram"):
        trihex.export(model, tmp_path / "out")
    assert not (tmp_path / "out").exists()
