# --threads gives each thread an equal run of programs, and scratch of its own.
# RUN: %python %s %t
import json

from support import load, probe_case, stop, trihex

STORE_SCRATCH = ("arith.andi %address, %line : i32", "llvm.ptrtoint %scratch : !llvm.ptr to i32")


def run(case, threads):
    counts = json.loads(trihex("run", case, f"--threads={threads}", "--json", "--out", "o").stdout)
    owners = load("o/out.npy")[2]
    assert 0 not in owners and owners == sorted(owners)
    return counts, [owners.count(owner) for owner in sorted(set(owners))]


probe_case("many", programs=4002, edits=[STORE_SCRATCH])
(one, _), (four, shares) = run("many", 1), run("many", 4)
assert shares == [1001, 1001, 1000, 1000]
assert four["threads"] == 4 and one["busiest_thread_packets"] == one["packets"]
assert 0.24 < four["busiest_thread_packets"] / one["packets"] < 0.27

assert run(probe_case("few", programs=3, edits=[STORE_SCRATCH]), 16)[1] == [1, 1, 1]
SERIAL = ("trihex.scratch_bytes", "trihex.serial, trihex.scratch_bytes")
assert run(probe_case("serial", programs=8, edits=[STORE_SCRATCH, SERIAL]), 4)[1] == [8]

trihex("check", probe_case("last", stop("late"), n=7, programs=8, fails="late"), "--threads=4")
trihex("run", "many", "--threads=17", status=2, err="--threads takes a whole number from 1 to 16")
