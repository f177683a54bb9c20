# What l2fetch brings in and when, how many can be pending, and where it faults.
# RUN: %python %s %t
from cold import FILL, LATENCY, MISS, cold, idle, read, with_buffer
from support import counts_of, probe_case, trihex

SIGSEGV = 128 + 11


def fetch(height, width=128, stride=128, start=0, by_columns=False):
    return f"""r3 = add(r16, ##{start})
        r4 = ##{width << 16 | height}
        r5 = ##{by_columns << 16 | stride}
        l2fetch(r3, r5:4)\n"""


def short_fetch(height, width=128, stride=128):
    return f"r4 = ##{stride << 16 | width << 8 | height}\nl2fetch(r16, r4)\n"


def traffic(assembly):
    counts = cold(assembly)
    return counts["l2_misses"], counts["ddr_bytes"] // 128, counts["prefetches_dropped"]


LONG = idle(5000)
for form in fetch, short_fetch:
    assert cold(form(100) + LONG + read(100))["waits"] == 0
    assert traffic(form(10, 200, 1024) + LONG + read(10, 0, 8) + read(10, 1, 8)) == (0, 20, 0)
    assert traffic(form(10, 128, 1024) + LONG + read(10, 1, 8)) == (10, 20, 0)
    # A zero field cancels: only the first line has been requested by then.
    for fields in (0, 128, 128), (1, 0, 128), (1, 128, 0):
        assert traffic(fetch(100) + form(*fields) + LONG) == (0, 1, 0), fields
for by_columns in False, True:
    assert traffic(fetch(4, 128, 1024 + 64, 0, by_columns) + LONG) == (0, 6, 0)
assert traffic(read(50) + fetch(100) + LONG) == (50, 100, 0)

# Lines arrive one for each fill time, after the latency. The first load is five cycles late.
assert cold(fetch(1) + "r1 = r16\n" + idle(1) + "v0 = vmem(r1)")["waits"] == LATENCY - 5
stream, first = cold(fetch(400) + read(400)), cold(fetch(400) + read(1))
assert stream["estimated_cold_cycles"] - first["estimated_cold_cycles"] == 399 * FILL
# A line that has not been requested yet is an ordinary miss.
assert cold(fetch(400) + read(1, first=399))["waits"] == MISS
SECOND_ROW = idle(150) + read(1, first=64)
assert traffic(fetch(2, 8192, 8192) + SECOND_ROW)[0] == 1
assert traffic(fetch(2, 8192, 8192, by_columns=True) + SECOND_ROW)[0] == 0

# A fourth drops the oldest, unless that has made all its requests.
blocks = [fetch(100, start=12800 * block) for block in range(4)]
assert traffic("".join(blocks[:3]) + LONG + read(300)) == (0, 300, 0)
misses, _, dropped = traffic("".join(blocks) + LONG + read(300, first=100))
assert (misses, dropped) == (0, 1) and traffic("".join(blocks) + LONG + read(100))[0] > 90
assert traffic("".join(blocks[:3]) + idle(100 * FILL) + blocks[3])[2] == 0
burst = with_buffer("".join(blocks))
assert counts_of(burst)["prefetches_dropped"] == 1
trihex("sim", "--cold", burst, err="1 l2fetch dropped, since more than three were pending")

# Only the start faults, with or without counts.
trihex("sim", with_buffer(fetch(60000, start=(1 << 20) - 1)))
for form in fetch, short_fetch:
    for start in 0, 0x10000000:
        stray = with_buffer(f"r16 = ##{start}\n" + form(1))
        for options in [], ["--cold"]:
            trihex("sim", *options, stray, status=SIGSEGV,
                   err=["error: the l2fetch at 0x", f"starts at 0x{start:08x}, which cannot be read"])  # fmt: skip


def fetching_case(name, count, byte):
    """A kernel that starts `count` prefetches at that byte of its buffer of 128."""
    call = (
        """llvm.call_intrinsic "llvm.hexagon.Y4.l2fetch"(%start, %n) : (!llvm.ptr, i32) -> ()\n"""
    )
    step = f"%start = llvm.getelementptr %out[{byte}] : (!llvm.ptr) -> !llvm.ptr, i8\n"
    return probe_case(name, step + count * call, n=0x8080FF, programs=32)


assert "l2fetch" not in trihex("run", probe_case("none")).stdout
for command in "run", "check":
    trihex(command, fetching_case("last", 4, 127), out="l2fetch dropped")
    trihex(command, fetching_case("past", 1, 128), status=1,
           err="started an l2fetch at byte 128 of 'out', past the end")  # fmt: skip
trihex("check", fetching_case("before", 1, -1), status=1, err="l2fetch at byte -1 of 'out'")
