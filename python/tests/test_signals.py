"""What comes before and after a network: Fourier transforms, topk and non-maximum suppression."""

import pytest
import torch
from torch import inf, nan

import trihex


def exported(function, inputs, folder):
    report = trihex.export(function, inputs, folder, progress=False)
    assert report.matches, report
    return report


def test_a_log_mel_spectrogram(tmp_path):
    window, mel = torch.hann_window(400), torch.rand(80, 201)

    def features(x):
        power = torch.stft(x, 400, 160, window=window, return_complex=True).abs() ** 2
        return (mel @ power).clamp(min=1e-10).log10()

    assert exported(features, torch.randn(16000), tmp_path).packets <= 700_000


@pytest.mark.parametrize("length", [15, 512])
def test_a_filter_by_rfft_and_irfft(length, tmp_path):
    response = torch.randn(length // 2 + 1, dtype=torch.complex64)

    def filtered(x):
        spectrum = torch.fft.rfft(x, norm="ortho") * response.conj() + 1
        return torch.view_as_real(spectrum), torch.fft.irfft(spectrum, length)

    exported(filtered, torch.randn(3, length), tmp_path)


def test_a_spectrogram_of_any_number_of_frames(tmp_path):
    window, shapes = torch.hann_window(32), [{0: 16 * torch.export.Dim("n", min=4, max=20)}]

    def spectrogram(x):
        return torch.stft(x, 32, 16, window=window, center=False, return_complex=True).abs()

    x = torch.randn(96)
    report = trihex.export(spectrogram, x, tmp_path, dynamic_shapes=shapes, progress=False)
    frames = [call.outputs[0].value.shape[1] for call in report.calls]
    assert report.matches and frames == [5, 3, 19]
    with pytest.raises(trihex.Error, match="length cannot be dynamic"):
        trihex.export(lambda x: torch.fft.rfft(x).abs(), x, tmp_path, dynamic_shapes=shapes)


def test_complex_ops_that_cannot_be_exported(tmp_path):
    with pytest.raises(trihex.Error, match="aten.sqrt.default on complex numbers"):
        trihex.export(lambda x: torch.fft.rfft(x).sqrt().abs(), torch.randn(8), tmp_path)
    with pytest.raises(trihex.Error, match="use torch.view_as_real"):
        trihex.export(torch.fft.rfft, torch.randn(8), tmp_path)


@pytest.mark.parametrize("count, length, budget", [(5, 1000, 4000), (100, 8400, 20_000)])
def test_topk_does_not_sort(count, length, budget, tmp_path):
    assert exported(lambda x: tuple(x.topk(count)), torch.randn(length), tmp_path).packets <= budget


@pytest.mark.parametrize("length, dtype", [(20, torch.float16), (700, torch.float32)])
def test_topk_takes_ties_in_order_and_nan_as_the_greatest(length, dtype):
    x = torch.randint(1, 4, (length, 3)).to(dtype)
    x[[3, 5, 11, 17], 0] = torch.tensor([nan, inf, -inf, nan], dtype=dtype)
    x[:, 1] = -inf
    both = lambda x: [x.topk(20, 0, largest) for largest in (True, False)]  # noqa: E731
    for got, largest in zip(torch.compile(both, backend="trihex")(x), (True, False), strict=True):
        wanted = [part[:20] for part in x.sort(dim=0, descending=largest, stable=True)]
        torch.testing.assert_close(list(got), wanted, rtol=0, atol=0, equal_nan=True)


def test_nms_by_hand():
    boxes = torch.tensor([[0, 0, 4, 4], [1, 0, 5, 4], [2, 0, 6, 4], [9, 9, 10, 10], [20, 0, 21, 1]])
    scores = torch.tensor([0.8, 0.7, 0.8, 0.9, 0.1])
    assert trihex.nms(boxes, scores, 0.5, 4, 0.2).tolist() == [3, 0, 2, -1]
    assert trihex.nms(boxes, scores, 0.3, 2).tolist() == [3, 0]
    with pytest.raises(trihex.Error, match="nms takes boxes"):
        trihex.nms(boxes.T, scores, 0.5, 4)


def test_nms_exports(tmp_path):
    corners = torch.rand(2, 300, 2) * 100
    boxes = torch.cat([corners, corners + 20 + torch.rand(2, 300, 2) * 20], -1)
    scores = torch.randint(50, (2, 300)) / 50
    scores[1, 12:], scores[0, 0] = 0, nan
    report = exported(lambda *x: trihex.nms(*x, 0.3, 20, 0.1), (boxes, scores), tmp_path)
    assert (report.outputs[0].value[:, -1] >= 0).tolist() == [True, False]
