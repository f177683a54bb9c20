"""What an export came to, and how its results compare with eager PyTorch's."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from trihex.check import estimates
from trihex.check.measurements import Measurement
from trihex.check.tolerance import allowed_errors, default_tolerance
from trihex.driver.launch import Array, Counts


class MismatchWarning(UserWarning):
    """The Hexagon code's result is further from eager PyTorch's than the tolerance."""


@dataclass(frozen=True)
class Output:
    """`error` is the largest difference. `worst` is the index of the element that is furthest off
    for its own `tolerance`. A quantized model's also match if `snr_db` reaches `least_snr_db`."""

    name: str
    value: torch.Tensor
    expected: torch.Tensor
    error: float
    tolerance: float
    worst: tuple[int, ...]
    matches: bool
    snr_db: float | None = None
    least_snr_db: float | None = None

    def __str__(self) -> str:
        start = f"{self.name} differs from eager PyTorch by at most {self.error:.3g}"
        if self.snr_db is not None:
            verdict = "within the tolerance" if self.matches else "MISMATCH"
            ratios = f"{self.snr_db:.1f} dB, where rounding allows {self.least_snr_db:.1f}"
            return f"{start}, with a signal-to-noise ratio of {ratios}: {verdict}"
        if self.matches:
            return f"{start}: within the tolerance"
        return (
            f"{start}: MISMATCH at {list(self.worst)}, where {self.value[self.worst].item():.9g} "
            f"is beyond {self.tolerance:.3g} of {self.expected[self.worst].item():.9g}"
        )


def errors_of(value: torch.Tensor, expected: torch.Tensor) -> Array:
    """NaN matches NaN and an infinity itself; against anything else they are infinitely far."""
    errors = (value.double() - expected.double()).abs().nan_to_num(torch.inf, torch.inf)
    if value.is_floating_point():
        value, expected = value.double(), expected.double()
        errors = errors.masked_fill((value == expected) | (value.isnan() & expected.isnan()), 0)
    else:
        # Large integers can differ and still be the same double.
        errors = errors.maximum(value.long() != expected.long())
    return errors.flatten().numpy()


def judge(
    name: str,
    value: torch.Tensor,
    expected: torch.Tensor,
    share: float | None = None,
    from_nudged: torch.Tensor | None = None,
) -> Output:
    if not expected.numel():
        return Output(name, value, expected, 0.0, 0.0, (), True)
    share = default_tolerance(expected.dtype) if share is None else share
    errors, allowed = errors_of(value, expected), allowed_errors(expected, share, from_nudged)
    with np.errstate(all="ignore"):
        worst = int(np.where(errors > 0, errors / allowed, 0).argmax())
    index = tuple(map(int, np.unravel_index(worst, expected.shape)))
    matches = bool((errors <= allowed).all())
    return Output(name, value, expected, float(errors.max()), float(allowed[worst]), index, matches)


@dataclass(frozen=True)
class Layer:
    """The ops of a quantized model that lead to one stored tensor from those stored before it.

    `name` is the path of its module, `node` the tensor's name in the captured graph, `wrong` how
    many elements are further off than rounding explains, and `error` the largest difference.
    """

    name: str
    node: str
    elements: int
    wrong: int
    error: float

    @property
    def matches(self) -> bool:
        return not self.wrong

    def __str__(self) -> str:
        start = f"the layer {self.name} ({self.node})" if self.name else f"the layer {self.node}"
        if self.matches:
            return f"{start} matches eager PyTorch on the same inputs"
        return (
            f"{start} differs from eager PyTorch on the same inputs by up to {self.error:.3g}: "
            f"MISMATCH in {self.wrong:,} of {self.elements:,} elements"
        )


@dataclass(frozen=True)
class CheckedCall:
    """One of the calls that ran in a row. `changed` has the inputs and state that it changed."""

    entry: str
    sizes: list[int]
    outputs: list[Output]
    changed: list[Output]
    launches: list[Measurement]
    one_thread: list[Measurement]
    layers: list[Layer]

    @property
    def faults(self) -> list[Layer | Output]:
        parts: list[Layer | Output] = [*self.layers, *self.outputs, *self.changed]
        return [part for part in parts if not part.matches]

    @property
    def matches(self) -> bool:
        return not self.faults

    @property
    def total(self) -> Counts:
        return Counts.sum(self.launches)

    def __str__(self) -> str:
        name = f"{self.entry or 'run'}({', '.join(map(str, self.sizes))})"
        error = max((result.error for result in self.outputs + self.changed), default=0)
        verdict = self.faults[0] if self.faults else f"within the tolerance, by {error:.3g} at most"
        return f"{name}, {self.total.packets:,} packets: {verdict}"


@dataclass(frozen=True)
class Report:
    """`outputs`, `launches` and `layers` are those of the first of `calls`. All are empty if the
    export was told not to run the library.

    With several threads, `one_thread` has the same launches as they ran on one.
    """

    files: list[Path]
    outputs: list[Output]
    launches: list[Measurement]
    arena_bytes: int
    peak_live_bytes: int
    weights_bytes: int
    stack_bytes: int
    one_thread: list[Measurement] = field(default_factory=list)
    layers: list[Layer] = field(default_factory=list)  # of a quantized model
    in_float: dict[str, list[str]] = field(default_factory=dict)  # its float ops, by module
    state_bytes: int = 0
    calls: list[CheckedCall] = field(default_factory=list)

    @property
    def first_wrong_layer(self) -> Layer | None:
        return next((layer for layer in self.layers if not layer.matches), None)

    @property
    def matches(self) -> bool:
        return bool(self.calls) and all(call.matches for call in self.calls)

    @property
    def packets(self) -> int:
        return sum(launch.packets for launch in self.launches)

    @property
    def total(self) -> Counts:
        return Counts.sum(self.launches)

    @property
    def estimated_cycles(self) -> int:
        return self.total.estimated_cycles

    @property
    def estimated_speedup(self) -> float | None:
        """Over one thread, from an empty L2. None unless it ran on several."""
        if not self.one_thread:
            return None
        return estimates.cold_speedup(self.total, Counts.sum(self.one_thread))

    def __str__(self) -> str:
        lines = []
        if self.launches:
            lines += estimates.table(self.launches, self.one_thread)
            lines += estimates.summary(self.launches, self.one_thread)
        lines.append(
            f"bytes: {self.weights_bytes:,} of weights, {self.arena_bytes:,} of arena "
            f"({self.peak_live_bytes:,} live at the peak), {self.stack_bytes:,} of stack"
            + (f", {self.state_bytes:,} of state" if self.state_bytes else "")
        )
        for path, ops in self.in_float.items():
            lines.append(f"left in float{path and ' in '}{path}: {', '.join(ops)}")
        if self.layers:
            fine = f"each of {len(self.layers)} layers matches eager PyTorch on the same inputs"
            lines.append(str(self.first_wrong_layer or fine))
        lines += map(str, self.outputs)
        if len(self.calls) > 1 or any(call.changed for call in self.calls):
            lines += [f"call {index}: {call}" for index, call in enumerate(self.calls)]
        lines.append(f"wrote {', '.join(map(str, self.files))}")
        return "\n".join(lines)
