"""What the package tells each kernel of its buffers."""

import re

import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from models import stored

import trihex
from trihex.codegen.exactness import are_real
from trihex.driver import addresses
from trihex.driver.kernel import add_attributes, promise_lines
from trihex.driver.launch import Counts


def hints_in(ttir):
    """The initials of the attributes on each pointer, or "-"."""
    entry = re.search(r"tt\.func public .*", ttir)[0]
    pointers = re.findall(r"!tt\.ptr<\w+>( \{[^}]*\})?", entry)
    return " ".join("".join(re.findall(r"trihex\.(\w)", text)) or "-" for text in pointers)


@pytest.fixture
def hints(monkeypatch):
    """Calls a function, and gives the hints of its launches, none of which runs."""
    seen = []
    note = lambda launch, _: seen.append(hints_in(launch.ttir)) or Counts("", 0, 0, 0)  # noqa: E731
    monkeypatch.setattr(addresses, "run", note)

    def of(function, *inputs):
        seen.clear()
        with torch.no_grad(), trihex.simulate():
            torch.compile(function, backend="trihex", fullgraph=True)(*inputs)
        return list(seen)

    return of


def whole(*shape):
    return torch.randint(-9, 9, shape).float()


def test_real_weights():
    real = torch.randn(16, 8, 3, 3) / 20
    pruned = real * (torch.rand_like(real) < 0.3)
    pruned[2] = 0
    assert all(map(are_real, [real, pruned, real.half(), real.half().float(), real.bfloat16()]))
    short = [whole(8, 8), torch.eye(8), torch.zeros(8, 8), whole(8, 8) / 256, whole(8, 8) / 2**20]
    short += [whole(8, 8).int(), torch.randint(2**20, (8, 8)).float(), torch.empty(0, 8)]
    short += [real.index_fill(axis, torch.tensor(1), 0.25) for axis in (0, 1)]
    assert not any(map(are_real, short))


def test_a_shared_kernel_gets_the_hints_of_each_launch(hints):
    function = lambda x, a, b, c: x @ a @ b @ c  # noqa: E731
    x, real = whole(32, 32), torch.randn(32, 32)
    assert hints(function, x, whole(32, 32), real, whole(32, 32)) == ["- - -", "- r a", "a - a"]


def test_hints_follow_the_weights(hints):
    layer, x = torch.nn.Conv2d(32, 32, 3, bias=False), whole(1, 32, 4, 4)
    assert "- r a" in hints(layer, x)
    layer.weight.data.fill_(1)
    assert "- - -" in hints(layer, x)


@pytest.mark.parametrize(
    "later, expected",
    [
        (lambda y: y * 3 + 1, ["- a", "a a"]),
        (lambda y: y.relu().masked_fill(y.isinf(), 0), ["- a", "a a"]),
        (lambda y: y.sum(1) > 1, ["- a", "a -"]),
        (lambda y: (y * 16).floor(), ["- as", "a -"]),
        (lambda y: (1 - y).sqrt(), ["- as", "a a"]),
        (lambda y: (1 - y) * -1e9, ["- as", "a a"]),
        (lambda y: stored(y + 1) > 1, ["- as", "a as", "a -"]),
    ],
    ids=["arithmetic", "choices", "sum", "floor", "edge", "huge", "two kernels on"],
)
def test_what_is_sensitive(hints, later, expected):
    assert hints(lambda x: later(stored(x.tanh() * x)), whole(8, 32)) == expected


def test_a_mask_is_added_exactly_for_a_later_softmax(hints):
    function = lambda x, mask: stored(x.tanh() + mask).amax(1)  # noqa: E731
    assert hints(function, whole(8, 32), whole(32)) == ["- - as", "a a"]


def test_a_buffer_that_is_partly_exact_is_not_approximate(hints):
    def updated(x, y):
        y[:4] = x[:4].exp()
        return stored(y) / 3

    joined = lambda x, y: stored(torch.cat([x.exp(), y + 1])) / 3  # noqa: E731
    chosen = lambda x, y: stored(torch.where(x > 0, x.exp(), y)) / 3  # noqa: E731
    for function in (updated, joined, chosen):
        assert hints(function, whole(8, 32), whole(8, 32))[-1] == "- -"


def test_a_buffer_that_is_reused_in_place(hints):
    def function(x, w):
        y = x @ w
        return y - y.amax(0)

    x = whole(64, 32)
    assert hints(function, x, torch.randn(32, 32))[-1] == "a a"
    assert hints(lambda x, w: function(x, w).floor(), x, torch.randn(32, 32))[-1] == "- a"


@triton.jit
def copy(source, target):
    tl.store(target + tl.arange(0, 32), tl.load(source + tl.arange(0, 32)))


def test_nothing_is_assumed_of_a_users_kernel_or_a_branch(hints):
    def launching(x):
        y = torch.empty_like(x)
        copy[(1,)](x.exp(), y)
        return y.flip(0) / 3

    assert hints(launching, whole(32)) == ["- as", "- -", "- -"]

    def branching(flag, x):
        return torch.cond(flag, lambda y: y.tanh(), lambda y: y + 1, (x.exp(),)).flip(0) / 3

    with pytest.warns(trihex.HostOpWarning):
        assert hints(branching, torch.tensor(True), whole(32)) == ["- as", "- as", "- -"]


def test_an_example_input_is_not_taken_for_weights(tmp_path):
    weights = torch.randn(32, 32)
    function = lambda x, y: F.linear(x @ y, weights)  # noqa: E731
    cases = trihex.record(function, tuple(torch.randn(2, 32, 32)), tmp_path, progress=False)
    assert [hints_in((case / "kernel.ttir").read_text()) for case in cases] == ["- - -", "- r a"]


def test_attributes_are_merged():
    ttir = "tt.func public @k(%a: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %n: i32) {"
    marked = promise_lines(add_attributes(ttir, {0: ["trihex.sensitive"]}), [0])
    assert marked == ttir.replace("16 : i32", "128 : i32, trihex.sensitive")
