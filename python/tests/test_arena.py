import itertools
import random

from trihex.library.arena import Lifetime, peak_live_bytes, plan


def test_buffers_that_live_together_never_overlap():
    generator = random.Random(0)
    for _ in range(200):
        firsts = [generator.randrange(30) for _ in range(generator.randrange(40))]
        buffers = [
            Lifetime(generator.randrange(5000), first, first + generator.randrange(6))
            for first in firsts
        ]
        planned = plan(buffers)
        placed = list(zip(buffers, planned.offsets, strict=True))
        assert all(at % 128 == 0 and at + buffer.size <= planned.size for buffer, at in placed)
        for (a, at_a), (b, at_b) in itertools.combinations(placed, 2):
            if max(a.first, b.first) <= min(a.last, b.last):
                assert min(at_a + a.size, at_b + b.size) <= max(at_a, at_b)


def test_a_chain_takes_only_its_peak():
    sizes = [128, 1024, 256, 896, 384, 128]
    buffers = [Lifetime(size, step, step + 1) for step, size in enumerate(sizes)]
    assert plan(buffers).size == peak_live_bytes(buffers) == 1280
