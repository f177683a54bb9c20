"""A kernel with its arguments, and the case folder that holds it with the oracle's answer."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from elementwise import from_bits, to_storage, wrap
from floats import FORMATS, Array, Tile, distance, exact, is_known
from oracle import BUFFER_SHIFT, Machine, Memory, Undefined
from ttir import Block, bits_of, is_float, kernel_text

CAPACITY = 1 << 15  # elements; a buffer is then cut to what the kernel touches
LOOSEST = 0.05  # of a typical element's size: a wider tolerance would check little


@dataclass
class Argument:
    value: float = 0  # of a scalar; for a pointer, its offset into the buffer
    data: Array = None
    alias: int | None = None
    is_divisible: bool = False
    divisor: int = 16


@dataclass
class Launch:
    body: Block
    arguments: list[Argument]
    grid: tuple[int, int, int]
    mode: str


def execute(launch: Launch) -> dict[int, Memory]:
    memories = {i: Memory(x.data) for i, x in enumerate(launch.arguments) if x.data is not None}
    tiles = []
    for index, argument in enumerate(launch.arguments):
        element = launch.body.arguments[index].element
        if element[0] == "*":
            buffer = list(memories).index(index if argument.alias is None else argument.alias) + 1
            memories[list(memories)[buffer - 1]].end = max(
                memories[list(memories)[buffer - 1]].end, int(argument.value) + 1
            )
            tiles.append(exact(np.int64((buffer << BUFFER_SHIFT) + int(argument.value))))
        elif is_float(element):
            tiles.append(exact(float(argument.value)))
        else:
            tiles.append(exact(wrap(argument.value, bits_of(element))))
    Machine(list(memories.values()), launch.grid, launch.mode).launch(launch.body, tiles)
    return memories


def tolerances(tile: Tile, element: str) -> dict[str, float]:
    """The case format has one pair for a buffer, so this one covers each element's own bound."""
    if np.isinf(tile.error).any():
        raise Undefined("an uncertain value is stored")
    is_loose = np.isfinite(tile.value) & ~is_known(tile)
    if not is_loose.any():
        return {}
    size, error = np.abs(tile.value[is_loose]), tile.error[is_loose]
    rtol = float(np.sort(error / np.maximum(size, error))[len(size) * 3 // 4])
    rtol = rtol if rtol < LOOSEST else 0.0
    atol = max(float((error - rtol * size).max()), 0.0)
    typical = np.median(np.abs(tile.value[np.isfinite(tile.value)]))
    widest = np.maximum(LOOSEST * np.maximum(size, typical), 8 * FORMATS[element].ulp(1.0))
    if np.count_nonzero(error > widest) > len(tile.value) / 4:
        raise Undefined("the tolerance is too wide")
    return {"rtol": rtol * 1.000001, "atol": atol * 1.000001}


def write_case(launch: Launch, folder: Path, origin: str) -> None:
    """Raises Undefined, before it writes anything, if the launch has no checkable answer."""
    memories = execute(launch)
    arrays: dict[str, Array] = {}
    entries = []
    for index, argument in enumerate(launch.arguments):
        name, element = f"a{index}", launch.body.arguments[index].element
        entry: dict[str, Any] = {"name": name}
        entries.append(entry)
        if element[0] != "*":
            entry["value"] = argument.value
            continue
        entry["offset"] = argument.value
        if argument.alias is not None:
            entry["alias"] = f"a{argument.alias}"
            continue
        memory = memories[index]
        result = memory.tile.moved(lambda a, end=memory.end: a[:end])  # type: ignore[misc]
        entry |= {"data": f"{name}.npy", "expect": f"{name}.expect.npy"}
        entry |= tolerances(result, element[1:])
        arrays[entry["data"]] = to_storage(argument.data[: memory.end], element[1:])
        arrays[entry["expect"]] = to_storage(result.value, element[1:])
        arrays[f"{name}.bound.npy"] = result.error

    folder.mkdir(parents=True, exist_ok=True)
    for file, array in arrays.items():
        np.save(folder / file, array)
    text = kernel_text(launch.body, [x.divisor * x.is_divisible for x in launch.arguments])
    (folder / "kernel.ttir").write_text(text)
    case = {"kernel": "kernel.ttir", "grid": launch.grid, "origin": origin, "args": entries}
    (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")


def read_numbers(path: Path) -> Array:
    array = np.load(path)
    return from_bits(array.astype(np.int64), "bf16") if array.dtype == np.uint16 else array


def difference(folder: Path, results: Path) -> str | None:
    """Holds each element to its own bound, which is tighter than the case's tolerance."""
    for path in sorted(folder.glob("*.bound.npy")):
        name, bound = path.name.split(".")[0], np.load(path)
        want = read_numbers(folder / f"{name}.expect.npy")
        got = read_numbers(results / f"{name}.npy")
        if want.dtype.kind == "f":
            with np.errstate(all="ignore"):
                wrong = np.flatnonzero(distance(got.astype(float), want.astype(float)) > bound)
        else:
            wrong = np.flatnonzero(got.astype(want.dtype) != want)
        if len(wrong):
            i = wrong[0]
            return (
                f"{name}[{i}] is {got[i].item()}, not {want[i].item()} within {bound[i]:.3g}; "
                f"{len(wrong)} of {len(want)} differ"
            )
    return None
