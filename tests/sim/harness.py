# Scratch, alignment, the stack, statuses and runaways.
# RUN: %python %s %t
import json

from support import SPIN, expect_messages, load, npy, probe_case, stop, trihex

WRITE_SCRATCH = """%p = llvm.getelementptr %scratch[%n] : (!llvm.ptr, i32) -> !llvm.ptr, i8
    llvm.store %zero, %p : i32, !llvm.ptr"""
READ_SCRATCH = [("arith.andi %address, %line : i32", "llvm.load %scratch : !llvm.ptr -> i32")]
expect_messages(
    {
        probe_case("scratch", WRITE_SCRATCH, 252): None,
        probe_case("scratch_after", WRITE_SCRATCH, 256): "byte 256 of scratch, past the end of its 256",
        probe_case("scratch_before", WRITE_SCRATCH, -4): "of scratch, before the start",
        probe_case("scratch_garbage", edits=READ_SCRATCH, expect=npy([0], "<i4")): "1 of 1 elements",
        probe_case("assert", stop("out of bounds")): "an assert failed: out of bounds",
        probe_case("expected", stop("out of bounds"), fails="of bou"): None,
        probe_case("other", stop("too big"), fails="bounds"): '"bounds", but an assert failed: too big',
        probe_case("promise", stop("not aligned", 2)): "refused the launch (status 2): not aligned",
        probe_case("spin", SPIN): "stopped at the limit of 100000 packets; --packet-limit changes it",
    },
    "--packet-limit=100000",
)  # fmt: skip
trihex("run", "assert", "--out", "none", status=1, err="error: an assert failed: out of bounds")

for promise, options, low_bits in (1, [], 0), (1, ["--misalign"], 4), (16, ["--misalign"], 16):
    edits = [("divisibility = 1", f"divisibility = {promise}")]
    trihex("run", probe_case("alignment", edits=edits), "--out", "out", *options)
    assert load("out/out.npy")[2] == [low_bits]

FRAME = """%size = arith.constant 250 : i32
    %frame = llvm.alloca %size x i32 : (i32) -> !llvm.ptr
    %slot = llvm.getelementptr %frame[%n] : (!llvm.ptr, i32) -> !llvm.ptr, i32
    llvm.store volatile %zero, %slot : i32, !llvm.ptr
    scf.for"""
probe_case("stack", edits=[("scf.for", FRAME)])
sizes = json.loads(trihex("run", "stack", "--json").stdout)
assert 1000 <= sizes["stack_bytes"] <= 1100 and sizes["scratch_bytes"] == 256, sizes
probe_case("deep", n=-500, edits=[("scf.for", FRAME)])
trihex("run", "deep", status=3, err="bytes of stack, but its header promises")
probe_case("overflow", n=-20000, edits=[("scf.for", FRAME)])
trihex("run", "overflow", status=1, err="of the stack, before the start")
