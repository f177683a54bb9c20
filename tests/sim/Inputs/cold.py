"""Runs assembly from an empty L2, on a board whose round numbers can be followed by hand."""

from support import board, counts_of, program

MISS, FILL, LATENCY = 20, 5, 100
ROUND = {"clock_mhz": 1000, "l2_miss_ns": MISS, "l2_fill_ns": FILL, "ddr_latency_ns": LATENCY,
         "ddr_gb_per_s": 1000, "l2_bytes": 64 << 10}  # fmt: skip


def with_buffer(assembly):
    """A program in which r16 points to 1 MiB."""
    data = ".bss\n.p2align 16\nbuffer: .space 1 << 20"
    return program("cold", f"r16 = ##buffer\n{assembly}\njump exit\n{data}")


def cold(assembly, **changes):
    """The counts, and under "waits" the cycles that memory added."""
    counts = counts_of("--cold", board(**{**ROUND, **changes}), with_buffer(assembly))
    return counts | {"waits": counts["estimated_cold_cycles"] - counts["estimated_cycles"]}


def repeat(count, *packets):
    body = "\n".join(f"{{ {packet} }}" for packet in packets)
    return f"r15 = ##{count}\nloop0(1f, r15)\n1: {body}:endloop0\n"


def read(lines, first=0, step=1):
    return f"r1 = add(r16, ##{128 * first})\nr2 = ##{128 * step}\nm0 = r2\n" + repeat(
        lines, "v0 = vmem(r1++m0)"
    )


def write(lines, first=0):
    return f"r1 = add(r16, ##{128 * first})\n" + repeat(lines, "vmem(r1++#1) = v0")


def idle(cycles):
    return repeat(cycles, "nop")
