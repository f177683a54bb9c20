"""Casts to and from 8-bit floats give eager PyTorch's bits."""

import pytest
import torch
from test_compile import run

import trihex

DTYPES = [getattr(torch, name) for name in dir(torch) if name.startswith("float8_")]


def every(dtype):
    return (
        torch.arange(2 ** (8 * dtype.itemsize))
        .to(getattr(torch, f"uint{8 * dtype.itemsize}"))
        .view(dtype)
    )


def edges(dtype):
    """Every tie of every 8-bit float is a bf16. These are they, and their neighbours."""
    x = every(torch.bfloat16).to(dtype)[::4]
    return torch.cat([x, x.nextafter(x * 2), x.nextafter(x / 2)])


def assert_same(values, expected):
    for value, wanted in zip(values, expected, strict=True):
        assert value.dtype == wanted.dtype
        value, wanted = value.double(), wanted.double()
        torch.testing.assert_close(value, wanted, rtol=0, atol=0, equal_nan=True)
        assert (value.signbit() == wanted.signbit())[~wanted.isnan()].all()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_value(dtype):
    def casts(own, *sources):
        return [x.to(dtype) for x in sources] + [own.float(), own.half()]

    inputs = [every(dtype), every(torch.float16), every(torch.bfloat16), edges(torch.float32)]
    inputs += [edges(torch.float64), torch.arange(-70000, 70000, 8), every(torch.float8_e5m2)]
    assert_same(run(casts, *inputs)[0], casts(*inputs))


def test_casts_within_an_exported_model(tmp_path):
    def model(x):
        copied = torch.zeros(2, len(x), dtype=torch.float8_e4m3fnuz)
        copied[1] = x
        filled = torch.full_like(x, 7e4).to(torch.float8_e5m2)
        narrow = x.to(torch.float8_e5m2)
        infinite = torch.full_like(narrow, -torch.inf)
        return narrow, -narrow.float(), x.half().to(torch.float8_e5m2fnuz), copied, filled, infinite

    x = torch.tensor([7e4, -7e4, 61439, 247, 248, torch.inf, torch.nan, 1.1251, -1e-9])
    report = trihex.export(model, x, tmp_path, progress=False)
    assert_same([output.value for output in report.outputs], model(x))
    assert report.matches
