"""Resizing by tables."""

import torch
import torch.nn.functional as F

import trihex

RESIZES = [
    {"scale_factor": 2.0},
    {"size": (3, 11), "mode": "nearest-exact"},
    {"scale_factor": (1.7, 0.6), "mode": "bilinear"},
    {"size": (1, 16), "mode": "bilinear", "align_corners": True},
]


def test_resizes_match_and_compute_no_positions(tmp_path):
    def resize(x):
        return [F.interpolate(x.movedim(-1, 1), **how).movedim(1, -1) for how in RESIZES]

    report = trihex.export(resize, torch.randn(2, 5, 7, 64), tmp_path, progress=False)
    assert report.matches and [output.error for output in report.outputs[:2]] == [0, 0]
    assert not any("iota" in launch.name for launch in report.launches)


def test_pictures_resize_with_antialiasing_and_cubics(tmp_path):
    def resize(x):
        return (
            F.interpolate(x, (5, 9), mode="bilinear", antialias=True),
            F.interpolate(x, (30, 8), mode="bicubic", antialias=True),
            F.interpolate(x, scale_factor=1.5, mode="bicubic"),
        )

    assert trihex.export(resize, torch.rand(1, 3, 17, 40), tmp_path, progress=False).matches


def test_an_infinite_edge_stays_infinite(tmp_path):
    x = torch.randn(1, 16, 4, 4)
    x[..., 2:] = -torch.inf
    report = trihex.export(
        lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"), x, tmp_path, progress=False
    )
    assert (report.outputs[0].value[..., 1:, 3:] == -torch.inf).all() and report.matches
