import pytest
import torch
from torch import inf, nan

from trihex.report import largest_error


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
    assert largest_error(torch.tensor(value), torch.tensor(expected)) == error
