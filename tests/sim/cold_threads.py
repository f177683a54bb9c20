# Threads share L2 and its limits, carry it from launch to launch, and always give one estimate.
# RUN: %python %s %t
import json
from pathlib import Path

from cold import MISS, ROUND
from support import board, counts_of, scale_case, trihex

Path("launches.c").write_text("""
#include <stdlib.h>
#include <trihex/board.h>

typedef int vector __attribute__((vector_size(128), aligned(128)));
volatile vector data[1 << 14];

struct job { int first, stride, lines, growth; };

__attribute__((noinline)) void trihex_mark(void) { __asm__ volatile("" ::: "memory"); }

static void read_lines(void *context, uint32_t thread)
{
    struct job job = *(struct job *)context;
    for (int i = 0; i < job.lines + (int)thread * job.growth; i++)
        data[job.first + (int)thread * job.stride + i];
}

int main(int argc, char **argv)
{
    const struct trihex_threads *pool = trihex_board_threads();
    for (char **word = argv + 1; *word; word += 5) {
        int threads = atoi(word[0]);
        struct job job = {atoi(word[1]), atoi(word[2]), atoi(word[3]), atoi(word[4])};
        trihex_mark();
        if (threads == 1)
            read_lines(&job, 0);
        else
            pool->run(pool->context, read_lines, &job, threads);
        trihex_mark();
    }
}""")
trihex("image", "launches.c", "--kind=sim", "--threads=4", "-o", "launches")
LINES = 4096  # in L2
OTHERS = 40  # at most, for stacks and the like


def launch(threads, first, stride, lines, growth=0):
    """Thread t reads `lines + t * growth` lines, from `first + t * stride`."""
    return [str(number) for number in (threads, first, stride, lines, growth)]


def run(*launches, **changes):
    facts = {**ROUND, "l2_bytes": 128 * LINES, "l2_gb_per_s": 10000, **changes}
    return counts_of("--cold", board(**facts), "launches", *sum(launches, []))


def last(*launches, **changes):
    *_, start, end = run(*launches, **changes)["marks"]
    return {key: end[key] - start[key] for key in end}


def expect_misses(misses, *launches):
    found = last(*launches)["l2_misses"]
    assert misses <= found <= misses + OTHERS, (launches, found)


# What one launch read, the next finds on any thread, unless it has been evicted.
QUARTERS, WHOLE = launch(4, 0, 768, 768), launch(1, 0, 0, 3072)
expect_misses(3072, QUARTERS)
expect_misses(0, QUARTERS, WHOLE)
expect_misses(0, WHOLE, QUARTERS)
expect_misses(0, QUARTERS, launch(4, 2304, -768, 768))
expect_misses(3072, WHOLE, launch(4, LINES, 2048, 2048), WHOLE)
expect_misses(16000, *[launch(4, 0, 4000, 4000)] * 2)
expect_misses(4 * 500, launch(4, 0, 0, 500))

# The slowest thread decides, or a limit that they share.
uneven = last(launch(4, 0, 4000, 1000, 1000))
assert 0.38 < uneven["busiest_thread_packets"] / uneven["packets"] < 0.45
assert 0.38 < uneven["estimated_cycles"] / (uneven["packets"] + uneven["hvx_packets"]) < 0.45
assert 4000 <= (uneven["estimated_cold_cycles"] - uneven["estimated_cycles"]) / MISS < 4050
assert last(QUARTERS, l2_gb_per_s=12.8)["estimated_cycles"] // 1000 == 3072 * 10 // 1000
assert last(QUARTERS, ddr_gb_per_s=0.128)["estimated_cold_cycles"] // 100000 == 3072 // 100
assert last(QUARTERS, hvx_contexts=1)["estimated_cycles"] >= 2 * 3072
assert last(QUARTERS)["estimated_cycles"] < 2 * 3072

many = [launch(2 + i % 3, 97 * i, 1000, 3 + 700 * (i % 2), i) for i in range(30)]
first = run(*many)
assert first["threads"] == 4 and all(run(*many) == first for _ in range(5))

# `run` compares its threads with one.
options = scale_case("scale"), "--cold", "--board=sm8550"
one, four = (json.loads(trihex("run", *options, "--json", f"--threads={n}").stdout) for n in (1, 4))
assert four["one_thread"].items() <= one.items() and "one_thread" not in one
warm, cold = (one[key] / four[key] for key in ("estimated_cycles", "estimated_cold_cycles"))
trihex("run", *options, "--threads=4",
       out=f"over one thread: {warm:.2f} with data in L2, {cold:.2f} from an empty L2")  # fmt: skip
trihex("check", *options, out=f"; cold, {one['estimated_cold_cycles']} estimated cycles (")
