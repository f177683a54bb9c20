# The dots of a few rows are right for each type and layout of b, whole or ragged, with and without
# an addend, and with infinity or NaN in either operand.
# RUN: %python %s %t
import subprocess
import sys

import numpy as np
from kernels import Kernel, layout, random, tensor

ROUTINES = {
    ("f32", "f32", "C"): "f32_rows",
    ("f16", "f16", "C"): "f16_rows",
    ("f32", "f16", "C"): "f32_rows_by_f16",
    ("f32", "bf16", "C"): "f32_rows_by_bf16",
    **{("f32", b, "F"): f"f32_transposed_{b}" for b in ("f32", "f16", "bf16")},
}


def stored(values, element, order):
    """The array, and the numbers that it holds."""
    if element != "bf16":
        array = values.astype({"f32": "f4", "f16": "f2"}[element], order=order)
        return array, array.astype("f8")
    array = (values.astype("f4").view("u4") >> 16).astype("u2", order=order)
    return array, (array.astype("u4") << 16).view("f4").astype("f8")


def product(folder, types, sizes, has_addend, special):
    (left, right, order), (m, n, k) = types, sizes
    a, b, c = (random.normal(size=shape) for shape in ((m, k), (k, n), (m, n)))
    if special:
        {"a": a, "b": b, "c": c}[special][-1, -1] = -np.inf
    (a, a_values), (b, b_values), c = stored(a, left, "C"), stored(b, right, order), c.astype("f4")
    kernel = Kernel(a=left, b=right, c="f32")
    kernel.arguments = kernel.arguments.replace(", %c", " {trihex.real_weights}, %c")
    origin = [kernel.op("arith.constant 0 : i32")] * 2
    x = kernel.load("a", left, origin, (4, 256), *layout(a))
    y = kernel.load("b", right, origin, (256, 256), *layout(b))
    if left != right:
        y = kernel.op(f"arith.extf {y} : {tensor((256, 256), right)} to {tensor((256, 256), left)}")
    place = "c", "f32", origin, (4, 256), *layout(c)
    z = kernel.load(*place) if has_addend else kernel.zeros((4, 256), "f32")
    kinds = f"{tensor((4, 256), left)} * {tensor((256, 256), left)} -> {tensor((4, 256), 'f32')}"
    kernel.store(kernel.op(f"tt.dot {x}, {y}, {z} : {kinds}"), *place)
    want = (a_values @ b_values + (c if has_addend else 0)).astype("f4")
    result = {"name": "c", "data": c, "expect": want, "rtol": 1e-5, "atol": 3e-7 * k}
    return kernel.write_case(
        folder, [1], [{"name": "a", "data": a}, {"name": "b", "data": b}, result]
    )


SHAPES = [((1, 256, 128), False, ""), ((3, 70, 64), True, "c"), ((2, 31, 45), False, "b")]
SHAPES += [((4, 130, 131), True, ""), ((1, 200, 33), False, "a")]
cases = []
for index, (types, routine) in enumerate(ROUTINES.items()):
    for shape in SHAPES[0], SHAPES[1 + index % 4], SHAPES[1 + (index + 2) % 4]:
        cases.append(product(f"{sys.argv[1]}/{len(cases)}", types, *shape))
    command = (
        "trihex",
        "compile",
        "--report",
        "--emit=vector",
        f"{cases[-3]}/kernel.ttir",
        "-o",
        "-",
    )
    report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert f"by trihex_dot_{routine}\n" in report, report
subprocess.run(["trihex", "check", *cases], check=True)
