# Prefetching hides most misses of the inputs, starts only at live bytes, and drops no request.
# RUN: %python %s %t
import json

from streams import Index, stream_case
from support import trihex

N = 40001
PLAIN = Index()
# The reads, and the least share of misses on them that must go.
CASES = {
    "one": ([PLAIN], 0.95),
    "two": ([PLAIN] * 2, 0.9),
    "three": ([PLAIN] * 3, 0.85),
    "five": ([PLAIN] * 5, 0.5),
    "rows_with_gaps": ([Index(200, 512)], 0.9),
    "short_rows": ([Index(24, 64)], 0.9),
    "every_other": ([Index(pitch=2)], 0.9),
    "padded_start": ([Index(offset=-3000)], 0.7),
    "backward": ([Index(pitch=-1, offset=N - 1)], 0),
    "rows_too_far_apart": ([Index(5000, 20000)], 0.7),
}


def cold(case, *flags):
    (result,) = json.loads(trihex("check", case, "--cold", "--json", *flags).stdout)["cases"]
    return result


for name, (reads, share) in CASES.items():
    case = stream_case(name, N, reads)
    without, result = cold(case, "--no-prefetch"), cold(case)
    output_lines = N * 4 // 128
    hidden = without["l2_misses"] - result["l2_misses"]
    assert hidden >= share * (without["l2_misses"] - output_lines) - 2, (name, hidden, without)
    assert result["prefetches_dropped"] == 0, name
    assert cold(case, "--misalign", "--threads=3")["prefetches_dropped"] == 0, name

for n in 1, 511, 4096, 4097, 8192, 8193:
    cold(stream_case(f"length{n}", n, [PLAIN]))

assert "load: prefetched" in trihex("compile", "one/kernel.mlir", "--report", "-o", "k.o").stdout
assert "l2fetch" in trihex("compile", "one/kernel.mlir", "--emit=asm").stdout
assert "l2fetch" not in trihex("compile", "one/kernel.mlir", "--emit=asm", "--no-prefetch").stdout
