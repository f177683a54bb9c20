"""What an export came to, and how its results compare with eager PyTorch's."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from trihex.launch import Counts


class MismatchWarning(UserWarning):
    """The Hexagon code's result is further from eager PyTorch's than the tolerance."""


@dataclass(frozen=True)
class Output:
    """`error` is the largest difference, and `tolerance` how large it may be."""

    name: str
    value: torch.Tensor
    expected: torch.Tensor
    error: float
    tolerance: float

    @property
    def matches(self) -> bool:
        return self.error <= self.tolerance

    def __str__(self) -> str:
        verdict = "within" if self.matches else "MISMATCH, beyond"
        return (
            f"{self.name} differs from eager PyTorch by at most {self.error:.3g}: "
            f"{verdict} the tolerance of {self.tolerance:.3g}"
        )


def largest_finite(tensor: torch.Tensor) -> float:
    magnitudes = tensor.double().nan_to_num(0, 0, 0).abs()
    return float(magnitudes.max()) if tensor.numel() else 0.0


def largest_error(value: torch.Tensor, expected: torch.Tensor) -> float:
    """NaN matches NaN and an infinity itself; against anything else they are infinitely far."""
    if not value.is_floating_point():
        wrong = value.long() != expected.long()
        # Large integers can differ and still be the same double.
        return max(largest_finite(value.double() - expected.double()), float(wrong.any()))
    value, expected = value.double(), expected.double()
    wrong = (value != expected) & ~(value.isnan() & expected.isnan())
    errors = (value - expected)[wrong].abs().nan_to_num(torch.inf, torch.inf)
    return float(errors.max()) if errors.numel() else 0.0


def default_tolerance(dtype: torch.dtype) -> float:
    return max(1e-4, 4 * torch.finfo(dtype).eps) if dtype.is_floating_point else 0.0


def compare(
    values: Sequence[torch.Tensor], expected: Mapping[str, torch.Tensor], tolerance: float | None
) -> list[Output]:
    """`tolerance` is a fraction of each output's largest magnitude."""
    outputs = []
    for value, (name, wanted) in zip(values, expected.items(), strict=True):
        fraction = default_tolerance(wanted.dtype) if tolerance is None else tolerance
        allowed = fraction * largest_finite(wanted)
        outputs.append(Output(name, value, wanted, largest_error(value, wanted), allowed))
        if not outputs[-1].matches:
            warnings.warn(str(outputs[-1]), MismatchWarning, stacklevel=3)
    return outputs


@dataclass(frozen=True)
class Report:
    """`outputs` and `launches` are empty if the export was told not to run the library."""

    files: list[Path]
    outputs: list[Output]
    launches: list[Counts]
    arena_bytes: int
    peak_live_bytes: int
    weights_bytes: int
    stack_bytes: int

    @property
    def matches(self) -> bool:
        return bool(self.outputs) and all(output.matches for output in self.outputs)

    @property
    def packets(self) -> int:
        return sum(launch.packets for launch in self.launches)

    def __str__(self) -> str:
        lines = []
        if self.launches:
            stalls = sum(launch.stalls for launch in self.launches)
            lines.append(f"step {'packets':>15} {'est. stalls':>13}  kernel")
            for step, launch in enumerate(self.launches):
                lines.append(
                    f"{step:4} {launch.packets:15,} {launch.stalls:13,}  {launch.name:.64}"
                )
            lines.append(f" all {self.packets:15,} {stalls:13,}")
        lines.append(
            f"bytes: {self.weights_bytes:,} of weights, {self.arena_bytes:,} of arena "
            f"({self.peak_live_bytes:,} live at the peak), {self.stack_bytes:,} of stack"
        )
        lines += map(str, self.outputs)
        lines.append(f"wrote {', '.join(map(str, self.files))}")
        return "\n".join(lines)
