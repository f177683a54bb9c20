import pytest
import torch
from torch import nn

import trihex
from trihex.driver import command


def export(*arguments, **options):
    return trihex.export(*arguments, progress=False, **options)


def run_main(source, folder):
    (folder / "main.c").write_text(source)
    command.run(["image", "main.c", "libmodel.a", "--kind=sim", "-o", "main.elf"], folder)
    return command.run(["sim", "./main.elf"], folder).splitlines()


class Buffers(nn.Module):
    def __init__(self, **buffers):
        super().__init__()
        for name, value in buffers.items():
            self.register_buffer(name, value)


class Cache(Buffers):
    def forward(self, row, position):
        self.rows.index_copy_(1, position, row.half())
        self.last[:, 64:128] = row[:, 0]
        self.ring[:, position[0]] = row[:, 0]
        return self.ring[:, position[0] - 1020] + self.last[:, 96:160]


def test_a_cache_is_updated_in_place(tmp_path):
    ring = torch.zeros(2, 1024, 64)
    model = Cache(rows=ring.half(), last=torch.zeros(2, 8192), ring=ring)
    calls = [(torch.randn(2, 1, 64), torch.tensor([at])) for at in (3, 1023, 0)]
    report = export(model, calls[0], tmp_path, calls=calls)
    assert report.matches and len(report.calls) == 3 and not model.rows.any()
    rows = next(x.value for x in report.calls[-1].changed if x.name == "state['rows']")
    assert torch.equal(rows[:, [3, 1023, 0]], torch.cat([row for row, _ in calls], 1).half())
    assert report.state_bytes == 128 + sum(buffer.nbytes for buffer in model.buffers())
    assert report.weights_bytes == 0 and report.arena_bytes < model.rows.nbytes
    assert report.packets < model.rows.nbytes / 128  # fewer than a copy would take


class Awkward(Buffers):
    def forward(self, x, total):
        before = self.a.clone()
        self.a.copy_(self.b)
        self.b.copy_(before)
        self.line = torch.cat([self.line[3:], x[:3]])
        self.count += 1
        total[1:] += x[1:] * self.count
        return before, self.a, self.line


def test_swaps_shifts_counters_and_inputs_changed_in_place(tmp_path):
    a, b, line = torch.randn(3, 70)
    model = Awkward(a=a.clone(), b=b.clone(), line=line.clone(), count=torch.tensor(5))
    inputs = torch.randn(9), torch.ones(9)
    report = export(model, inputs, tmp_path)
    assert report.matches and len(report.calls) == 3
    last = {x.name: x.value for x in report.calls[-1].changed}
    assert last["state['count']"] == 8 and torch.equal(last["state['a']"], b)
    assert torch.equal(last["total"][1:], 1 + inputs[0][1:] * 8)
    assert torch.equal(model.line, line) and model.count == 5 and (inputs[1] == 1).all()
    assert "    float *input1;" in (tmp_path / "model.h").read_text()


class Drifts(Buffers):
    def forward(self, x):
        self.sum += x + torch.compiler.is_exporting() * (self.sum > 1.5)
        return -x


def test_wrong_state_in_a_later_call_is_a_mismatch(tmp_path):
    with pytest.warns(trihex.MismatchWarning, match=r"in call 2, state\['sum'\]"):
        report = export(Drifts(sum=torch.zeros(4)), torch.ones(4), tmp_path)
    assert [call.matches for call in report.calls] == [True, True, False] and not report.matches
    with pytest.warns(trihex.MismatchWarning, match=r"state\['sum'\]"):
        trihex.record(Drifts(sum=torch.full([4], 2.0)), torch.ones(4), tmp_path, progress=False)


def test_state_that_shares_memory_is_refused(tmp_path):
    both = torch.zeros(8)
    entries = {
        "write": trihex.Entry(Drifts(sum=both[:4]), torch.ones(4)),
        "read": trihex.Entry(lambda: both * 2, ()),
    }
    with pytest.raises(trihex.Error, match="shares memory with sum"):
        export(entries, tmp_path)


@pytest.mark.parametrize(
    "names, words",
    [(["a b"], "C identifier"), (["k0"], "kernel"), (["a", "A"], "case"), ([], "Entry")],
)
def test_bad_names_of_entry_points(names, words, tmp_path):
    with pytest.raises(trihex.Error, match=words):
        export({name: trihex.Entry(torch.neg, torch.ones(1)) for name in names}, tmp_path)


class Counter(Buffers):
    def add(self, x):
        self.sum += x.sum(0) * self.scale


COUNTER = """
#include "model.h"
#include <stdio.h>

static _Alignas(128) char arena[MODEL_ARENA_BYTES], states[2][MODEL_STATE_BYTES];
static _Alignas(128) float x[MODEL_ADD_INPUT0_ELEMENTS] = {1, 0, 2, 0, 4}, y[2];

static void show(void *state, uint32_t rows)
{
    struct model_add_args add = {model_weights, arena, state, x, rows};
    struct model_read_args read = {model_weights, arena, state, y};
    if (model_add_run(&add) || model_read_run(&read))
        puts(add.message);
    else
        printf("%d\\n", (int)y[0]);
}

int main(void)
{
    show(states[0], 1);
    if (model_reset(states[0], model_weights) || model_reset(states[1], model_weights))
        return 1;
    show(states[0], 1);
    show(states[0], 3);
    show(states[1], 2);
    show(states[0], 0);
    show(states[0], MODEL_ADD_SIZE0_MAX + 1);
    if (model_reset(states[0], arena) != TRIHEX_BROKEN_PROMISE || model_reset(states[0], model_weights))
        return 1;
    show(states[0], 1);
    return 0;
}
"""


def test_entry_points_share_state_that_the_caller_owns(tmp_path):
    model = Counter(sum=torch.tensor([100.0, 0]), scale=torch.tensor([10.0, 1]))
    rows = {"x": {0: torch.export.Dim("rows", max=6)}}
    entries = {
        "read": trihex.Entry(lambda: model.sum * model.scale, ()),
        "add": trihex.Entry(model.add, torch.ones(4, 2), rows),
    }
    report = export(entries, tmp_path)
    assert report.matches and report.weights_bytes == 3 * 128
    assert [call.sizes for call in report.calls if call.entry == "add"] == [[4], [1], [6]]
    assert run_main(COUNTER, tmp_path) == [
        "the state has not been through model_reset",
        *("1100", "1800", "1300"),
        *["size0 must be from 1 to 6"] * 2,
        "1100",
    ]
