# Dots of ragged sizes match numpy, with every kind of addend and with special values.
# RUN: %python %s %root %build %t
import itertools
import subprocess

import numpy as np
from routines import ADDEND_IS_OUT, BUILD, NO_ADDEND, OWN_ADDEND, PROGRAM, Buffer, Job, run

random = np.random.default_rng(0)
np.seterr(all="ignore")
BYTES = {"dot_i8": "i1", "dot_u8": "u1"}


def make_job(routine, a, b, addend, kind):
    (m, k), n = a.shape, b.shape[1]
    unit = 8 if routine in BYTES else a.itemsize
    is_dense = routine in BYTES and random.integers(2)
    left = Buffer(
        a, unit * random.integers(128 // unit) * random.integers(2), is_dense and k + -k % 8
    )
    right = Buffer(b, random.integers(128), n) if is_dense else Buffer(b)
    out = Buffer(addend if kind == ADDEND_IS_OUT else np.full_like(addend, 77))
    return Job(routine, (m, n, k), out, left, right, Buffer(addend), kind)


def operands(routine, m, n, k):
    shapes = (m, k), (k, n), (m, n)
    if routine in BYTES:
        types = BYTES[routine], "i1", "i4"
        return [random.integers(2**32, size=shape).astype(t) for shape, t in zip(shapes, types)]
    narrow = "f2" if "f16" in routine else "f4"
    return [random.normal(size=shape).astype(t) for shape, t in zip(shapes, (narrow, narrow, "f4"))]


def check(job, image):
    wide = "i8" if job.routine in BYTES else "f8"
    a, b, addend = (buffer.values.astype(wide) for buffer in (job.a, job.b, job.addend))
    if job.addend_kind == NO_ADDEND:
        addend = np.zeros_like(addend)
    products = a[:, :, None] * b[None]
    exact = addend + products.sum(axis=1)
    got = job.out.view(image)
    expected = exact.astype(got.dtype)
    context = job.routine, job.sizes, job.addend_kind
    if job.routine in BYTES:
        assert np.array_equal(got, expected), context
        return
    finite = np.isfinite(expected)
    assert np.array_equal(got[~finite], expected[~finite], equal_nan=True), context
    # An ULP for the products, one for each sum and one for the conversion.
    bound = (abs(addend) + abs(products).sum(axis=1)) * 2.0**-23 * (2 + job.sizes[2])
    assert np.all(abs(got - exact)[finite] <= bound[finite]), context
    if job.routine.endswith("checked"):
        total = abs(addend) + abs(products).sum(axis=1)
        are_integers = (products % 1 == 0).all(axis=1) & (addend % 1 == 0) & (total < 2**22)
        assert np.array_equal(got[are_integers], exact[are_integers]), context


SIZES = list(itertools.product((1, 3, 6, 13, 37), (1, 16, 32, 33, 96, 201), (0, 1, 2, 9, 70, 131)))
kinds = itertools.cycle((NO_ADDEND, OWN_ADDEND, ADDEND_IS_OUT, NO_ADDEND, ADDEND_IS_OUT))
jobs = [
    make_job(routine, *operands(routine, *sizes), next(kinds))
    for routine in (*BYTES, "dot_f32", "dot_f32_fast", "dot_f16", "dot_f16_fast")
    for sizes in SIZES
]
jobs += [
    make_job(routine, *operands(routine, *sizes), next(kinds))
    for routine in BYTES
    for sizes in itertools.product((2, 37), (24, 64, 160), (24, 48, 144, 408))
]

# Integers throughout, in some rows or columns only, or only once they are multiplied.
for routine, sizes in itertools.product(("dot_f32_checked", "dot_f16_checked"), SIZES[::2]):
    real = operands(routine, *sizes)
    a, b, addend = (np.rint(matrix * 40) for matrix in real)
    jobs.append(make_job(routine, *real, next(kinds)))
    jobs.append(make_job(routine, a / 2, b * 2, addend, next(kinds)))
    a[::2], b[:, ::3] = real[0][::2], real[1][:, ::3]
    jobs.append(make_job(routine, a, b, addend, next(kinds)))

NONFINITE = "dot_f32", "dot_f16", "dot_f32_checked"
for routine, which, corner in itertools.product(NONFINITE, range(3), (0, -1)):
    for special in np.inf, -np.inf, np.nan, -np.nan, 0.0, 6e4, -1e30:
        matrices = operands(routine, 11, 45, 35)
        if routine.endswith("checked"):
            matrices = [np.rint(matrix) for matrix in matrices]
        matrices[which][corner, corner] = special
        jobs.append(make_job(routine, *matrices, ADDEND_IS_OUT if corner else OWN_ADDEND))
    zeros = operands(routine, 5, 40, 100)
    jobs.append(make_job(routine, zeros[0] * 0, *zeros[1:], NO_ADDEND))
huge = [
    abs(matrix) * np.float32(1e25) + np.float32(1e25) for matrix in operands("dot_f32", 4, 9, 3)
]
jobs.append(make_job("dot_f32", *huge, OWN_ADDEND))
extremes = np.full((4, 300), -128, "i1"), np.full((300, 40), -128, "i1"), np.zeros((4, 40), "i4")
jobs.append(make_job("dot_i8", *extremes, NO_ADDEND))

for arch in 66, 68, 73, 79:
    chosen = [job for job in jobs if arch > 66 or job.routine in BYTES]
    for job, image in zip(chosen, run(chosen, arch)):
        check(job, image)

# The build falls back to this form of a file if LLVM moves a qfloat in it.
safe = f"{PROGRAM}.safe.o"
subprocess.run(
    [f"{BUILD}/obj/toolchain/runtime/compile_routines", "--safe", f"{BUILD}/obj/rt/v79/tile/dot_float.bc",
     safe, "clang", "--target=hexagon-unknown-none-elf", "-mv79", "-mhvx", "-O2", "-G0"],
    check=True,
)  # fmt: skip
chosen = [job for job in jobs if job.routine.endswith("fast")][::3]
for job, image in zip(chosen, run(chosen, 79, objects=[safe])):
    check(job, image)
