"""One launch of a kernel on tensors, and the case that runs it under the simulator."""

import ctypes
import json
import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from trihex.driver import command
from trihex.driver.command import Error, Target
from trihex.driver.kernel import LINE_BYTES, Kernel, compile_ttir, promise_lines

Array = NDArray[Any]

# How a case stores each type. The others are 8-bit floats, stored as their bits.
NUMPY_TYPES = {
    "i1": "bool",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "bf16": "uint16",
    "f32": "float32",
    "f64": "float64",
}


@dataclass(frozen=True)
class Counts:
    """What one launch took under the simulator, with the meanings that `trihex run --json` gives.

    Times need a board with a clock. Only an export's launches have the figures from an empty L2.
    """

    name: str
    packets: int
    hvx_packets: int
    stalls: int
    estimated_cycles: int = 0
    estimated_ns: int | None = None
    busiest_thread_packets: int = 0
    prefetches_dropped: int = 0
    estimated_cold_cycles: int | None = None
    estimated_cold_ns: int | None = None
    l2_misses: int | None = None
    ddr_bytes: int | None = None

    @staticmethod
    def of(name: str, counts: Mapping[str, Any]) -> "Counts":
        return Counts(name, **{key: counts[key] for key in FIGURES if key in counts})

    @staticmethod
    def sum(launches: Sequence["Counts"]) -> "Counts":
        """Of launches that run one after another."""
        columns = {key: [getattr(launch, key) for launch in launches] for key in FIGURES}
        known = {key: sum(column) for key, column in columns.items() if None not in column}
        return Counts.of("all", known) if launches else Counts("all", 0, 0, 0)


FIGURES = [field.name for field in fields(Counts) if field.name != "name"]


def address(tensor: torch.Tensor) -> int | None:
    """None for a tensor with no memory of its own, such as a quantized weight."""
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    return tensor.untyped_storage().data_ptr() if is_plain and tensor.numel() else None


def identity(tensor: torch.Tensor) -> Any:
    """Equal for tensors that are the same elements of the same memory."""
    if address(tensor) is None:
        return id(tensor)
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


class Memory:
    """A tensor's whole storage, which this keeps alive. Views of one storage give equal values."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.storage = tensor.untyped_storage()
        self.address, self.size = self.storage.data_ptr(), self.storage.nbytes()

    def __hash__(self) -> int:
        return hash(self.address)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memory) and (self.address, self.size) == (
            other.address,
            other.size,
        )

    def array(self, dtype: str = "uint8") -> Array:
        """A view, not a copy."""
        raw = memoryview((ctypes.c_char * self.size).from_address(self.address))
        return np.frombuffer(raw, dtype, self.size // np.dtype(dtype).itemsize)


def displacement(tensor: torch.Tensor) -> Any:
    """How many bytes further on a view starts than it does for the sizes that are being traced."""
    return getattr(tensor, "trihex_displacement", 0)


def displace(tensor: torch.Tensor, by: Any) -> torch.Tensor:
    vars(tensor)["trihex_displacement"] = by
    return tensor


@dataclass(frozen=True)
class Pointer:
    memory: Memory
    offset: int  # in bytes

    @staticmethod
    def to(tensor: torch.Tensor) -> "Pointer":
        offset = int(tensor.storage_offset()) * tensor.element_size()
        return Pointer(Memory(tensor), offset + displacement(tensor))


@dataclass(frozen=True)
class Operand:
    """A whole buffer. An axis of dynamic length is an expression, as text."""

    shape: tuple[int | str, ...]
    dtype: torch.dtype

    def __str__(self) -> str:
        name = str(self.dtype).removeprefix("torch.")
        return f"{name}[{','.join(map(str, self.shape))}]"


@dataclass(frozen=True)
class Origin:
    """What a launch does for a model. `limits` has the packets that each unit needs."""

    module: str = ""
    ops: tuple[str, ...] = ()
    inputs: tuple[Operand, ...] = ()
    outputs: tuple[Operand, ...] = ()
    limits: tuple[tuple[str, int], ...] = ()
    is_generated: bool = False  # by Inductor, and not the user's own kernel


UNKNOWN = Origin()


@dataclass(frozen=True)
class Launch:
    """In the trace of a dynamic model, each integer may be an expression of its sizes."""

    name: str
    ttir: str
    grid: tuple[int, int, int]
    arguments: list[Pointer | int | float]
    origin: Origin = UNKNOWN

    def on_lines(self) -> "Launch":
        """The launch as firmware makes it, where every buffer starts on a line."""
        aligned = [
            index
            for index, argument in enumerate(self.arguments)
            if isinstance(argument, Pointer) and argument.offset % LINE_BYTES == 0
        ]
        return replace(self, ttir=promise_lines(self.ttir, aligned))


@dataclass
class Buffer:
    """A case's buffer: the entry of the first argument that points to it, and its contents."""

    entry: dict[str, Any]
    type: str
    array: Array
    read: bool = False
    written: bool = False


class Case:
    """A launch in the form of case.json. Its buffers are views of the launch's tensors."""

    def __init__(self, launch: Launch, target: Target) -> None:
        self.launch, self.target = launch, target
        try:
            self.kernel: Kernel = compile_ttir(launch.ttir, target)
        except OSError as error:
            raise Error(f"{launch.name}: {error}") from error
        self.kernel.warn(launch.name)
        self.entries: list[dict[str, Any]] = []
        self.buffers: dict[Memory, Buffer] = {}
        for parameter, argument in zip(self.kernel.parameters, launch.arguments, strict=True):
            name = parameter.name
            while any(name == entry["name"] for entry in self.entries):
                name += "_"
            entry: dict[str, Any] = {"name": name}
            self.entries.append(entry)
            if isinstance(argument, Pointer):
                buffer = self.add_pointer(entry, parameter.type, argument)
                buffer.read |= parameter.read
                buffer.written |= parameter.written
            elif parameter.pointer:
                raise Error(f"{launch.name}: {name} must be a tensor, not the number {argument}")
            else:
                is_json = math.isfinite(argument) and argument < 2**63
                entry["value"] = argument if is_json else str(argument)

    def add_pointer(self, entry: dict[str, Any], element: str, pointer: Pointer) -> Buffer:
        array = pointer.memory.array(NUMPY_TYPES.get(element, "uint8"))
        buffer = self.buffers.setdefault(pointer.memory, Buffer(entry, element, array))
        if buffer.entry is entry:
            entry["data"] = f"{entry['name']}.npy"
        else:
            entry["alias"] = buffer.entry["name"]
        if pointer.offset:
            entry["offset"] = pointer.offset // array.itemsize
        return buffer

    def save_buffers(self, folder: Path) -> None:
        for buffer in self.buffers.values():
            if "data" in buffer.entry:
                np.save(folder / buffer.entry["data"], buffer.array)

    def save_json(self, folder: Path, keys: Mapping[str, str]) -> None:
        case = {**keys, "grid": self.launch.grid, "args": self.entries}
        (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")

    def run(self) -> Counts:
        """Runs the case, and stores what the kernel wrote in the buffers."""
        try:
            with tempfile.TemporaryDirectory(prefix="trihex-") as temporary:
                return self.run_in(Path(temporary))
        except (Error, OSError) as error:
            raise Error(f"{self.launch.name}: {error}") from None

    def run_in(self, folder: Path) -> Counts:
        self.save_buffers(folder)
        self.save_json(folder, {"kernel": str(self.kernel.object)})
        flags = [*self.target.flags(), *self.target.limit_flags()]
        counts = json.loads(command.run(["run", ".", "--out=out", "--json", *flags], folder))
        for buffer in self.buffers.values():
            if buffer.written:
                buffer.array[:] = np.load(folder / "out" / f"{buffer.entry['name']}.npy")
        return Counts.of(self.launch.name, counts)
