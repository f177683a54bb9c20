"""How results are judged."""

import pytest
import torch
from torch import inf, nan

from trihex.report import judge
from trihex.tolerance import nudged

MASKS = [-1e4, -1e9, torch.finfo(torch.float32).min, -inf]


@pytest.mark.parametrize(
    "value, expected, error",
    [
        ([1.0, nan, -inf], [1.5, nan, -inf], 0.5),
        ([nan], [1.0], inf),
        ([1.0], [nan], inf),
        ([inf], [-inf], inf),
        ([2**60 + 1], [2**60], 1),
        ([True], [False], 1),
        ([], [], 0),
    ],
)
def test_largest_error(value, expected, error):
    output = judge("y", torch.tensor(value), torch.tensor(expected))
    assert (output.error, output.matches) == (error, error == 0)


def check_notices(function, x, error):
    expected = function(x)
    wrong = expected.clone()
    wrong[0] += error
    output = judge("y", wrong, expected, None, function(nudged(x)))
    assert not output.matches and output.worst == (0,)


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("kept", [1, 100, 999])
@pytest.mark.parametrize("size", [1, 1e-6])
def test_masks_hide_nothing(mask, kept, size):
    x, is_masked = torch.randn(1000) * size, torch.arange(1000) >= kept
    check_notices(lambda x: x.masked_fill(is_masked, mask), x, size * 1e-3)
    check_notices(lambda x: x + torch.where(is_masked, mask, 0), x, size * 1e-3)


def test_several_masks_and_outliers_hide_nothing():
    masks = torch.tensor([0, *MASKS, -2e9]).repeat_interleave(50)
    check_notices(lambda x: x + masks, torch.randn(300), 1e-3)
    outliers = torch.cat([torch.ones(950), torch.logspace(0, 30, 50)])
    check_notices(lambda x: x * outliers, torch.randn(1000), 1e-3)


def test_a_step_is_not_taken_for_rounding():
    check_notices(torch.round, torch.arange(1.5, 9).repeat(9), 0.01)
    check_notices(lambda x: x.masked_fill(x < 0.5, -1e9), torch.full((50,), 0.5), 0.01)


def test_a_mask_that_is_an_input_hides_nothing():
    x = torch.stack([torch.randn(100), (torch.arange(100) < 30).float()])
    check_notices(lambda x: x[0] + (1 - x[1]) * -1e9, x, 1e-3)
    check_notices(lambda x: x[0] + (1 - x[1]) * -1e4, x, 1e-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_floats(dtype):
    logits = torch.randn(16, 500) * 3
    assert judge("y", logits.softmax(-1).to(dtype), logits.to(dtype).softmax(-1)).matches
    masked = lambda x: x.masked_fill(torch.arange(99) > 9, torch.finfo(dtype).min)  # noqa: E731
    check_notices(masked, torch.randn(99).to(dtype), 16 * torch.finfo(dtype).eps)


def test_a_wrong_mask_is_noticed():
    assert not judge("y", torch.tensor([1, -1.01e9]), torch.tensor([1, -1e9])).matches


@pytest.mark.parametrize(
    "function",
    [
        lambda x, w: x @ w,
        lambda x, w: (x @ w).relu(),
        lambda x, w: (x @ w).softmax(-1),
        lambda x, w: torch.nn.functional.gelu(x @ w / 16 - 3),
        lambda x, w: (x @ w).masked_fill(x > -1, -1e9),
        lambda x, w: x @ x.T * 256,
    ],
    ids=["product", "relu", "softmax", "gelu's tail", "masked", "identity"],
)
def test_rounding_passes(function):
    x, w = torch.linalg.qr(torch.randn(256, 256)).Q * 16, torch.randn(256, 256)
    exact = function(x.double(), w.double()).float()
    assert judge("y", exact, function(x, w), None, function(nudged(x), w)).matches
