# Threads share a program, unless the order within it could show.
# RUN: %python %s %t
import json
from pathlib import Path

from streams import Index, stream_case
from support import trihex

PLAIN = Index()


def busiest_share(case, threads):
    """Of the packets on one thread. The results must be right."""
    alone, shared = (
        json.loads(trihex("check", case, "--json", f"--threads={count}").stdout)["cases"][0]
        for count in (1, threads)
    )
    return shared["busiest_thread_packets"] / alone["packets"]


for n, threads in (32768, 4), (40001, 4), (30011, 3), (32768, 7):
    case = stream_case(f"even{n}by{threads}", n, [PLAIN] * 3, block=32768)
    assert busiest_share(case, threads) < 1 / threads + 0.2, (n, threads)
for n in 1, 513, 2049:
    busiest_share(stream_case(f"short{n}", n, [PLAIN], block=32768), 16)

padded = stream_case("padded_rows", 30000, [PLAIN], Index(100, 128), block=32768)
assert busiest_share(padded, 4) < 0.5
assert busiest_share(stream_case("in_place", 32768, [PLAIN] * 3, block=32768, shift=0), 4) < 0.5

# A program loads all of its tile before it stores any, and of two stores to one place the later wins.
assert busiest_share(stream_case("shifted", 32768, [PLAIN], block=32768, shift=700), 4) >= 1
assert busiest_share(stream_case("repeated", 32768, [PLAIN], Index(1000, 0), block=32768), 4) >= 1

# Arguments that promise not to alias need no test, and so no scratch to stage a store in.
text = Path("shifted/kernel.mlir").read_text()
promised = text.replace("%out: !tt.ptr<i32>", "%out: !tt.ptr<i32> {trihex.no_alias}")
Path("promised.ttir").write_text(promised)
for kernel, is_tested in ("shifted/kernel.mlir", True), ("promised.ttir", False):
    report = trihex("compile", kernel, "--report", "-o", "k.o").stdout
    assert ("may alias" in report) == is_tested and (" 0 of scratch" in report) != is_tested

# Tiles follow the board's L2.
sizes = []
for l2_bytes in 1 << 17, 1 << 20:
    Path("board.json").write_text(json.dumps({"arch": "v73", "l2_bytes": l2_bytes}))
    flags = ["--board=board.json", "--report", "-o", "k.o"]
    report = trihex(
        "compile", stream_case("small_blocks", 10, [PLAIN]) + "/kernel.mlir", *flags
    ).stdout
    sizes.append(int(report.split("coalesced into tiles of ")[1].split()[0]))
assert sizes == [8192, 32768], sizes
