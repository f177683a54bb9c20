"""The counts and estimates of an export's launches, as lines of text.

`alone` is always the same launches on one thread, or empty if they ran on only one.
"""

from collections.abc import Sequence

from trihex.check.measurements import Measurement
from trihex.driver.launch import Counts


def cold_speedup(counts: Counts, alone: Counts) -> float:
    return (alone.estimated_cold_cycles or 0) / (counts.estimated_cold_cycles or 1)


def cells(counts: Counts, alone: Counts | None) -> dict[str, str]:
    row = {
        "packets": f"{counts.packets:,}",
        "est. stalls": f"{counts.stalls:,}",
        "est. cycles": f"{counts.estimated_cycles:,}",
        "est. cold": f"{counts.estimated_cold_cycles:,}",
        "DDR bytes": f"{counts.ddr_bytes:,}",
    }
    if alone:
        row["busiest thread"] = f"{counts.busiest_thread_packets:,}"
        row["speed-up"] = f"{cold_speedup(counts, alone):.2f}"
    return row


def judged(launch: Measurement) -> dict[str, str]:
    return {
        "floor": "-" if launch.floor is None else f"{launch.floor:,}",
        "error": "-" if launch.error is None else f"{launch.error:.2g}",
    }


def title_of(launch: Measurement) -> str:
    name = f"{launch.name:.64}"
    return f"{name} in {launch.module}" if launch.module else name


def table(launches: Sequence[Measurement], alone: Sequence[Counts]) -> list[str]:
    rows = [
        {"step": str(step), **cells(launch, alone[step] if alone else None), **judged(launch)}
        for step, launch in enumerate(launches)
    ]
    rows.append(
        {"step": "all", **cells(Counts.sum(launches), Counts.sum(alone) if alone else None)}
        | {"floor": "", "error": ""}
    )
    rows.insert(0, {title: title for title in rows[0]})
    widths = {title: max(len(row[title]) for row in rows) for title in rows[0]}
    names = ["kernel", *map(title_of, launches), ""]
    return [
        "  ".join([*(row[title].rjust(width) for title, width in widths.items()), name]).rstrip()
        for row, name in zip(rows, names, strict=True)
    ]


def duration(cycles: int | None, nanoseconds: int | None) -> str:
    return f"{cycles:,} cycles" + (f" ({nanoseconds / 1e6:.3f} ms)" if nanoseconds else "")


def summary(launches: Sequence[Counts], alone: Sequence[Counts]) -> list[str]:
    total = Counts.sum(launches)
    lines = [
        f"estimate: {duration(total.estimated_cold_cycles, total.estimated_cold_ns)} from an "
        f"empty L2; {duration(total.estimated_cycles, total.estimated_ns)} if all data were in L2"
    ]
    if alone:
        one = Counts.sum(alone)
        lines.append(
            f"estimated speed-up over one thread: {cold_speedup(total, one):.2f}; the busiest "
            f"threads take {total.busiest_thread_packets / one.packets:.1%} of its "
            f"{one.packets:,} packets"
        )
    if total.prefetches_dropped:
        lines.append(
            f"{total.prefetches_dropped:,} l2fetch dropped, since more than three were pending"
        )
    return lines
