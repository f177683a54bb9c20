"""What an export's report says of each launch, and its page."""

import html
import re

import pytest
import torch

import trihex

HOSTILE = "<script>alert(1)</script>&"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    torch.manual_seed(0)
    model = torch.nn.Sequential()
    model.add_module("stem", torch.nn.Sequential(torch.nn.Linear(64, 128), torch.nn.ReLU()))
    model.add_module(HOSTILE, torch.nn.Linear(128, 32))
    model.add_module("head", torch.nn.Softmax(1))
    return trihex.export(model.eval(), torch.randn(16, 64), tmp_path_factory.mktemp("out"))


def test_each_launch_says_what_it_does(report):
    stem, middle, head = report.launches
    assert [x.module for x in report.launches] == ["stem.0", HOSTILE, "head"]
    assert "relu" in stem.ops and "exp" in head.ops
    assert {(16, 64), (128,)} < {x.shape for x in stem.inputs}
    assert [(x.shape, x.dtype) for x in stem.outputs] == [((16, 128), torch.float32)]
    assert (stem.floor, middle.floor, head.floor) == (16 * 64 * 128 // 32, 16 * 128, 16)
    assert all(x.floor <= x.packets and 0 < x.error < 1e-5 for x in report.launches)
    assert max(x.live_bytes for x in report.launches) == report.peak_live_bytes
    assert "vmpy" in stem.hot_loop and "in stem.0" in str(report)


def test_the_page_stands_alone_and_keeps_names_as_text(report):
    page = report.files[-1].read_text("utf-8")
    assert "<script" not in page and html.escape(HOSTILE) in page
    assert not re.search(r'src=|url\(|href="[^#]', page)
    assert "tl.dot(" in page and "vmpy" in page and re.search(r"line \d+: load: contiguous", page)


def test_a_scalar_kernel_gets_a_warning(tmp_path):
    with pytest.warns(trihex.ScalarWarning, match=r"(?s)scalar unit.*j0.*\.py:\d+"):
        report = trihex.export(torch.special.bessel_j0, torch.rand(4096), tmp_path)
    assert [x.bound for x in report.launches] == ["scalar work"]
