"""A model as firmware runs it: for each entry point, steps over weights, state and one arena."""

import hashlib
import math
import struct
from dataclasses import dataclass, field

import torch

from trihex.capture.state import Buffer
from trihex.codegen.control import Control
from trihex.codegen.tracing import Stored
from trihex.driver.command import Error
from trihex.driver.kernel import LINE_BYTES, Kernel
from trihex.driver.launch import UNKNOWN, Memory, Origin
from trihex.driver.sizes import Expression, Shape, Sizes
from trihex.library.arena import whole_lines

ADDRESS_SPACE_BYTES = 2**31
DIGEST_BYTES = 16


@dataclass(frozen=True)
class Place:
    """So many bytes past a member of the model's argument struct."""

    base: str
    offset: Expression = 0


@dataclass(frozen=True)
class Port:
    """An input or output. `member` is its name in C, and `label` its name in Python."""

    member: str
    label: str
    dtype: torch.dtype
    shape: Shape
    most_elements: int
    is_written: bool

    @property
    def size(self) -> Expression:
        return math.prod(self.shape) * self.dtype.itemsize


@dataclass(frozen=True)
class Step:
    name: str
    kernel: Kernel
    grid: tuple[Expression, Expression, Expression]
    arguments: list[Place | Expression | float]
    scratch: Place
    origin: Origin = UNKNOWN
    values: tuple[str, ...] = ()  # of the captured graph, which it stores
    live_bytes: int = 0  # of the arena


@dataclass
class Program:
    """One entry point."""

    inputs: list[Port]
    outputs: list[Port]
    sizes: Sizes
    conditions: list[Expression]
    code: list[Step | Control] = field(default_factory=list)
    stored: list[tuple[Stored, Place]] = field(default_factory=list)  # the places of whole storages
    arena_bytes: int = 0
    peak_live_bytes: int = 0

    @property
    def steps(self) -> list[Step]:
        return [op for op in self.code if isinstance(op, Step)]


@dataclass(frozen=True)
class Slot:
    """Where a buffer is in the state, and where its first value is in the weights, unless zero."""

    offset: int
    size: int
    initial: int | None


class Library:
    """The weights start with a line for their digest, and the state with one for `state_tag`."""

    def __init__(self, name: str, threads: int, buffers: list[Buffer]) -> None:
        self.name, self.threads = name, threads
        self.programs: dict[str, Program] = {}
        self.weights = bytearray()
        self.weight_offsets: dict[bytes, int] = {}  # by the digest of their contents
        self.slots: dict[Buffer, Slot] = {}
        self.state_bytes = LINE_BYTES if buffers else 0
        for buffer in buffers:
            memory = Memory(buffer.initial)
            initial = self.add_weight(memory) if memory.array().any() else None
            self.slots[buffer] = Slot(self.state_bytes, memory.size, initial)
            self.state_bytes += whole_lines(memory.size)

    def add_weight(self, memory: Memory) -> int:
        """Returns its offset. Equal bytes are stored once."""
        data = memory.array().tobytes()
        key = hashlib.sha256(data).digest()
        if key not in self.weight_offsets:
            self.weights += bytes(0 if self.weights else LINE_BYTES)
            self.weight_offsets[key] = len(self.weights)
            self.weights += data.ljust(whole_lines(memory.size), b"\0")
        return self.weight_offsets[key]

    def seal(self) -> None:
        if self.weights:
            self.weights[:DIGEST_BYTES] = hashlib.sha256(self.weights).digest()[:DIGEST_BYTES]
        if (
            total := len(self.weights) + self.state_bytes + self.arena_bytes
        ) >= ADDRESS_SPACE_BYTES:
            raise Error(f"the weights, state and arena take {total:,} bytes; the limit is 2 GiB")

    @property
    def arena_bytes(self) -> int:
        return max(program.arena_bytes for program in self.programs.values())

    @property
    def digest(self) -> tuple[int, ...]:
        """The words that the weights start with, which tell them from those of another export."""
        return struct.unpack_from(f"<{DIGEST_BYTES // 4}I", self.weights)

    @property
    def state_tag(self) -> int:
        """The word that a reset leaves, which tells the state from other memory. It is not zero."""
        layout = [(x.label, x.initial.dtype, x.initial.shape) for x in self.slots]
        text = repr((layout, self.weights[:DIGEST_BYTES]))
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "little") | 1
