"""Chooses how a convolution runs, and lays its weights out for that.

- A product has its output channels on the lanes, and is a dot of each window with the weights.
- Where that would leave most lanes empty, the lanes go on the groups and on adjacent positions, and
  each tap is an elementwise product. Depthwise, grouped and narrow convolutions run so.
- In integers, narrow groups or adjacent positions may fill a product's lanes together instead.
- A transposed convolution multiplies each input by all taps, and adds up the results that overlap.

The work on the weights is kept apart from the rest, so that an export does it once.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from trihex.codegen import windows
from trihex.codegen.blocks import LANES, TRITON_ELEMENTS
from trihex.codegen.products import SUM_TYPES
from trihex.driver.kernel import LINE_BYTES

aten = torch.ops.aten

# A dot of bytes reads runs of a multiple of this many, which start on such a multiple.
STEP = 8
# The most weights to one output that a block of Triton can hold for a dot of bytes.
DEEPEST = TRITON_ELEMENTS // LANES


@dataclass(frozen=True)
class Convolution:
    """`shape` is the input's, with channels last. Integers are padded with `fill`."""

    shape: Sequence[Any]
    dtype: torch.dtype
    stride: Sequence[int]
    padding: Sequence[int]
    dilation: Sequence[int]
    transposed: bool
    output_padding: Sequence[int]
    groups: int
    fill: int = 0

    @staticmethod
    def of(x: Tensor, *parameters: Any) -> "Convolution":
        """From the arguments of aten.convolution that follow the bias."""
        stride, padding, dilation, transposed, extra, groups = parameters
        stride, padding, dilation, extra = (
            [int(n) for n in values] * (1 if len(values) > 1 else x.dim() - 2)
            for values in (stride, padding, dilation, extra)
        )
        shape = x.movedim(1, -1).shape
        return Convolution(
            shape, x.dtype, stride, padding, dilation, transposed, extra, int(groups)
        )

    def on(self, x: Tensor) -> "Convolution":
        """A plan runs in a later trace than it was made in, whose dynamic sizes are other symbols."""
        return replace(self, shape=x.shape)

    def reaches(self, taps: Sequence[int]) -> list[int]:
        return [d * (n - 1) + 1 for n, d in zip(taps, self.dilation, strict=True)]

    def window(self, taps: Sequence[int]) -> list[int]:
        axes = zip(taps, self.stride, self.dilation, self.reaches(taps), strict=True)
        return [number for axis in axes for number in axis]

    def positions(self, taps: Sequence[int]) -> list[Any]:
        window = self.window(taps)
        return windows.positions(self.shape[1:-1], window, self.padding, windows.floor_divide)


@dataclass(frozen=True)
class Plan:
    """`run(x, weight)` gives the sums, in f32 or wider, or in i32. Both have their channels last."""

    weight: Tensor
    run: Callable[[Tensor, Tensor], Tensor]


def round_up(size: Any, unit: int) -> Any:
    return (size + unit - 1) // unit * unit


def padded(x: Tensor, margins: Sequence[tuple[Any, Any]], fill: int = 0) -> Tensor:
    """`margins` has what goes before and after each of the last axes."""
    flat = [margin for pair in reversed(margins) for margin in pair]
    is_needed = not all(isinstance(margin, int) and margin == 0 for margin in flat)
    return F.pad(x, flat, value=fill) if is_needed else x


def with_border(x: Tensor, margins: Sequence[tuple[Any, Any]], fill: int) -> Tensor:
    """Pads the axes before the channels. A row that is one run of memory is copied as that."""
    if not x.is_contiguous():
        return padded(x, [*margins, (0, 0)], fill)
    channels = x.shape[-1]
    before, after = (margin * channels for margin in margins[-1])
    rows = padded(x.flatten(-2), [*margins[:-1], (before, after)], fill)
    return torch.unflatten(rows, -1, (-1, channels))


def by_group(weight: Tensor, groups: int) -> Tensor:
    """As [groups, taps..., inputs, outputs]."""
    return torch.unflatten(weight, 0, (groups, -1)).movedim((2, 1), (-2, -1))


def in_blocks(weight: Tensor, width: int) -> Tensor:
    """From what `by_group` gives to [groups * blocks, depth, width]."""
    weight = padded(weight.flatten(1, -2), [(0, -weight.shape[-1] % width)])
    return torch.unflatten(weight, 2, (-1, width)).movedim(2, 1).flatten(0, 1)


def joins_taps(conv: Convolution, taps: Sequence[int]) -> bool:
    """Whether the taps of the last axis read one run of adjacent elements."""
    return taps[-1] > 1 and conv.groups == conv.dilation[-1] == 1


def float_product(weight: Tensor, conv: Convolution) -> Plan:
    outputs, inputs, *taps = map(int, weight.shape)
    columns, window, padding = outputs // conv.groups, conv.window(taps), list(conv.padding)
    margin = 0
    if inputs < LANES and joins_taps(conv, taps):
        # Padding the row beforehand spares the loads a mask that differs from one to the next.
        window[-4], margin, padding[-1] = 1, padding[-1], 0

    def run(x: Tensor, packed: Tensor) -> Tensor:
        x = with_border(x, [(margin, margin)], 0) if margin else windows.settled(x)
        sums: Tensor = windows.product(x, packed, window, padding, outputs, columns)
        return sums

    width = min(4 * LANES, max(LANES, 1 << (columns - 1).bit_length()))
    return Plan(in_blocks(by_group(weight, conv.groups), width), run)


def shifted(planes: Tensor, conv: Convolution, taps: Sequence[int]) -> Tensor:
    """Pads the last axes, and gives a view with an axis of taps for each, before all others."""
    planes = padded(planes, [(pad, pad) for pad in conv.padding])
    taken: Tensor = windows.dense(planes)
    for axis in range(-1, -1 - len(taps), -1):
        spans = taken.unfold(axis, conv.reaches(taps)[axis], conv.stride[axis])
        taken = spans[..., :: conv.dilation[axis]].movedim(-1, 0)
    return taken


def few_inputs(weight: Tensor, conv: Convolution) -> Plan:
    """Windows that are too short for a dot to read in place are copied, with a row for each tap."""
    taps = list(map(int, weight.shape[2:]))

    def run(x: Tensor, packed: Tensor) -> Tensor:
        rows = windows.dense(shifted(x.movedim(-1, 0), conv, taps)).flatten(0, len(taps))
        sums: Tensor = windows.matrix_product(rows.flatten(1).T, packed)
        return torch.unflatten(sums, 0, rows.shape[1:])

    return Plan(by_group(weight, 1).flatten(0, -2), run)


def few_outputs(weight: Tensor, conv: Convolution) -> Plan:
    """One product multiplies each position by all taps, and the results are shifted and added."""
    taps = list(map(int, weight.shape[2:]))

    def run(x: Tensor, packed: Tensor) -> Tensor:
        parts = windows.matrix_product(packed, x.flatten(0, -2).T)
        parts = shifted(parts.view(*taps, -1, *x.shape[:-1]), conv, taps)
        terms = [parts[tap + tap] for tap in itertools.product(*map(range, taps))]
        return sum(terms[1:], terms[0]).movedim(0, -1)

    return Plan(weight.movedim((0, 1), (-2, -1)).flatten(0, -2), run)


def as_words(x: Tensor, margins: Sequence[tuple[Any, Any]], fill: int) -> Tensor:
    """Pads to four channels by shifting each into its byte of a word, which needs no transpose."""
    channels = [plane.int() & 255 for plane in x.unbind(-1)]
    words = channels[0]
    for index, channel in enumerate(channels[1:], 1):
        words = words | channel << 8 * index
    filler = int.from_bytes(bytes([fill & 255] * 4), "little", signed=True)
    return padded(words, margins, filler).contiguous().unsqueeze(-1).view(x.dtype)


def groups_to_merge(weight: Tensor, conv: Convolution) -> int:
    """How many fill a product's lanes. The last product may lack some, if its input is copied anyway
    and its runs stay aligned."""
    outputs, inputs, *taps = map(int, weight.shape)
    depth = round_up(inputs, STEP) * math.prod(taps)
    most = max(1, min(conv.groups, LANES * conv.groups // outputs, DEEPEST // 2 // depth))
    if inputs % STEP == 0 and any(conv.padding):
        return most
    return max(n for n in range(1, most + 1) if conv.groups % n == 0)


def merged_groups(weight: Tensor, conv: Convolution) -> tuple[Tensor, Convolution]:
    """Narrow groups become one, with weights of zero between them. That is for integers alone: zero
    times infinity is not zero."""
    count, grouped = groups_to_merge(weight, conv), weight.unflatten(0, (conv.groups, -1))
    grouped = padded(grouped, [(0, -conv.groups % count), *[(0, 0)] * weight.dim()])
    grouped = grouped.unflatten(0, (-1, count))
    merged = weight.new_zeros(*grouped.shape[:3], count, *weight.shape[1:])
    for index in range(count):
        merged[:, index, :, index] = grouped[:, index]
    return merged.flatten(3, 4).flatten(0, 2), replace(conv, groups=len(merged))


def byte_product(weight: Tensor, conv: Convolution) -> Plan:
    outputs = len(weight)
    if conv.groups > 1:
        weight, conv = merged_groups(weight, conv)
    inputs, *taps = map(int, weight.shape[1:])
    columns = len(weight) // conv.groups
    joins = joins_taps(conv, taps)
    # Channels and taps are added, with weights of zero, until runs are aligned and whole.
    channels = round_up(inputs, STEP // 2 if joins and conv.stride[-1] % 2 == 0 else STEP)
    spare_taps = taps[-1] % 2 if channels % STEP else 0
    window = conv.window([*taps[:-1], taps[-1] + spare_taps])
    if joins:
        window[-4] = 1
    # The groups that the last product lacks are read from the next position, so a row needs one more.
    overrun = int(len(weight) > outputs)
    window[-1] += overrun
    is_pointwise = set(taps) == set(conv.stride) == {1} and not overrun

    def run(x: Tensor, packed: Tensor) -> Tensor:
        margins = [(pad, pad) for pad in conv.padding]
        if channels % STEP:
            width = (conv.on(x).positions(taps)[-1] - 1) * conv.stride[-1] + window[-1]
            margins[-1] = (conv.padding[-1], width - x.shape[-2] - conv.padding[-1])
        else:
            margins[-1] = (conv.padding[-1], conv.padding[-1] + overrun)
        if channels == 4:
            x = as_words(x, margins, conv.fill)
        elif channels == inputs:
            x = with_border(windows.settled(x), margins, conv.fill)
        else:
            x = windows.settled(x).unflatten(-1, (conv.groups, -1))
            x = padded(x, [*margins, (0, 0), (0, channels - inputs)], conv.fill).flatten(-2)
        rows, walk = (x.flatten(0, -2).unsqueeze(0), [1] * 4) if is_pointwise else (x, window)
        sums: Tensor = windows.product(rows, packed, walk, [], outputs, columns)
        return sums.view(*x.shape[:-1], -1) if is_pointwise else sums

    grown = padded(by_group(weight, conv.groups), [(0, spare_taps), (0, channels - inputs), (0, 0)])
    panels = torch.unflatten(in_blocks(grown, LANES), 1, (-1, 4)).movedim(2, -1)
    return Plan((panels.short() + 128).to(torch.uint8), run)


def positions_to_share(weight: Tensor, conv: Convolution) -> int:
    """How many adjacent positions fill most of a product's lanes. 1 if there are no such."""
    outputs, inputs, *taps = map(int, weight.shape)
    width = conv.positions(taps)[-1]
    if conv.groups > 1 or conv.dilation[-1] > 1 or not isinstance(width, int):
        return 1
    for count in range(LANES // outputs, LANES // 2 // outputs, -1):
        row = taps[-1] + (count - 1) * conv.stride[-1] + 1
        if width % count == 0 and round_up(inputs, STEP) * math.prod(taps[:-1]) * row <= DEEPEST:
            return count
    return 1


def shared_lanes(weight: Tensor, conv: Convolution, count: int) -> Plan:
    """Adjacent positions become the channels of one, whose window covers all of theirs."""
    step = conv.stride[-1]
    copies = [padded(weight, [(i * step, (count - 1 - i) * step)]) for i in range(count)]
    inner = byte_product(torch.cat(copies), replace(conv, stride=[*conv.stride[:-1], count * step]))

    def run(x: Tensor, packed: Tensor) -> Tensor:
        return torch.unflatten(inner.run(x, packed), -1, (count, -1)).flatten(-3, -2)

    return Plan(inner.weight, run)


def best_fold(conv: Convolution, taps: Sequence[int]) -> tuple[int, float]:
    """How many adjacent positions share the lanes, and how many vectors a position then takes."""
    *outer, width = conv.positions(taps)
    rows = conv.shape[0] * math.prod(outer)
    lanes = LANES if conv.dtype.is_floating_point else LINE_BYTES
    may_fold = (
        isinstance(width, int)
        and isinstance(rows, int)
        and (conv.stride[-1] == 1 or splits_phases(conv, taps))
    )

    def vectors(fold: int) -> float:
        """Each vector of a fold loads its own weights, which costs as much as two more rows."""
        copies = 2 * fold * conv.groups / lanes / (rows * width) if may_fold else 0
        # A load of less than a vector takes more instructions.
        return float(-(-fold * conv.groups // lanes) / fold + copies) * (
            1 + (fold * conv.groups < lanes)
        )

    most = min(width, max(1, 16 * lanes // conv.groups)) if may_fold else 1
    folds = [n for n in range(1, most + 1) if n == 1 or width % n == 0]
    return min(((fold, vectors(fold)) for fold in folds), key=lambda pair: pair[1])


def splits_phases(conv: Convolution, taps: Sequence[int]) -> bool:
    """Whether to sort a row's positions by their remainder, so that a stride leaves no gaps."""
    lanes = LANES if conv.dtype.is_floating_point else LINE_BYTES
    is_fixed = all(isinstance(size, int) for size in conv.shape)
    return conv.stride[-1] > 1 and is_fixed and 5 * conv.groups < 4 * round_up(conv.groups, lanes)


def as_rows(planes: Tensor, conv: Convolution, phases: int) -> tuple[Tensor, int]:
    """Pads, and merges the channels with the last axis. Gives where the padded positions start too,
    since a long row is copied fastest if it starts on a line."""
    *margins, (pad, _) = ((pad, pad) for pad in conv.padding)
    width, line = conv.shape[-2], LINE_BYTES // conv.dtype.itemsize
    if phases > 1:
        last = (pad, pad + -(width + 2 * pad) % phases)
        planes = padded(planes, [*margins, last, (0, 0)], conv.fill)
        return planes.unflatten(-2, (-1, phases)).transpose(-3, -2).flatten(-3), 0
    before, length = pad * conv.groups, width * conv.groups
    if not (planes.is_contiguous() and pad and isinstance(width, int) and length >= 8 * line):
        return with_border(planes, [*margins, (pad, pad)], conv.fill).flatten(-2), 0
    last = (round_up(before, line), round_up(length + before, line) - length)
    return padded(planes.flatten(-2), [*margins, last], conv.fill), last[0] - before


def depthwise(weight: Tensor, conv: Convolution) -> Plan:
    """Each input and each output channel of a group becomes a plane."""
    taps = list(map(int, weight.shape[2:]))
    fold, _ = best_fold(conv, taps)
    phases = conv.stride[-1] if splits_phases(conv, taps) else 1

    def run(x: Tensor, packed: Tensor) -> Tensor:
        planes = windows.settled(x).unflatten(-1, (conv.groups, -1)).movedim(-1, 0)
        rows, start = as_rows(planes, conv.on(x), phases)
        row = conv.on(x).positions(taps)[-1], conv.groups, fold, start, phases
        sums: Tensor = windows.depthwise(rows, packed, conv.window(taps), *row)
        return sums.movedim(0, -1).flatten(-2)

    packed = weight.unflatten(0, (conv.groups, -1)).flatten(2).movedim(0, -1)
    return Plan(packed.repeat(1, 1, fold) if conv.groups > 1 else packed, run)


def suits_depthwise(weight: Tensor, conv: Convolution) -> bool:
    """By the packets that a position takes either way."""
    outputs, inputs, *taps = map(int, weight.shape)
    columns, is_float = outputs // conv.groups, conv.dtype.is_floating_point
    depth = inputs * math.prod(taps)
    dots = conv.groups if is_float else -(-conv.groups // groups_to_merge(weight, conv))
    on_dots = conv.groups * -(-columns // LANES) * depth * (1 if is_float else 1 / 8) + 8 * dots
    transposes = conv.groups * (inputs * math.prod(conv.stride) + columns) / 4
    on_lanes = best_fold(conv, taps)[1] * columns * (depth * (1.5 if is_float else 2) + 4)
    return (inputs == columns == 1 and conv.groups > 1) or on_lanes + transposes < on_dots


def overlap_add(parts: Tensor, axis: int, stride: int, dilation: int) -> Tensor:
    """Merges an axis of positions with that of taps after it: (i, t) adds to i * stride + t *
    dilation."""
    parts = parts.movedim((axis, axis + 1), (-2, -1))
    if dilation > 1:
        parts = padded(parts.unsqueeze(-1), [(0, dilation - 1)]).flatten(-2)
    phases = padded(parts, [(0, -parts.shape[-1] % stride)]).unflatten(-1, (-1, stride)).unbind(-2)
    moved = [padded(part, [(i, len(phases) - 1 - i), (0, 0)]) for i, part in enumerate(phases)]
    return sum(moved[1:], moved[0]).flatten(-2).movedim(-1, axis)


def transposed(weight: Tensor, conv: Convolution) -> Plan:
    taps, ones = list(map(int, weight.shape[2:])), [1] * len(conv.stride)
    reaches, groups = conv.reaches(taps), conv.groups
    forward = replace(conv, stride=ones, transposed=False)
    grouped = weight.unflatten(0, (groups, -1))
    margins = [reach - 1 - pad for reach, pad in zip(reaches, conv.padding, strict=True)]
    if set(conv.stride) == {1} and min(margins) >= 0 and not any(conv.output_padding):
        flipped = grouped.transpose(1, 2).flatten(0, 1).flip(list(range(2, weight.dim())))
        return plan(flipped, replace(forward, padding=margins))
    every_tap = grouped.movedim((2, 1), (-2, -1)).flatten(0, -2)
    inner = plan(
        every_tap.reshape(*every_tap.shape, *ones),
        replace(forward, padding=[0] * len(ones), dilation=ones),
    )

    def run(x: Tensor, packed: Tensor) -> Tensor:
        sums = torch.unflatten(inner.run(x, packed), -1, (groups, *taps, -1))
        for axis, extent in enumerate(x.shape[1:-1], 1):
            stride, pad = conv.stride[axis - 1], conv.padding[axis - 1]
            sums = sums.movedim(len(taps) + 2, axis + 1)
            sums = overlap_add(sums, axis, stride, conv.dilation[axis - 1])
            end = (extent - 1) * stride + reaches[axis - 1] - pad + conv.output_padding[axis - 1]
            after = [(0, 0)] * (sums.dim() - axis - 1)
            sums = padded(sums, [(-pad, end - sums.shape[axis]), *after])
        return sums.flatten(-2)

    return Plan(inner.weight, run)


def plan(weight: Tensor, conv: Convolution) -> Plan:
    outputs, inputs, *taps = map(int, weight.shape)
    count, is_float = math.prod(taps), conv.dtype.is_floating_point
    has_window = is_float and conv.groups == 1 and count > 1
    if conv.transposed:
        return transposed(weight, conv)
    if has_window and set(conv.stride) == {1} and 2 * outputs <= min(inputs, 16) and count < LANES:
        return few_outputs(weight, conv)
    if not is_float and (positions := positions_to_share(weight, conv)) > 1:
        return shared_lanes(weight, conv, positions)
    if suits_depthwise(weight, conv):
        return depthwise(weight, conv)
    if has_window and 2 * inputs * taps[-1] < LANES and inputs * count <= 2 * LANES:
        return few_inputs(weight, conv)
    return (float_product if is_float else byte_product)(weight, conv)


def finished(sums: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
    """Eager mode adds a bias to an f16 or bf16 sum before it rounds that."""
    return (sums if bias is None else sums + bias).to(dtype).movedim(-1, 1)


def is_planned(x: Tensor, weight: Tensor) -> bool:
    return x.dtype.is_floating_point and x.dtype in SUM_TYPES and x.dim() == weight.dim()


def convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *parameters: Any) -> Any:
    """For weights that are not constants, which are laid out at each call."""
    if not is_planned(x, weight):
        return NotImplemented
    chosen = plan(weight, Convolution.of(x, *parameters))
    return finished(chosen.run(x.movedim(1, -1), chosen.weight), bias, x.dtype)


DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {aten.convolution.default: convolution}
