import os
import resource
import runpy
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from models import ConvNet, Int8Mlp, TransformerBlock
from torch import nn
from torch._inductor import lowering

import trihex
from trihex.check.report import judge
from trihex.driver import command
from trihex.driver.kernel import Parameter
from trihex.library.program import Place, Step
from trihex.library.steps import words as words_of


def export(model, inputs, folder, **options):
    return trihex.export(model, inputs, folder, progress=False, **options)


def values(report):
    return [output.value for output in report.outputs]


@pytest.mark.parametrize(
    "model, make_input",
    [
        (ConvNet, lambda: torch.randn(2, 3, 30, 26)),
        (TransformerBlock, lambda: torch.randint(50, (2, 21))),
        (Int8Mlp, lambda: torch.randn(20, 96)),
    ],
    ids=["conv net", "transformer block", "int8 MLP"],
)
def test_matches_eager(model, make_input, tmp_path):
    model, x = model().eval(), make_input()
    report = export(model, (x,), tmp_path)
    torch.testing.assert_close(values(report), [model(x)], rtol=1e-5, atol=1e-5)
    assert report.matches
    assert all(launch.hvx_packets > 0 for launch in report.launches)
    assert report.peak_live_bytes <= report.arena_bytes <= 1.2 * report.peak_live_bytes
    assert sorted(tmp_path.iterdir()) == sorted(report.files)
    assert (tmp_path / "model.weights").stat().st_size == report.weights_bytes


def test_threads_share_the_work(tmp_path):
    model, x = nn.Sequential(nn.Linear(40, 32), nn.Softmax(-1)), torch.randn(600, 40)
    report = export(model, x, tmp_path, threads=3, board="qcs6490", math="fast")
    torch.testing.assert_close(values(report), [model(x)])
    assert report.arena_bytes > export(model, x, tmp_path, check=False).arena_bytes


def test_threads_are_compared_with_one(tmp_path):
    model, x = nn.Sequential(nn.Linear(40, 32), nn.Softmax(-1)), torch.randn(2400, 40)
    report, again = (export(model, x, tmp_path, threads=4, board="sm8550") for _ in range(2))
    assert report.launches == again.launches
    total, alone = report.total, trihex.Counts.sum(report.one_thread)
    assert alone.busiest_thread_packets == alone.packets
    assert total.packets / 4 <= total.busiest_thread_packets < 0.6 * alone.packets
    assert 1.5 < report.estimated_speedup < 4.1
    assert f"speed-up over one thread: {report.estimated_speedup:.2f}" in str(report)


def test_l2_starts_empty_and_is_carried_from_kernel_to_kernel(tmp_path):
    x = torch.randn(256, 128)
    report = export(lambda x: x.softmax(1).sum(0), x, tmp_path, board="sm8550", math="fast")
    first, *later = report.launches
    assert first.ddr_bytes >= x.nbytes > 8 * sum(launch.ddr_bytes for launch in later) and later
    total = report.total
    assert report.estimated_cycles == total.packets + total.hvx_packets + 2 * total.stalls
    assert total.estimated_cold_cycles > report.estimated_cycles
    assert total.estimated_cold_ns == pytest.approx(total.estimated_cold_cycles / 1.4784, abs=5)
    assert (
        f"{total.estimated_cold_cycles:,} cycles ({total.estimated_cold_ns / 1e6:.3f} ms)"
        in str(report)
    )
    assert report.estimated_speedup is None


def test_outputs_that_no_kernel_owns(tmp_path):
    class Odd(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = nn.Parameter(torch.randn(5))

        def forward(self, x, scale, *, shift):
            y = x * scale + shift
            return {"same": x, "twice": (y, y), "part": y[1:], "turned": y.t(), "table": self.table}

    inputs = {"x": torch.randn(7, 9).t(), "scale": torch.tensor(2.5), "shift": 3}
    report = export(Odd(), inputs, tmp_path)
    assert report.matches
    assert [output.name for output in report.outputs][:2] == [
        "output['same']",
        "output['twice'][0]",
    ]
    assert len(report.outputs) == 6


def test_atomics_need_no_load_locked(tmp_path):
    """The arena may lie in VTCM, where that instruction is invalid."""
    inputs = torch.zeros(8, 64), torch.randint(8, (20,)), torch.randn(20, 64)
    report = export(lambda x, at, rows: x.index_add(0, at, rows), inputs, tmp_path)
    assert report.matches
    listing = subprocess.check_output(["llvm-objdump-22", "-d", tmp_path / "libmodel.a"], text=True)
    assert "vmem" in listing and "_locked" not in listing


def test_weights_keep_their_size(tmp_path):
    weight, scale = torch.randint(-128, 128, (64, 64), dtype=torch.int8), torch.rand(64)
    report = export(lambda x: x @ (weight * scale), torch.randn(3, 64), tmp_path)
    assert report.matches
    assert report.weights_bytes == 128 + weight.nbytes + scale.nbytes


def test_cat_of_many_slices_of_any_type(tmp_path):
    def cats(x, bytes):
        return [
            torch.cat([t[:, i : i + 2] for i in range(n)], dim)
            for t, n, dim in ((x, 9, 1), (x, 17, 0), (bytes, 9, 1))
        ]

    inputs = torch.randn(5, 50), torch.randint(99, (3, 12), dtype=torch.int8)
    torch.testing.assert_close(
        values(export(cats, inputs, tmp_path)), cats(*inputs), rtol=0, atol=0
    )


def test_views_as_other_types(tmp_path):
    def views(x, bytes):
        return (
            x.view(torch.int32) >> 23,
            x.view(torch.uint8),
            (-x)[1:].view(torch.int16) + 1,
            bytes.view(torch.int64),
            (bytes + 1)[:, 4:12].view(torch.int32) * 3,
            bytes.view(torch.float16).float(),
            ~(bytes & 1).view(torch.bool),
            (x > 0).view(torch.int8) * 3,
        )

    inputs = torch.randn(5, 6), torch.randint(99, (3, 16), dtype=torch.uint8)
    report = export(views, inputs, tmp_path)
    torch.testing.assert_close(values(report), list(views(*inputs)), rtol=0, atol=0)


FIRMWARE = """
#include "one.h"
#include "two.h"
#include <stdio.h>

static _Alignas(128) char arena[ONE_ARENA_BYTES + TWO_ARENA_BYTES];
static _Alignas(128) int32_t token[ONE_INPUT0_ELEMENTS];
static _Alignas(128) float row[ONE_OUTPUT0_ELEMENTS];
static _Alignas(128) float factor[TWO_INPUT1_ELEMENTS] = {0.5f};
static _Alignas(128) float sum[TWO_OUTPUT0_ELEMENTS];

int main(void)
{
    struct one_args one = {one_weights, arena, token, row};
    struct two_args two = {.arena = arena, .input0 = row, .input1 = factor, .output0 = sum};
    token[0] = 2;
    if (one_run(&one) || two_run(&two))
        return 1;
    printf("%d\\n", (int)sum[0]);
    token[0] = 3;
    int32_t status = one_run(&one);
    printf("%d %s\\n", status == TRIHEX_ASSERT_FAILED, one.message);
    one.arena = arena + 4;
    status = one_run(&one);
    printf("%d %s\\n", status == TRIHEX_BROKEN_PROMISE, one.message);
    return 0;
}
"""


def test_two_models_in_one_firmware_on_new_inputs(tmp_path):
    folder = tmp_path / 'a "folder"'
    table = nn.Embedding.from_pretrained(torch.arange(12.0).view(3, 4))
    export(table, torch.zeros(1, dtype=torch.int32), folder, name="one", check=False)
    scaled_sum = lambda x, factor: x.sum() * factor  # noqa: E731
    export(scaled_sum, (torch.ones(4), torch.tensor(9.0)), folder, name="two", check=False)
    (folder / "main.c").write_text(FIRMWARE)
    command.run(["image", "main.c", "libone.a", "libtwo.a", "--kind=sim", "-o", "main.elf"], folder)
    total, bad_token, bad_arena = command.run(["sim", "./main.elf"], folder).splitlines()
    assert total == "19"
    assert bad_token.startswith("1 ") and "index out of bounds" in bad_token
    assert bad_arena == "1 arena is missing, or not 128-byte aligned"


SWAP = """
#include "one.h"
#include "two.h"
#include <stdio.h>

static _Alignas(128) char arena[ONE_ARENA_BYTES];
static _Alignas(128) float in[ONE_INPUT0_ELEMENTS], out[ONE_OUTPUT0_ELEMENTS];

int main(void)
{
    struct one_args args = {two_weights, arena, in, out};
    if (one_run(&args) != TRIHEX_BROKEN_PROMISE || out[0] != 0)
        return 1;
    puts(args.message);
    args.weights = one_weights;
    return one_run(&args) != TRIHEX_OK || out[0] == 0;
}
"""


def test_weights_of_another_export_are_refused(tmp_path):
    for name in ("one", "two"):
        export(nn.Linear(4, 4), torch.ones(1, 4), tmp_path, name=name, check=False)
    (tmp_path / "main.c").write_text(SWAP)
    command.run(["image", "main.c", "libone.a", "libtwo.a", "--kind=sim", "-o", "a.elf"], tmp_path)
    assert "not those that were exported" in command.run(["sim", "./a.elf"], tmp_path)


def test_a_repeated_layer_is_stored_once(tmp_path):
    model = nn.Sequential(*(nn.Linear(32, 32) for _ in range(4)))
    report = export(model, torch.randn(8, 32), tmp_path)
    assert report.matches and len(report.launches) >= 4
    listing = subprocess.check_output(["llvm-nm-22", tmp_path / "libmodel.a"], text=True)
    assert 0 < listing.count(" T model_k") < len(report.launches)
    sizes = subprocess.check_output(["llvm-size-22", "-t", tmp_path / "libmodel.a"], text=True)
    assert sizes.splitlines()[-1].split()[1:3] == ["0", "0"]  # no writable data


def test_scalar_arguments_are_laid_out_as_in_c():
    types = {"i8": -1, "ptr": Place("arena", 256), "i1": 1, "i16": 2, "i32": 3, "f64": 1.0}
    parameters = [Parameter("x", type, type == "ptr", False, False) for type in types]
    step = Step("", SimpleNamespace(parameters=parameters), (1, 1, 1), [*types.values()], None)
    assert [word.value for word in words_of(step)] == [0xFF, 256, 0x20001, 3, 0, 0x3FF00000]
    assert [word.base for word in words_of(step)] == [None, "arena", *[None] * 4]


def test_names_stay_text_in_the_header(tmp_path):
    export(lambda x: {"*/ oops \\\né": -x}, torch.ones(3), tmp_path, check=False)
    compiler = os.environ.get("CC", "cc")
    subprocess.run(
        [compiler, "-Wall", "-Werror", "-fsyntax-only", tmp_path / "model.h"], check=True
    )


def test_a_mismatch_is_reported(tmp_path):
    with pytest.warns(trihex.MismatchWarning):
        report = export(lambda x: x + torch.compiler.is_exporting(), torch.ones(3), tmp_path)
    assert not report.matches
    assert report.outputs[0].error == pytest.approx(1)
    assert "MISMATCH" in str(report)


def test_masks_do_not_hide_a_mismatch(tmp_path):
    def logits(x):
        return (x + 0.01 * torch.compiler.is_exporting()).masked_fill(x < 1, -1e9)

    with pytest.warns(trihex.MismatchWarning):
        assert not export(logits, torch.randn(50), tmp_path).matches


def test_a_few_near_zeros_do_not_make_masks_of_the_rest():
    expected = torch.cat([torch.tensor([1e-33]), torch.logspace(-4, -1, 99)])
    assert judge("embedding", expected + 1e-7, expected).matches
    assert not judge("embedding", expected + 1e-4, expected).matches


def test_failures_inside_torch_name_the_op_or_module(tmp_path, monkeypatch):
    model, x = nn.Sequential(nn.Tanh(), nn.Linear(5, 3)), torch.randn(4, 4)
    with pytest.raises(trihex.Error, match=r"the module 1 \(Linear\)"):
        export(model, x, tmp_path)
    monkeypatch.setitem(lowering.lowerings, torch.ops.aten.tanh.default, lambda x: [].pop())
    for write in (trihex.export, trihex.record):
        with pytest.raises(trihex.Error, match=r"cannot \w+ aten.tanh.default: "):
            write(model[0], x, tmp_path, progress=False)
    assert not list(tmp_path.iterdir())


def test_a_limit_on_file_size_is_an_error(tmp_path):
    model, x = nn.Linear(1024, 1024), torch.randn(1, 1024)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, limits[1]))
    try:
        with pytest.raises(trihex.Error, match="File too large"):
            export(model, x, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "model, options, words",
    [
        (lambda x: torch.linalg.det(x) + torch.linalg.inv(x), {}, "linalg_det.*linalg_inv"),
        (lambda x: x.nonzero(), {}, "aten.nonzero"),
        (lambda x: x * x.sum().item(), {}, "_local_scalar_dense"),
        (lambda x: x + torch.rand(4), {}, "rand"),
        (lambda x: x if x.sum() > 0 else -x, {}, "cannot capture"),
        (nn.BatchNorm1d(4), {}, "running_mean in place.*eval"),
        (torch.neg, {"board": "v1"}, "v1"),
        (torch.neg, {"math": "quick"}, "quick"),
        (torch.neg, {"name": "my model"}, "C identifier"),
        (torch.neg, {"threads": 0}, "threads"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(model, options, words, tmp_path):
    with pytest.raises(trihex.Error, match=words):
        export(model, torch.randn(4, 4), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_readme_from_model_to_firmware(tmp_path, monkeypatch):
    root = Path(__file__).parents[2]
    readme, digits = (root / "README.md").read_text(), root / "examples/python/digits.py"
    assert digits.read_text().partition("import trihex\n")[2] in readme
    monkeypatch.chdir(tmp_path)
    shutil.copytree(root / "examples/python", "examples/python")
    model = runpy.run_path(str(digits))["model"]
    link = next(line for line in readme.splitlines() if "examples/python/main.c" in line)
    command.run(link.split()[1:])
    scores = [float(line.split()[1]) for line in command.run(["sim", "app.elf"]).splitlines()]
    assert scores == pytest.approx(model(torch.zeros(1, 1, 28, 28))[0].tolist(), abs=1e-6)
