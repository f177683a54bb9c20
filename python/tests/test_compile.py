"""torch.compile(backend="trihex")."""

import os
import subprocess
import sys
import warnings

import pytest
import torch
import triton
from models import ConvNet
from torch import nn
from torch._inductor import config, lowering
from torch._inductor.virtualized import V

import trihex
from trihex.driver import command


def run(function, *inputs, dynamic=None, **options):
    compiled = torch.compile(
        function, backend="trihex", fullgraph=True, dynamic=dynamic, options=options
    )
    with warnings.catch_warnings(), torch.no_grad(), trihex.simulate() as simulation:
        warnings.simplefilter("error", trihex.HostOpWarning)
        result = compiled(*inputs)
    assert simulation.launches
    return result, simulation


def check(function, *inputs, tolerance=1e-5, **options):
    result, _ = run(function, *inputs, **options)
    torch.testing.assert_close(result, function(*inputs), rtol=tolerance, atol=tolerance)


def test_a_model_follows_its_weights():
    model, x = ConvNet().eval(), torch.randn(1, 3, 20, 20)
    check(model, x)
    model.stem[0].weight.data.neg_()
    check(model, x)


@pytest.mark.parametrize(
    "layer, shape",
    [
        (lambda: nn.Conv1d(5, 7, 4, stride=3, padding=2), (2, 5, 33)),
        (lambda: nn.Conv2d(36, 12, (2, 3), (2, 1), (0, 2), (1, 2), groups=3), (2, 36, 7, 9)),
        (lambda: nn.Conv2d(6, 6, 3, 2, 2, 2, groups=6), (1, 6, 9, 8)),
        (lambda: nn.Conv3d(2, 4, (2, 3, 2), padding=1, bias=False), (1, 2, 4, 5, 6)),
        (lambda: nn.ConvTranspose2d(6, 4, 3, 2, 1, output_padding=1, groups=2), (2, 6, 5, 4)),
    ],
    ids=["1-d", "grouped and dilated", "depthwise", "3-d", "transposed"],
)
def test_convolutions(layer, shape):
    check(layer(), torch.randn(shape))


def test_products():
    def products(a, b, nan):
        return (
            torch.addmm(a[0, :, :1], a[0], b[0].t(), beta=2, alpha=-0.5),
            torch.baddbmm(nan, a, b.mT, beta=0),
            a[0].long() @ b[0].t().long(),
        )

    check(products, torch.randn(2, 35, 70), torch.randn(2, 41, 70), torch.tensor([torch.nan]))


@pytest.mark.parametrize("dtype, tolerance", [(torch.float16, 2e-3), (torch.bfloat16, 2e-2)])
def test_narrow_floats(dtype, tolerance):
    check(nn.Linear(48, 40).to(dtype), torch.randn(9, 48).to(dtype), tolerance=tolerance)


def test_reductions_of_every_length():
    def reductions(x):
        return x.sum(0), x.softmax(1), x.view(-1).amax(), x.cumsum(1), x[:, :9].argmax(1)

    check(reductions, torch.rand(70, 130), tolerance=1e-4)


def test_reductions_whose_axis_is_inner_only_once_tiled():
    def reductions(c, s, x):
        products = (c * s).flatten(1) * x
        return products.sum(-1), (products + 1).amax(-1), (c * s).flatten(1).var(-1)

    inputs = torch.randn(1536, 18, 32), torch.randn(1536, 18, 1), torch.randn(1, 576)
    check(lambda c, s, x: ((c * s).flatten(1) * x).sum(-1), *inputs, tolerance=1e-4)
    check(reductions, inputs[0][:70], inputs[1][:70], inputs[2], tolerance=1e-4)


def test_settings_for_gpus_are_overridden():
    settings = ["multi_kernel", "cooperative_reductions", "force_cooperative_reductions"]
    settings += ["tile_reductions", "prefer_nd_tiling", "native_matmul", "split_reductions_as_grid"]
    with config.patch({f"triton.{name}": True for name in settings} | {"combo_kernels": True}):
        function = lambda x, y: (x.softmax(1), y[:, :, 1:].sum((1, 2)), y.sum())  # noqa: E731
        check(function, torch.rand(9, 200), torch.rand(3, 70, 200), tolerance=1e-4)


def test_dynamic_shapes_compile_once():
    model = nn.Sequential(nn.Conv1d(3, 8, 3, padding=1), nn.Softmax(-1))
    with torch._dynamo.config.patch(error_on_recompile=True):
        for shape in ((2, 3, 50), (4, 3, 37)):
            check(model, torch.randn(shape), dynamic=True)


def test_backward():
    layer, x = nn.Linear(12, 5), torch.randn(7, 12)
    loss = lambda x: layer(x).tanh().sum()  # noqa: E731
    result = torch.compile(loss, backend="trihex")(x)
    with trihex.simulate() as simulation:
        gradient = torch.autograd.grad(result, layer.weight)
    torch.testing.assert_close(gradient, torch.autograd.grad(loss(x), layer.weight))
    assert simulation.launches and not simulation.host_ops


def test_inputs_change_in_place():
    x = torch.arange(40.0)
    run(lambda view: view.mul_(2), x[3:9])
    assert x[:10].tolist() == pytest.approx([0, 1, 2, 6, 8, 10, 12, 14, 16, 9])


def test_options_choose_the_code():
    function, x = lambda x: x * x, torch.randn(999)
    assert run(function, x)[1].launches[0].hvx_packets > 0
    result, simulation = run(function, x, board="v66", math="strict", hvx=False)
    assert simulation.launches[0].hvx_packets == 0
    assert torch.equal(result, x * x)
    with pytest.raises(Exception, match="board, math, hvx, packet_limit, but no bord"):
        run(function, x, bord="v68")


def test_host_ops_are_named():
    function, x = lambda x: torch.linalg.inv(x + 1) * 2, torch.randn(3, 3)
    with pytest.warns(trihex.HostOpWarning, match="linalg_inv"), trihex.simulate() as simulation:
        result = torch.compile(function, backend="trihex")(x)
    torch.testing.assert_close(result, function(x), rtol=1e-4, atol=1e-4)
    assert "aten.linalg_inv_ex.default" in simulation.host_ops


def test_a_failed_assert_is_an_error():
    with pytest.raises(trihex.Error, match="index out of bounds"):
        run(nn.Embedding(4, 8), torch.tensor([1, 4]))


def test_kernels_are_cached(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    commands, real = [], command.run
    monkeypatch.setattr(command, "run", lambda *a, **k: commands.append(a[0][0]) or real(*a, **k))
    for _ in range(2):
        torch._dynamo.reset()
        check(torch.sin, torch.randn(50))
    assert commands == ["compile", "run", "run"]


def test_global_state_is_left_as_found(tmp_path):
    def state():
        return (
            config.get_config_copy(),
            torch._functorch.config.get_config_copy(),
            dict(lowering.user_lowerings),
            dict(triton.backends.backends),
            triton.runtime.driver._active,
            triton.runtime._allocation._allocator.get(),
            type(V.choices),
            torch.utils._triton.has_triton(include_cpu=True),
            torch.is_grad_enabled(),
            torch.get_rng_state().tolist(),
        )

    model, x = nn.Linear(4, 4), torch.randn(2, 4)
    before = state()
    compiled = torch.compile(model, backend="trihex")
    compiled(x)
    trihex.export(model, x, tmp_path, progress=False)
    assert state() == before
    assert model.training and model.weight.requires_grad


def test_needs_no_import_and_says_when_the_command_is_missing(tmp_path):
    script = "import torch; torch.compile(torch.sin, backend='trihex')(torch.ones(3))"
    environment = {**os.environ, "TRIHEX": str(tmp_path / "absent")}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert b"absent', which is not a program" in done.stderr
