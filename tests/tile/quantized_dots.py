# A dot reads codes that are packed as GPTQ's in place, and keeps the accuracy of f32: with outliers
# that meet zero weights, with integers, and with infinity or NaN among the activations or scales.
# RUN: %python %s %t
import subprocess
import sys

import numpy as np
from kernels import Kernel, random, tensor

M, N, K = 4, 64, 128


def product(folder, bits, group, a, scales, codes, atol):
    fields = 32 // bits
    words = (codes.reshape(-1, fields, N) << bits * np.arange(fields)[:, None]).sum(1).astype("u4")
    kernel = Kernel(a="f32", q="i32", s="f32", c="f32")
    zero, shape = kernel.op("arith.constant 0 : i32"), (K, N)
    k, n = (kernel.index(zero, axis, shape) for axis in (0, 1))

    def op(name, x, y):
        y = y if isinstance(y, str) else kernel.number(y, shape)
        return kernel.op(f"arith.{name} {x}, {y} : {tensor(shape)}")

    def load(name, element, divisor):
        kind = tensor(shape, f"!tt.ptr<{element}>")
        pointers = kernel.op(f"tt.splat %{name} : !tt.ptr<{element}> -> {kind}")
        offsets = op("addi", op("muli", op("divsi", k, divisor), N), n)
        pointers = kernel.op(f"tt.addptr {pointers}, {offsets} : {kind}, {tensor(shape)}")
        return kernel.op(f"tt.load {pointers} : {kind}")

    w = op("shrsi", load("q", "i32", fields), op("muli", op("remsi", k, fields), bits))
    w = op("subi", op("andi", w, 2**bits - 1), 2 ** (bits - 1))
    w = kernel.op(f"arith.sitofp {w} : {tensor(shape)} to {tensor(shape, 'f32')}")
    w = kernel.op(f"arith.mulf {w}, {load('s', 'f32', group)} : {tensor(shape, 'f32')}")
    x = kernel.load("a", "f32", (zero, zero), (M, K), (M, K), (K, 1))
    kinds = f"{tensor((M, K), 'f32')} * {tensor(shape, 'f32')} -> {tensor((M, N), 'f32')}"
    total = kernel.op(f"tt.dot {x}, {w}, {kernel.zeros((M, N), 'f32')} : {kinds}")
    kernel.store(total, "c", "f32", (zero, zero), (M, N), (M, N), (N, 1))
    with np.errstate(invalid="ignore"):
        want = a.astype("f8") @ ((codes - 2 ** (bits - 1)) * scales.repeat(group, 0).astype("f8"))
    args = [{"name": name, "data": x} for name, x in zip("aqs", (a, words.view("i4"), scales))]
    result = {"name": "c", "size": M * N, "expect": want.astype("f4"), "atol": atol * 2**bits}
    result["rtol"] = 1e-6 if atol else 0
    return kernel.write_case(folder, [1], [*args, result])


def ordinary(a, scales, codes, zero):
    a[1] = 0
    a[2] *= 1e-20
    return 2e-5


def unbiased(a, scales, codes, zero):
    """All terms have one sign, so truncating the small ones would show."""
    a[:], scales[:], codes[:] = abs(a) + 1, 1 / 3, 2 * zero - 1
    a[:, 5], codes[5] = 300, zero
    return 6e-4


def outliers(a, scales, codes, zero):
    a[:, 5], a[1, 70] = 1e4, -1e12
    codes[[5, 70]] = zero
    return 2e-5


def integers(a, scales, codes, zero):
    a[:], scales[:] = (a * 20).round(), (scales * 4).round()
    return 0


def infinite_activations(a, scales, codes, zero):
    a[1, 100], a[3, 0] = np.inf, np.nan
    return 2e-5


def infinite_scales(a, scales, codes, zero):
    scales[0, 3], scales[-1, -1] = np.nan, -np.inf
    return 2e-5


cases = []
for bits, group in (4, 32), (8, 64):
    for change in ordinary, outliers, integers, infinite_activations, infinite_scales, unbiased:
        a, scales = random.normal(size=(M, K)), random.uniform(-1, 1, (K // group, N))
        data = a.astype("f4"), scales.astype("f4"), random.integers(0, 2**bits, (K, N))
        atol = change(*data, 2 ** (bits - 1)) / 8
        cases.append(product(f"{sys.argv[1]}/{len(cases)}", bits, group, *data, atol))
    command = (
        "trihex",
        "compile",
        "--report",
        "--emit=vector",
        f"{cases[-1]}/kernel.ttir",
        "-o",
        "-",
    )
    report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert f"codes of {bits} bits, which a dot reads in place" in report, report
    assert f"by trihex_dot_f32_quantized, with groups of {group}" in report, report
subprocess.run(["trihex", "check", *cases], check=True)
subprocess.run(["trihex", "check", "--board=v68", "--misalign", cases[0], cases[6]], check=True)
subprocess.run(["trihex", "check", "--board=v68", cases[1]], check=True)
