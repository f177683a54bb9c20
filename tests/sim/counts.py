# Packets, HVX packets and stalls are those that one counts by hand.
# RUN: %python %s %t
import json
from pathlib import Path

from support import program, trihex

EXIT_PACKETS = 3


def count(assembly):
    trihex("sim", "--counts", "counts.json", program("counted", assembly))
    counts = json.loads(Path("counts.json").read_text())
    assert [function["name"] for function in counts["functions"]] == ["_start"]
    assert counts["functions"][0]["stalls"] == counts["stalls"]
    return counts["packets"] - EXIT_PACKETS, counts["hvx_packets"], counts["stalls"]


def loop(*packets):
    body = "\n".join(f"{{ {packet} }}" for packet in packets)
    return f"r1 = add(r29, #-512)\nloop0(1f, #100)\n1: {body}:endloop0"


ADD = "v0.qf32 = vadd(v0.qf32, v1.qf32)"
assert count(loop("r2 = add(r2, #1)", "v0.w = vadd(v0.w, v1.w)")) == (202, 100, 0)
assert count(loop(ADD)) == (102, 100, 99)
assert count(loop(ADD, "v2.qf32 = vadd(v2.qf32, v1.qf32)")) == (202, 200, 0)
assert count(loop("v1 = vmem(r1)", ADD)) == (202, 200, 100)
assert count(loop("v5:4.qf32 = vmpy(v2.hf, v3.hf)", "v6.sf = v5.qf32")) == (202, 200, 100)
# An accumulator is read late, and a .cur load replaces the value of the packet before.
assert count(loop("v0.w += vrmpy(v1.b, v2.b)")) == (102, 100, 0)
assert count(loop("v1.cur = vmem(r1+#0); v0.sf = v1.qf32")) == (102, 100, 0)
assert count("r0 = #0\nr1 = vextract(v0, r0)") == (2, 1, 0)

trihex("sim", "--profile", program("hot", loop("v1 = vmem(r1)", ADD)),
       err=["_start", "2 packets at", "run 100 times; 100 estimated stalls, 600 estimated cycles", "100 { ", "v0.qf32 = vadd"])  # fmt: skip

# A mark notes the totals so far, its own packet included.
marked = f"""call trihex_mark
    {loop(ADD)}
    call trihex_mark
    .section .text.mark,"ax"
    .type trihex_mark, @function
    trihex_mark: jumpr r31
    .size trihex_mark, 4"""
trihex("sim", "--counts", "counts.json", program("marked", marked))
marks = json.loads(Path("counts.json").read_text())["marks"]
keys = "packets", "hvx_packets", "stalls", "estimated_cycles"
assert [[mark[key] for key in keys] for mark in marks] == [[2, 0, 0, 2], [106, 100, 99, 404]]
