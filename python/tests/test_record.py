import json

import numpy as np
import pytest
import torch
from torch import nn

import trihex
from trihex.driver import command


def test_cases_pass_without_python_and_can_fail(tmp_path):
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.Flatten(), nn.Linear(288, 6), nn.Softmax(-1))
    cases = trihex.record(model, torch.randn(2, 3, 8, 8), tmp_path, progress=False)
    assert sorted(tmp_path.iterdir()) == cases and len(cases) >= 3
    for flags in ([], ["--board=v66", "--no-hvx"], ["--math=fast", "--misalign"]):
        assert f"{len(cases)} passed" in command.run(["check", tmp_path, *flags])

    answer = next(cases[-1].glob("*.expect.npy"))
    np.save(answer, np.load(answer) * np.float32(1.01))
    with pytest.raises(trihex.Error):
        command.run(["check", cases[-1]])


def test_masks_do_not_widen_a_case(tmp_path):
    x = torch.randn(100)
    x[0] = 1.5
    (case,) = trihex.record(lambda x: x.masked_fill(x < 1, -1e9), x, tmp_path, progress=False)
    command.run(["check", case])
    (answer,) = case.glob("*.expect.npy")
    np.save(answer, np.load(answer) + np.float32(1e-3))
    with pytest.raises(trihex.Error):
        command.run(["check", case])


def test_what_cancels_passes_on_another_board(tmp_path):
    cases = trihex.record(lambda q: q @ q.T, torch.linalg.qr(torch.randn(64, 64)).Q, tmp_path)
    assert f"{len(cases)} passed" in command.run(["check", tmp_path, "--board=v66", "--no-hvx"])


def test_recording_again_replaces_only_recorded_cases(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "case.json").write_text("{}")
    x = torch.randn(40)
    (old,) = trihex.record(torch.sin, x, tmp_path, progress=False)
    (new,) = trihex.record(torch.cos, x, tmp_path, progress=False)
    assert old != new and sorted(tmp_path.iterdir()) == [new, tmp_path / "mine"]
    output = json.loads((new / "case.json").read_text())["args"][1]
    assert output["size"] == 40
    np.testing.assert_allclose(np.load(new / output["expect"]), x.cos(), atol=1e-6)


def test_host_ops_are_named(tmp_path):
    with pytest.warns(trihex.HostOpWarning, match="linalg_det"):
        trihex.record(
            lambda x: torch.linalg.det(x + 1), torch.randn(3, 3), tmp_path, progress=False
        )
