"""Users' own Triton kernels."""

import dataclasses
import runpy
import sys
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl
from triton.backends.amd.compiler import HIPOptions
from triton.backends.nvidia.compiler import CUDAOptions
from triton.language.extra import cuda, libdevice
from triton.testing import do_bench
from triton.tools.tensor_descriptor import TensorDescriptor

import trihex
from trihex.driver import command

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"


@pytest.mark.parametrize("name", ["vector_add", "softmax", "matmul", "attention"])
def test_examples(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert "matches PyTorch" in capsys.readouterr().out


@triton.jit
def scale(x, out, n, factor, BLOCK: tl.constexpr = 64):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) * factor, at < n)


def test_views_of_one_buffer():
    x = torch.arange(100, dtype=torch.int32)
    with trihex.simulate():
        scale[(1,)](x[3:], x[50:], 5, -2)
    assert x[48:57].tolist() == [48, 49, -6, -8, -10, -12, -14, 55, 56]


def test_every_kind_of_argument():
    @triton.jit
    def mix(pair, absent, one, flag, big, low, tile, bits, out):
        at = tl.arange(0, 4)
        value = libdevice.tanh(tl.load(pair[0] + at).to(tl.float32)) * pair[1] + one
        value += tl.sum(tile.load([0, 0]), 0) + tl.load(bits + at)
        tl.store(out + at, tl.where(flag & (big > 2**63), tl.maximum(value, low), 0))

    x, tile, out = torch.randn(4).bfloat16(), torch.randn(2, 4), torch.empty(4)
    descriptor = TensorDescriptor.from_tensor(tile, [2, 4])
    bits = triton.reinterpret(torch.ones(4).view(torch.int32), tl.float32)
    with trihex.simulate():
        mix[(1,)]((x, 2.5), None, 1, True, 2**64 - 1, -torch.inf, descriptor, bits, out)
    torch.testing.assert_close(out, x.float().tanh() * 2.5 + 2 + tile.sum(0))


def test_mistakes_are_named():
    x = torch.ones(10)
    with trihex.simulate() as simulation:
        scale[(0,)](x, x, 10, 2.0)
        with pytest.raises(trihex.Error, match="scale: .*'out'"):
            scale[(1,)](torch.ones(40), x, 40, 2.0)
        with pytest.raises(trihex.Error, match="x must be a CPU tensor, not on meta"):
            scale[(1,)](x.to("meta"), x, 10, 2.0)
    assert not simulation.launches and x.tolist() == [1] * 10


def test_options_for_gpus_are_ignored():
    @triton.jit
    def bump(x):
        cuda.gdc_wait()
        tl.store(x, tl.load(x) + 1)
        cuda.gdc_launch_dependents()

    x = torch.zeros(1, dtype=torch.int32)
    with trihex.simulate():
        bump[(1,)](x, launch_pdl=True, num_ctas=2, maxnreg=64, waves_per_eu=2, kpack=2)
        for options in (CUDAOptions, HIPOptions):
            bump[(1,)](x, **{field.name: field.default for field in dataclasses.fields(options)})
    assert x.tolist() == [3]


def test_do_bench_gives_packets():
    x = torch.ones(640)
    launch = lambda: scale[(10,)](x, x, 640, 1.0)  # noqa: E731
    with trihex.simulate() as simulation:
        launch()
        packets, total = simulation.packets, simulation.total
        assert simulation.estimated_cycles == packets + total.hvx_packets + 2 * total.stalls
        assert total.estimated_ns is None and total.estimated_cold_cycles is None
        assert do_bench(launch, quantiles=[0.5, 0.2, 0.8]) == [packets] * 3
        assert triton.testing.do_bench_cudagraph(launch) == packets
        with pytest.raises(trihex.Error, match="launched no kernel"):
            do_bench(x.sum)


def test_the_packet_limit(tmp_path):
    x = torch.ones(6400)
    limited = pytest.raises(trihex.Error, match="limit of 100 packets; packet_limit changes it")
    with trihex.simulate(packet_limit=100):
        with limited:
            scale[(100,)](x, x, 6400, 1.0)
        with limited:
            torch.compile(torch.neg, backend="trihex")(x)
        torch.compile(torch.neg, backend="trihex", options={"packet_limit": 0})(x)
    with limited:
        trihex.record(torch.neg, x, tmp_path, packet_limit=100, progress=False)
    with limited:
        trihex.export(torch.neg, x, tmp_path, packet_limit=100, progress=False)
    with pytest.raises(trihex.Error, match="packet_limit must"), trihex.simulate(packet_limit=-1):
        pass


def test_print_reaches_standard_error(capsys):
    @triton.jit
    def say(x):
        tl.device_print("seen", tl.load(x))

    with trihex.simulate():
        say[(1,)](torch.tensor([1234], dtype=torch.int32))
    assert "1234" in capsys.readouterr().err


def tuned_kernel():
    @triton.autotune([triton.Config({"ROUNDS": n}) for n in (30, 2, 9)], key=[])
    @triton.jit
    def halve(x, out, ROUNDS: tl.constexpr):
        value = tl.load(x + tl.arange(0, 32))
        for _ in range(ROUNDS):
            value = value * value % 1009
        tl.store(out + tl.arange(0, 32), value)

    return halve


def test_autotune_picks_the_fewest_packets():
    kernel, x = tuned_kernel(), torch.arange(32, dtype=torch.int32)
    with trihex.simulate() as simulation:
        kernel[(1,)](x, torch.empty_like(x))
    assert kernel.best_config.kwargs == {"ROUNDS": 2}
    assert simulation.packets == min(kernel.configs_timings.values())[0]


def test_kernels_inside_models(tmp_path):
    kernel, x = tuned_kernel(), torch.arange(32, dtype=torch.int32)

    def model(x):
        powers, out = torch.empty_like(x), torch.empty_like(x)
        kernel[(1,)](x + 1, powers)
        scale[(1,)](powers, out, 32, 3, BLOCK=64)  # Inductor drops a parameter's default
        return out

    expected = (x + 1) ** 4 % 1009 * 3
    with trihex.simulate():
        assert torch.equal(torch.compile(model, backend="trihex", fullgraph=True)(x), expected)
    assert torch.equal(trihex.export(model, x, tmp_path, progress=False).outputs[0].value, expected)


@pytest.mark.parametrize("option", ["restore_value", "reset_to_zero"])
def test_autotuned_kernels_that_accumulate_export(option, tmp_path):
    configs = [triton.Config({"BLOCK": n}) for n in (8, 32)]

    @triton.autotune(configs, key=[], **{option: ["total"]})
    @triton.jit
    def accumulate(x, total, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(total + at, tl.load(total + at) + tl.load(x + at))

    start = 5 * (option == "restore_value")

    def model(x):
        total = torch.full_like(x, start)
        accumulate[lambda meta: (64 // meta["BLOCK"],)](x, total)
        return total

    x = torch.arange(64, dtype=torch.int32)
    report = trihex.export(model, x, tmp_path, progress=False)
    assert report.matches and torch.equal(report.outputs[0].value, x + start)


FIRMWARE = """
#include "triple.h"
#include <stdio.h>

static _Alignas(128) int32_t numbers[70] = {[69] = 5};
static _Alignas(128) char scratch[TRIPLE_SCRATCH_BYTES + 1];

int main(void)
{
    struct triple_args args = {.x = numbers, .out = numbers, .n = 70};
    struct trihex_launch launch = {.size = sizeof launch, .grid = {2}, .scratch = scratch};
    int32_t status = triple_run(&args, &launch, 0, 2);
    printf("%d\\n", (int)numbers[69]);
    return status;
}
"""


def test_ahead_of_time(tmp_path):
    signature = {"x": "*i32:128", "out": "*i32", "n": "i32", "factor": 3}
    path = trihex.compile_kernel(scale, signature, tmp_path, name="triple", board="v68")
    assert "128-byte aligned" in (tmp_path / "triple.h").read_text()
    (tmp_path / "main.c").write_text(FIRMWARE)
    command.run(["image", "main.c", path, "--kind=sim", "-o", "main.elf"], tmp_path)
    assert command.run(["sim", "./main.elf"], tmp_path) == "15\n"


@pytest.mark.parametrize(
    "change, words",
    [({"y": "i32"}, "no parameter y"), ({"n": "int"}, "n has type 'int'"), ({}, "lacks n")],
)
def test_bad_signatures(change, words, tmp_path):
    with pytest.raises(trihex.Error, match=words):
        trihex.compile_kernel(scale, {"x": "*i32", "out": "*i32", "factor": 3, **change}, tmp_path)
