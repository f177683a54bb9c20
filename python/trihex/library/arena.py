"""Places buffers in one arena, so that two share bytes only if their lifetimes do not meet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trihex.driver.kernel import LINE_BYTES


def whole_lines(size: int) -> int:
    return -(-size // LINE_BYTES) * LINE_BYTES


@dataclass(frozen=True)
class Lifetime:
    """`size` bytes that are in use from step `first` to step `last`, both included."""

    size: int
    first: int
    last: int

    def meets(self, other: "Lifetime") -> bool:
        return self.first <= other.last and other.first <= self.last


@dataclass(frozen=True)
class Plan:
    offsets: list[int]
    size: int


def live_bytes(buffers: Sequence[Lifetime], step: int) -> int:
    return sum(buffer.size for buffer in buffers if buffer.first <= step <= buffer.last)


def peak_live_bytes(buffers: Sequence[Lifetime]) -> int:
    """No arena can be smaller."""
    return max((live_bytes(buffers, buffer.first) for buffer in buffers), default=0)


def place_in_order(buffers: Sequence[Lifetime], order: Sequence[int]) -> Plan:
    """Each goes into the lowest gap that those before it leave."""
    offsets: dict[int, int] = {}
    for index in order:
        buffer, offset = buffers[index], 0
        for start, other in sorted(
            (at, i) for i, at in offsets.items() if buffers[i].meets(buffer)
        ):
            if start - offset >= buffer.size:
                break
            offset = max(offset, start + whole_lines(buffers[other].size))
        offsets[index] = offset
    size = max((at + whole_lines(buffers[i].size) for i, at in offsets.items()), default=0)
    return Plan([offsets[index] for index in range(len(buffers))], size)


def plan(buffers: Sequence[Lifetime]) -> Plan:
    """The best placement is NP-hard to find; the best of a few greedy orders is seldom far off."""
    steps = range(max((buffer.last + 1 for buffer in buffers), default=0))
    crowding = [live_bytes(buffers, step) for step in steps]
    priorities: list[Callable[[Lifetime], tuple[int, int]]] = [
        lambda b: (-b.size, b.first),
        lambda b: (-max(crowding[b.first : b.last + 1]), -b.size),
        lambda b: (b.first - b.last, -b.size),
        lambda b: (b.first, -b.size),
    ]
    orders = [
        [index for _, index in sorted((priority(b), i) for i, b in enumerate(buffers))]
        for priority in priorities
    ]
    return min((place_in_order(buffers, order) for order in orders), key=lambda plan: plan.size)
