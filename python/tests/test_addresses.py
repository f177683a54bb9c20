"""Kernels that are given data_ptr() values."""

import pytest
import torch
import triton
import triton.language as tl

import trihex


@triton.jit
def grouped_product(lefts, rights, outs, rows, groups, N: tl.constexpr):
    at = tl.arange(0, N)
    tile = at[:, None] * N + at[None, :]
    for group in range(groups):
        left = tl.load(lefts + group).to(tl.pointer_type(tl.float16))
        right = tl.load(rights + group).to(tl.pointer_type(tl.float16))
        out = tl.load(outs + group).to(tl.pointer_type(tl.float32))
        for row in range(tl.program_id(0) * N, tl.load(rows + group), tl.num_programs(0) * N):
            product = tl.dot(tl.load(left + row * N + tile), tl.load(right + tile))
            tl.store(out + row * N + tile, product)


def table(tensors):
    return torch.tensor([tensor.data_ptr() for tensor in tensors])


def test_a_grouped_product():
    rows = [16, 64, 48]
    lefts, rights = [torch.randn(n, 16).half() for n in rows], torch.randn(3, 16, 16).half()
    outs = [torch.zeros(n, 16) for n in rows]
    tables = [table(group) for group in (lefts, rights, outs)]
    with trihex.simulate():
        grouped_product[(2,)](*tables, torch.tensor(rows, dtype=torch.int32), 3, 16)
        with pytest.raises(trihex.Error, match="past the end of its 512 bytes"):
            grouped_product[(2,)](*tables, torch.tensor([32], dtype=torch.int32), 1, 16)
    for left, right, out in zip(lefts, rights, outs, strict=True):
        torch.testing.assert_close(out, left.float() @ right.float(), rtol=1e-4, atol=1e-4)
    assert torch.equal(torch.cat(tables), table([*lefts, *rights, *outs]))


@triton.jit
def follow(address, out):
    middle = tl.load(address.to(tl.int64).to(tl.pointer_type(tl.int64)))
    tl.store(out, tl.load(middle.to(tl.pointer_type(tl.float32))))


def test_an_address_as_a_number_leads_to_a_table():
    x, out = torch.arange(9.0), torch.zeros(1)
    middle = table([x, x[7:]])
    with trihex.simulate():
        follow[(1,)](middle[1:].data_ptr(), out)
        with pytest.raises(trihex.Error, match="data_ptr.. of a CPU tensor that is still alive"):
            follow[(1,)](2**62 + 64, out)
    assert out.tolist() == [7]


@triton.jit(noinline=True)
def first_of(addresses):
    return tl.load(tl.load(addresses).to(tl.pointer_type(tl.float32)))


@triton.jit
def gather(addresses, out, copies):
    at = tl.arange(0, 4)
    pointers = tl.load(addresses + at).to(tl.pointer_type(tl.float32))
    again = (out + at).to(tl.int64).to(tl.pointer_type(tl.float32))
    tl.store(again, tl.load(pointers) + first_of(addresses))
    tl.store(copies + at, (pointers + 1).to(tl.int64))


def test_tiles_of_addresses_both_ways():
    x, y, out = torch.arange(9.0), torch.arange(100.0, 120.0), torch.zeros(4)
    addresses, copies = table([x[1:], y, x[8:], y[19:]]), torch.zeros(4, dtype=torch.int64)
    with trihex.simulate():
        gather[(1,)](addresses, out, copies)
    assert out.tolist() == [2, 101, 9, 120] and torch.equal(copies, addresses + 4)


@triton.jit
def fetch(addresses, out):
    tl.store(out, tl.load(tl.load(addresses).to(tl.pointer_type(tl.float32))))


@pytest.mark.parametrize("write", [trihex.export, trihex.record])
def test_addresses_are_not_shipped(write, tmp_path):
    def model(addresses):
        out = torch.empty(1)
        fetch[(1,)](addresses, out)
        return out

    x = torch.ones(1)
    with pytest.raises(trihex.Error, match="fetch is given data_ptr"):
        write(model, table([x]), tmp_path, progress=False)
    assert not list(tmp_path.iterdir())
