# From an empty L2, the misses, waits and bytes are those that one counts by hand.
# RUN: %python %s %t
from cold import LATENCY, MISS, cold, idle, read, with_buffer, write
from support import board, counts_of, tool, trihex


def expect(assembly, misses, lines, waits=None, **changes):
    counts = cold(assembly, **changes)
    found = counts["l2_misses"], counts["ddr_bytes"] / 128, counts["waits"]
    assert found == (misses, lines, misses * MISS if waits is None else waits), (assembly, found)
    return counts


# L2 holds 512 lines, in 64 sets of 8, and evicts the least recently used.
counts = expect(read(512) * 2, 512, 512)
assert counts["functions"][0]["wait_cycles"] == counts["waits"]
assert counts["estimated_cold_ns"] == counts["estimated_cold_cycles"]
expect(read(576) * 2, 1152, 1152)
expect(read(8, step=64) * 2, 8, 8)
expect(read(9, step=64) * 2, 18, 18)
expect(read(8, step=64) + read(1) + read(1, first=512) + read(1), 9, 9)

# A whole store reads nothing, and a dirty line is written when it is evicted.
expect(write(512), 512, 0)
expect(write(512) + read(100, first=512), 612, 200)
expect("if (q0) vmem(r16) = v0\nif (!q0) vmem(r16+#1) = v0", 2, 2)

# Every way to form an address.
expect("r1 = add(r16, #1024)\nv0 = vmem(r1+#-8)\nv0 = vmem(r1+#7)\n" + read(2, step=15), 2, 2)
expect("r1 = add(r16, #127)\nv0 = vmem(r1)\nv0 = vmemu(r16)", 1, 1)
expect("r1 = add(r16, #1)\nv0 = vmemu(r1)\nvmemu(r1+#4) = v0", 4, 4)
expect("{ v0.tmp = vmem(r16++#1); v1.w = vadd(v0.w, v0.w); vmem(r29+#-4) = v1.new }", 2, 1)
for access, misses in ("v0 = vmem(r1)", 1), ("vmem(r1):nt = v0", 1), ("vmemu(r1) = v0", 2):
    start = "r1 = add(r16, #4)\np2 = cmp.eq(r0, r0)\n"
    assert cold(f"{start}if (p2) {access}")["l2_misses"] == misses, access
    assert cold(f"{start}if (!p2) {access}")["l2_misses"] == 0, access

# Nothing overlaps a scalar miss, even in the packet of a vector's.
expect("r0 = memw(r16)\nr0 = memb(r16+#127)\nmemw(r16+#128) = r0", 2, 2, 2 * LATENCY)
expect("{ v0 = vmem(r16); r0 = memw(r16+#128) }", 2, 2, MISS + LATENCY)

# A load waits for a vector store to its line: 30 cycles from the store's start, or 60 if scalar.
STORE = read(1) + "vmem(r16) = v0\n"
assert expect(STORE + "v1 = vmem(r16)", 1, 1, MISS + 28)["store_wait_cycles"] == 28
expect(STORE + idle(10) + "v1 = vmem(r16)", 1, 1, MISS + 16)
expect(STORE + idle(30) + "v1 = vmem(r16)", 1, 1)
expect(STORE + "r0 = memw(r16+#8)", 1, 1, MISS + 58)
expect("r0 = #0\nr0 = vextract(v0, r0)", 0, 0, 60)

# VTCM always hits.
symbols = tool("llvm-nm", with_buffer(read(30))).split()
start = int(symbols[symbols.index("buffer") - 2], 16)
expect(read(30), 10, 10, vtcm_address=start + 5 * 128, vtcm_bytes=20 * 128)

# No run is faster than DDR: here 100 cycles a line.
assert cold(read(300), ddr_gb_per_s=1.28)["estimated_cold_cycles"] == 30000

EMPTY = """call trihex_empty_l2
    .section .text.empty,"ax"
    .type trihex_empty_l2, @function
    trihex_empty_l2: jumpr r31
    .size trihex_empty_l2, 4
    .text\n"""
expect(read(10) + EMPTY + read(10), 20, 20)

# Only --cold models L2, and only a board's own clock gives a time.
stream = with_buffer(read(1000))
warm, generic = counts_of(stream), counts_of("--cold", stream)
assert "l2_misses" not in warm and warm["estimated_cycles"] == generic["estimated_cycles"]
assert not [key for key in generic if key.endswith("_ns")]
assert counts_of(board(clock_mhz=500), stream)["estimated_ns"] == 2 * warm["estimated_cycles"]
trihex("sim", "--cold", stream, err="estimated cycles from an empty L2; 1000 misses, 128000 bytes")
trihex("sim", "--cold", "--profile", stream, err=["est. waits", "more in waits for memory"])
trihex("sim", "--cold", "--qemu=q", stream, status=2, err="--qemu leaves out")
