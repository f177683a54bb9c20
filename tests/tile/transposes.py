# Transposes of ragged sizes at any alignment match numpy, and write nothing else.
# RUN: %python %s %root %build %t
import itertools

import numpy as np
from routines import NOTHING, Buffer, Job, run

random = np.random.default_rng(0)
FORMS = "lines", "lines apart", "any"


def place(values, form):
    size = values.itemsize
    if form != "any":
        return Buffer(values, 0 if form == "lines" else 8 * random.integers(16), 512)
    return Buffer(
        values, size * random.integers(128 // size), size * (values.shape[1] + random.integers(3))
    )


jobs = []
for size in 1, 2, 4:
    side = 128 // size
    lengths = 1, 7, 16, side - 1, side, 2 * side + 5
    for rows, columns, *forms in itertools.product(lengths, lengths, FORMS, FORMS):
        values = random.integers(256**size, size=(rows, columns), dtype=f"u{size}")
        out, source = place(np.zeros_like(values.T), forms[0]), place(values, forms[1])
        jobs.append(Job(f"transpose_{size}", (rows, columns, 0), out, source, NOTHING, NOTHING))

for arch in 66, 73:
    for job, image in zip(jobs, run(jobs, arch)):
        expected = Buffer(job.a.values.T, job.out.offset, job.out.stride)
        assert np.array_equal(image, expected.image), (arch, job.routine, job.sizes)
