"""Runs a kernel with numpy, a program at a time. It shares no code with the compiler."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import elementwise
import floats
import numpy as np
from elementwise import known_unless, wrap
from floats import FORMATS, Array, Promise, Tile, exact, is_unknown
from promise import promises
from ttir import Block, Op, Value, bits_of, is_float

BUFFER_SHIFT = 40  # a pointer is its buffer's number, shifted so far, plus an element's index
SHARED = -1
ATOMICS = ["andi", "ori", "xori", "addi", "addf", "maxsi", "minsi", "maxui", "minui", "exchange"]


class Undefined(Exception):
    """The launch has no answer that a compiler could be held to."""


class Memory:
    def __init__(self, data: Array) -> None:
        self.tile = exact(data.copy())
        self.end = 0
        self.is_written = False
        # The program that touched each element, and the one that wrote it; 0 if none did.
        self.user = np.zeros(len(data), np.int32)
        self.writer = np.zeros(len(data), np.int32)

    def touch(self, indices: Array, program: int, writes: bool) -> None:
        if indices.min() < 0 or indices.max() >= len(self.user):
            raise Undefined("out of bounds")
        others = (self.user if writes else self.writer)[indices]
        if ((others != 0) & (others != program)).any():
            raise Undefined("programs race")
        users = self.user[indices]
        self.user[indices] = np.where((users == 0) | (users == program), program, SHARED)
        self.end = max(self.end, int(indices.max()) + 1)
        if writes:
            self.writer[indices] = program
            self.is_written = True


@dataclass
class Window:
    base: int
    sizes: list[int]
    strides: list[int]
    offsets: list[int]
    padding: int


def number(tile: Tile) -> int:
    if tile.error.any():
        raise Undefined("control depends on an uncertain value")
    return int(tile.value)


def with_fixed_point_error(total: Tile, a: Tile, b: Tile, mode: str) -> Tile:
    """A quantized dot keeps 23 bits below a row's largest element, and takes a zero point off
    after it has multiplied. Only a row of sixteenths keeps the promise on sums of integers."""
    rows, weights = (np.where(np.isfinite(x.value), np.abs(x.value), 0.0) for x in (a, b))
    error = 2.0**-20 * rows.max(-1, keepdims=True) * rows.shape[-1] * weights.max()
    is_exact = (rows * 16 % 1 == 0).all(-1, keepdims=True) & (total.error == 0) & (mode != "fast")
    error = np.where(is_exact | ~np.isfinite(total.value), 0.0, error)
    return Tile(total.value, total.error + error, total.mass, total.terms)


class Machine:
    """The method for op `tt.NAME` or `scf.NAME` is `do_NAME`; all others are elementwise."""

    def __init__(self, memories: list[Memory], grid: tuple[int, ...], mode: str) -> None:
        self.memories, self.grid, self.mode = memories, grid, mode
        self.values: dict[Value, Any] = {}
        self.position: tuple[int, ...] = ()
        self.program = 0
        self.promises: dict[Op, Promise] = {}
        self.cheap: dict[Value, Tile] = {}

    def launch(self, body: Block, arguments: list[Tile]) -> None:
        self.promises = promises(body)
        with np.errstate(all="ignore"):
            for position in itertools.product(*map(range, self.grid[::-1])):
                self.position, self.program = position[::-1], self.program + 1
                self.run(body, arguments)

    def run(self, block: Block, arguments: list[Any]) -> list[Any]:
        self.values.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            tiles = [self.values[x] for x in op.operands]
            if op.name.endswith((".yield", ".return", ".condition")):
                return tiles
            method = getattr(self, "do_" + op.name.split(".")[1], None)
            result = method(op, *tiles) if method else self.evaluate(op, tiles)
            results = result if isinstance(result, list) else [result]
            self.values.update(zip(op.results, results, strict=False))
        return []

    def evaluate(self, op: Op, tiles: list[Tile]) -> Tile:
        """`x - mean` must be exact as a term of a variance, yet the same value may be in qfloat
        for an approximate reader. So it is bounded both ways."""
        promise = self.promise(op)
        cheap = [self.cheap.get(x, tile) for x, tile in zip(op.operands, tiles, strict=True)]
        if promise == Promise.REPRESENTABLE:
            self.cheap[op.results[0]] = elementwise.evaluate(op, cheap, self.mode, Promise.ZEROS)
        is_cheap = promise in (Promise.ZEROS, Promise.EXPONENT)
        return elementwise.evaluate(op, cheap if is_cheap else tiles, self.mode, promise)

    def promise(self, op: Op) -> Promise:
        if op.kind not in floats.BASIC:
            return Promise.NOWHERE
        if self.mode == "fast":  # a sum of zeros is zero, also if its terms are products
            is_term = self.promises[op] == Promise.WHOLE
            return Promise.ZEROS if is_term else Promise.NOWHERE
        return Promise.IEEE if self.mode == "strict" else self.promises[op]

    def do_constant(self, op: Op) -> Tile:
        type, value = op.results[0].type, op.attributes["value"]
        if is_float(type.element):
            return exact(np.full(type.shape, FORMATS[type.element].round(float(value))))
        return exact(np.full(type.shape, wrap(value, bits_of(type.element))))

    def do_get_program_id(self, op: Op) -> Tile:
        return exact(np.int64(self.position[op.attributes["axis"]]))

    def do_get_num_programs(self, op: Op) -> Tile:
        return exact(np.int64(self.grid[op.attributes["axis"]]))

    def do_make_range(self, op: Op) -> Tile:
        return exact(np.arange(op.attributes["start"], op.attributes["end"]))

    def do_broadcast(self, op: Op, x: Tile) -> Tile:
        return x.moved(lambda a: np.broadcast_to(a, op.results[0].shape))

    def do_reshape(self, op: Op, x: Tile) -> Tile:
        return x.moved(lambda a: np.reshape(a, op.results[0].shape))

    do_splat = do_broadcast
    do_expand_dims = do_unsplat = do_reshape

    def do_trans(self, op: Op, x: Tile) -> Tile:
        return x.moved(lambda a: np.transpose(a, op.attributes["order"]))

    def do_join(self, op: Op, a: Tile, b: Tile) -> Tile:
        return Tile(np.stack([a.value, b.value], -1), np.stack([a.error, b.error], -1))

    def do_cat(self, op: Op, a: Tile, b: Tile) -> Tile:
        return Tile(np.concatenate([a.value, b.value]), np.concatenate([a.error, b.error]))

    def do_split(self, op: Op, x: Tile) -> list[Tile]:
        return [Tile(x.value[..., i], x.error[..., i]) for i in (0, 1)]

    def do_gather(self, op: Op, x: Tile, indices: Tile) -> Tile:
        axis = op.attributes["axis"]
        if ((indices.value < 0) | (indices.value >= x.value.shape[axis])).any():
            raise Undefined("gather out of range")
        result = x.moved(lambda a: np.take_along_axis(a, indices.value, axis))
        return Tile(result.value, result.error + indices.error)

    def do_histogram(self, op: Op, x: Tile, mask: Tile) -> Tile:
        live = mask.value != 0
        bins = op.results[0].shape[0]
        if mask.error.any() or x.error[live].any() or (x.value[live].astype("u8") >= bins).any():
            raise Undefined("histogram out of range")
        return exact(np.bincount(x.value[live], minlength=bins))

    def do_addptr(self, op: Op, pointer: Tile, offset: Tile) -> Tile:
        is_wild = np.abs(offset.value.astype(float)) > 2.0**32
        return known_unless(pointer.value + offset.value, is_unknown([pointer, offset]) | is_wild)

    def access(self, pointer: Tile, mask: Tile | None, program: int, writes: bool) -> Any:
        """Yields each buffer that is touched, with the lanes and the elements."""
        live = np.ones(np.shape(pointer.value), bool) if mask is None else mask.value != 0
        if (mask is not None and mask.error.any()) or pointer.error[live].any():
            raise Undefined("an uncertain address")
        buffers = (pointer.value + (1 << BUFFER_SHIFT - 1)) >> BUFFER_SHIFT
        for buffer in np.unique(np.asarray(buffers)[live]):
            if not 0 < buffer <= len(self.memories):
                raise Undefined("out of bounds")
            lanes = live & (buffers == buffer)
            indices = np.asarray(pointer.value - (buffer << BUFFER_SHIFT))[lanes]
            self.memories[buffer - 1].touch(indices, program, writes)
            yield self.memories[buffer - 1].tile, lanes, indices

    def do_load(self, op: Op, pointer: Any, mask: Any = None, other: Any = None) -> Tile:
        type = op.results[0].type
        if isinstance(pointer, Window):
            padding = max(pointer.padding, op.attributes.get("padding", 1))
            other = exact(np.full(type.shape, np.nan if padding == 2 else 0))
            pointer, mask = self.locate(op, pointer, type.shape)
        kind = float if is_float(type.element) else np.int64
        result = Tile(np.zeros(type.shape, kind), np.full(type.shape, np.inf))
        if other:
            result = Tile(np.array(other.value, kind), np.array(other.error))
        for memory, lanes, indices in self.access(pointer, mask, self.program, False):
            result.value[lanes], result.error[lanes] = memory.value[indices], memory.error[indices]
        return result

    def do_store(self, op: Op, pointer: Any, x: Tile, mask: Any = None) -> None:
        if isinstance(pointer, Window):
            pointer, mask = self.locate(op, pointer, x.value.shape)
        for memory, lanes, indices in self.access(pointer, mask, self.program, True):
            if len(np.unique(indices)) < len(indices):
                raise Undefined("lanes race")
            memory.value[indices] = np.asarray(x.value)[lanes]
            memory.error[indices] = np.asarray(x.error)[lanes]

    def do_atomic_rmw(self, op: Op, pointer: Tile, x: Tile, mask: Any = None) -> Tile:
        """Programs run in order; the lanes of one do not."""
        name, element = ATOMICS[op.attributes["atomic_rmw_op"] - 1], op.results[0].element
        step = Op("arith." + name, [op.results[0]] * 2, op.results, {"_sum": True}, [])
        old = Tile(np.array(x.value), np.full(np.shape(x.value), np.inf))
        for memory, lanes, indices in self.access(pointer, mask, SHARED - 1, True):
            is_alone = np.bincount(indices)[indices] == 1
            old.value[lanes] = memory.value[indices]
            old.error[lanes] = np.where(is_alone, memory.error[indices], np.inf)
            news = x.moved(lambda a, lanes=lanes: np.asarray(a)[lanes])  # type: ignore[misc]
            if is_float(element):
                self.add_at(memory, indices, news, element)
                continue
            while len(indices):
                at, first = np.unique(indices, return_index=True)
                new = Tile(news.value[first], news.error[first])
                if name == "exchange" and not is_alone.all():
                    raise Undefined("lanes race")
                if name != "exchange":
                    new = elementwise.integer(
                        name, step, [Tile(memory.value[at], memory.error[at]), new]
                    )
                memory.value[at], memory.error[at] = new.value, new.error
                indices = np.delete(indices, first)
                news = Tile(np.delete(news.value, first), np.delete(news.error, first))
        return old

    def add_at(self, memory: Tile, indices: Array, terms: Tile, element: str) -> None:
        at, slots = np.unique(indices, return_inverse=True)
        parts = Tile(
            np.append(memory.value[at], terms.value), np.append(memory.error[at], terms.error)
        )
        slots = np.append(np.arange(len(at)), slots)
        count = int(np.bincount(slots).max())
        sums = floats.summed(
            self.mode, FORMATS[element], parts, lambda a: np.bincount(slots, a), count
        )
        memory.value[at], memory.error[at] = sums.value, sums.error

    def do_make_tensor_ptr(self, op: Op, base: Tile, *rest: Tile) -> Window:
        rank, numbers = len(op.results[0].shape), list(map(number, rest))
        runs = [numbers[i * rank : (i + 1) * rank] or [0] * rank for i in range(3)]
        return Window(number(base), runs[0], runs[1], runs[2], op.attributes.get("padding", 1))

    do_make_tensor_descriptor = do_make_tensor_ptr

    def do_advance(self, op: Op, window: Window, *steps: Tile) -> Window:
        offsets = [x + number(step) for x, step in zip(window.offsets, steps, strict=True)]
        return Window(window.base, window.sizes, window.strides, offsets, window.padding)

    def do_descriptor_load(self, op: Op, window: Window, *start: Tile) -> Tile:
        return self.do_load(op, self.do_advance(op, window, *start))

    def do_descriptor_store(self, op: Op, window: Window, x: Tile, *start: Tile) -> None:
        self.do_store(op, self.do_advance(op, window, *start), x)

    def locate(self, op: Op, window: Window, shape: tuple[int, ...]) -> tuple[Tile, Tile]:
        pointers, inside = np.full(shape, window.base), np.ones(shape, bool)
        for axis, steps in enumerate(np.indices(shape)):
            positions = steps + window.offsets[axis]
            pointers = pointers + positions * window.strides[axis]
            if axis in op.attributes.get("boundaryCheck", range(len(shape))):
                inside &= (positions >= 0) & (positions < window.sizes[axis])
        return exact(pointers), exact(inside)

    def do_dot(self, op: Op, a: Tile, b: Tile, c: Tile) -> Tile:
        element = op.results[0].element
        if not is_float(element):
            unknown = np.isinf(a.error.sum(-1)[..., None] + b.error.sum(-2)[..., None, :] + c.error)
            return known_unless(wrap(a.value @ b.value + c.value, bits_of(element)), unknown)
        if self.mode != "strict":
            a, b = (floats.flushable(t, FORMATS[op.operands[0].element]) for t in (a, b))
        factors = [a.moved(lambda x: x[..., None]), b.moved(lambda x: x[..., None, :, :])]
        promise = Promise.ZEROS if self.mode == "fast" else Promise.WHOLE
        products = floats.arithmetic("mulf", self.mode, FORMATS[element], factors, promise)
        count = a.value.shape[-1]
        total = floats.summed(self.mode, FORMATS[element], products, lambda x: x.sum(-2), count)
        if op.attributes.get("_is_quantized") and self.mode != "strict":
            total = with_fixed_point_error(total, a, b, self.mode)
        return floats.summed(
            self.mode, FORMATS[element], floats.stacked([total, c]), lambda x: x.sum(0), 2
        )

    def combine(self, op: Op, lefts: list[Tile], rights: list[Tile]) -> list[Tile]:
        shape = np.shape(lefts[0].value)
        # The order is free in every mode, so even IEEE arithmetic may round otherwise than here.
        mode, self.mode = self.mode, "default" if self.mode == "strict" else self.mode
        results = self.run(op.blocks[0], lefts + rights)
        self.mode = mode
        return [x.moved(lambda a: np.broadcast_to(a, shape)) for x in results]

    def sum_along(self, op: Op, x: Tile, add: Callable[[Array], Array]) -> Tile:
        count = x.value.shape[op.attributes["axis"]]
        return floats.summed(self.mode, FORMATS[op.results[0].element], x, add, count)

    def do_reduce(self, op: Op, *tiles: Tile) -> list[Tile]:
        axis = op.attributes["axis"]
        if op.attributes.get("_sum"):
            return [self.sum_along(op, tiles[0], lambda a: a.sum(axis))]
        xs = [x.moved(lambda a: np.moveaxis(a, axis, 0)) for x in tiles]
        while len(xs[0].value) > 1:  # a tile's sizes are powers of two
            evens = [x.moved(lambda a: a[0::2]) for x in xs]
            xs = self.combine(op, evens, [x.moved(lambda a: a[1::2]) for x in xs])
        xs = [x.moved(lambda a: a[0]) for x in xs]
        if any(inner.name == "arith.subf" for inner in op.blocks[0].ops):
            # The order decides whether an infinity is subtracted from itself.
            xs = [Tile(x.value, np.where(np.isfinite(x.value), x.error, np.inf)) for x in xs]
        return xs

    def do_scan(self, op: Op, *tiles: Tile) -> list[Tile]:
        axis = op.attributes["axis"]

        def turn(a: Array) -> Array:
            return np.flip(a, axis) if op.attributes["reverse"] else a

        if op.attributes.get("_sum"):
            return [self.sum_along(op, tiles[0], lambda a: turn(np.cumsum(turn(a), axis)))]
        xs = [x.moved(lambda a: np.moveaxis(turn(a), axis, 0).copy()) for x in tiles]
        for step in 2 ** np.arange((len(xs[0].value) - 1).bit_length()):
            lefts = [Tile(x.value[:-step].copy(), x.error[:-step].copy()) for x in xs]
            rights = [Tile(x.value[step:].copy(), x.error[step:].copy()) for x in xs]
            for x, combined in zip(xs, self.combine(op, lefts, rights), strict=True):
                x.value[step:], x.error[step:] = combined.value, combined.error
        return [x.moved(lambda a: turn(np.moveaxis(a, 0, axis))) for x in xs]

    def do_assert(self, op: Op, condition: Tile) -> None:
        if condition.error.any() or not condition.value.all():
            raise Undefined("an assertion may fail")

    def do_if(self, op: Op, condition: Tile) -> list[Any]:
        return self.run(op.blocks[number(condition) == 0], [])

    def do_for(self, op: Op, lower: Tile, upper: Tile, step: Tile, *initial: Any) -> list[Any]:
        carried = list(initial)
        if number(step) <= 0 or number(upper) - number(lower) > 200 * number(step):
            raise Undefined("a loop is too long")
        for counter in range(number(lower), number(upper), number(step)):
            carried = self.run(op.blocks[0], [exact(np.int64(counter)), *carried])
        return carried

    def do_while(self, op: Op, *initial: Any) -> list[Any]:
        carried = list(initial)
        for _ in range(200):
            condition, *carried = self.run(op.blocks[0], carried)
            if number(condition) == 0:
                return carried
            carried = self.run(op.blocks[1], carried)
        raise Undefined("a loop is too long")
