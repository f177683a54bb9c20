"""A launch of an exported model, with what it does, what it took and how far off it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from trihex.driver.kernel import Kernel
from trihex.driver.launch import Counts, Operand
from trihex.library.program import Step

# A launch whose floor is this share of its packets has little left to gain.
NEAR_FLOOR = 0.6


@dataclass(frozen=True, kw_only=True)
class Measurement(Counts):
    """`floor` is None if it depends on a dynamic size or a mask, and `error` if no tensor of the
    model is among the launch's outputs."""

    module: str
    ops: tuple[str, ...]
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    floor: int | None
    bound: str
    live_bytes: int
    error: float | None = None
    hot_loop: str = field(repr=False)
    kernel: Kernel = field(repr=False)
    values: tuple[str, ...] = field(repr=False)  # of the captured graph, which it stores


def bound_of(counts: Counts, limits: Mapping[str, int]) -> str:
    if (counts.estimated_cold_cycles or 0) > 2 * counts.estimated_cycles:
        return "DDR"
    if counts.stalls > counts.packets:
        return "stalls"
    if limits and max(limits.values()) >= NEAR_FLOOR * counts.packets:
        return max(limits, key=limits.__getitem__)
    return "scalar work" if 2 * counts.hvx_packets < counts.packets else "vector work"


def measure(step: Step, counts: Counts, hot_loop: str) -> Measurement:
    origin, limits = step.origin, dict(step.origin.limits)
    return Measurement(
        **vars(counts),
        module=origin.module,
        ops=origin.ops,
        inputs=origin.inputs,
        outputs=origin.outputs,
        floor=max(limits.values(), default=None),
        bound=bound_of(counts, limits),
        live_bytes=step.live_bytes,
        hot_loop=hot_loop,
        kernel=step.kernel,
        values=step.values,
    )


def with_errors(launches: Sequence[Measurement], errors: Mapping[str, float]) -> list[Measurement]:
    """`errors` go by the names of the captured graph's values."""
    return [
        replace(x, error=max((errors[name] for name in x.values if name in errors), default=None))
        for x in launches
    ]
