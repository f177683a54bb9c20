"""Lets a kernel follow `data_ptr()` values, as a grouped GEMM does with its tables of matrices.

They are addresses in this process. The tensors that they may point into join the launch as further
arguments, and the kernel translates wherever it casts between integers and pointers. No data is
rewritten, so an integer that only looks like an address does no harm.
"""

import bisect
import gc
import itertools
import re
from dataclasses import replace

import torch

from trihex.driver.command import Error, Target
from trihex.driver.launch import Case, Counts, Launch, Memory, Pointer
from trihex.driver.templating import fill

HOST, SIMULATOR = 0, 1  # columns of the table in templates/addresses.ttir.jinja
TO_POINTER = re.compile(r"^( *%\S+ = tt\.int_to_ptr )(\S+) : (\S+) ->", re.MULTILINE)
TO_INTEGER = re.compile(r"^ *(%\S+)( = tt\.ptr_to_int .* -> (\S+).*)", re.MULTILINE)


def makes_pointers(launch: Launch) -> bool:
    return "tt.int_to_ptr" in launch.ttir


def live_memories() -> dict[Memory, bool]:
    """Every storage that Python holds, and whether it has 64-bit integers."""
    memories: dict[Memory, bool] = {}
    for item in gc.get_objects():
        is_plain = type(item) in (torch.Tensor, torch.nn.Parameter)
        if is_plain and item.is_cpu and torch._C._has_storage(item):
            if not torch._is_functional_tensor(item) and (memory := Memory(item)).size:
                is_table = item.dtype in (torch.int64, torch.uint64)
                memories[memory] = memories.get(memory, False) or is_table
    return memories


def pointed_into(launch: Launch) -> list[Memory]:
    """By the launch's integers, its tensors of 64-bit integers, and those that they lead to."""
    is_table = live_memories()
    memories = sorted(is_table, key=lambda memory: (memory.address, memory.size))
    starts = [memory.address for memory in memories]
    found: dict[Memory, None] = {}

    def words_in(memory: Memory) -> list[int]:
        words = memory.array("int64")
        return words[words >= starts[0]].tolist() if is_table.get(memory) else []

    pending = [a for a in launch.arguments if isinstance(a, int)]
    pending += [w for a in launch.arguments if isinstance(a, Pointer) for w in words_in(a.memory)]
    while pending:
        address = pending.pop()
        if index := bisect.bisect_right(starts, address):
            memory = memories[index - 1]
            if address <= memory.address + memory.size and memory not in found:
                found[memory] = None
                pending += words_in(memory)
    return list(found)


def pass_table_down(ttir: str) -> str:
    """To the functions that are not inlined."""

    def prepend(pattern: str, item: str, text: str) -> str:
        return re.sub(rf"({pattern}\()(\)?)", lambda m: m[1] + item + (m[2] or ", "), text)

    ttir = prepend(r'tt\.func private @(?:"[^"]*"|[^(]*)', "%buffers.table: !tt.ptr<i64>", ttir)
    ttir = prepend(r'tt\.call @(?:"[^"]*"|[^(]*)', "%buffers.table", ttir)
    return prepend(r"tt\.call @.*?\) : ", "!tt.ptr<i64>", ttir)


def translate_casts(ttir: str, count: int) -> tuple[str, str]:
    """Returns the new text, and the functions that it calls."""
    functions: dict[tuple[str, int], str] = {}
    numbers = itertools.count()

    def call(value: str, type: str, source: int) -> str:
        name = functions.setdefault((type, source), f"translate.{len(functions)}")
        return f"tt.call @{name}(%buffers.table, {value}) : (!tt.ptr<i64>, {type}) -> {type}"

    def to_pointer(cast: re.Match[str]) -> str:
        name = f"%simulated.{next(numbers)}"
        return f"{name} = {call(cast[2], cast[3], HOST)}\n{cast[1]}{name} : {cast[3]} ->"

    def to_integer(cast: re.Match[str]) -> str:
        name = f"%simulated.{next(numbers)}"
        return f"{name}{cast[2]}\n{cast[1]} = {call(name, cast[3], SIMULATOR)}"

    ttir = TO_INTEGER.sub(to_integer, TO_POINTER.sub(to_pointer, ttir))
    return ttir, "".join(
        fill("addresses.ttir", part="function", name=name, type=type, source=source, count=count)
        for (type, source), name in functions.items()
    )


def translating(launch: Launch, reached: list[Memory]) -> Launch:
    own = [argument.memory for argument in launch.arguments if isinstance(argument, Pointer)]
    # Buffers that come from the launch itself matter only if it takes their addresses.
    memories = list(dict.fromkeys(reached + own * ("tt.ptr_to_int" in launch.ttir)))
    memories.sort(key=lambda memory: memory.address)
    ttir, functions = translate_casts(pass_table_down(launch.ttir), len(memories))
    entry = re.search(
        r"^( *tt\.func public .*)(\) (?:attributes \{.*\} )?\{\n)", ttir, re.MULTILINE
    )
    assert entry
    parameters = [f", %buffer.{index}: !tt.ptr<i8>" for index in range(len(memories))]
    parts = [ttir[: entry.start()], functions, entry[1], *parameters]
    parts += [", %buffers.table: !tt.ptr<i64>", entry[2]]
    parts += [fill("addresses.ttir", part="prologue", count=len(memories)), ttir[entry.end() :]]
    table = torch.tensor([[memory.address, 0, memory.size] for memory in memories])
    arguments = [*launch.arguments, *(Pointer(memory, 0) for memory in memories), Pointer.to(table)]
    return replace(launch, ttir="".join(parts), arguments=arguments)


def run(launch: Launch, target: Target) -> Counts:
    if not makes_pointers(launch):
        return Case(launch, target).run()
    reached = pointed_into(launch)
    try:
        return Case(translating(launch, reached) if reached else launch, target).run()
    except Error as error:
        if "far from every buffer" not in str(error):
            raise
        raise Error(
            f"{error}. It makes pointers from integers: each must be a data_ptr() of a CPU tensor "
            "that is still alive, passed as an int or in a tensor of 64-bit integers"
        ) from None


def refuse(launch: Launch) -> None:
    """For a launch that will be repeated where this process's addresses mean nothing."""
    if makes_pointers(launch) and "tt.ptr_to_int" not in launch.ttir and pointed_into(launch):
        raise Error(
            f"{launch.name} is given data_ptr() values, which hold only in this process: "
            "pass it the tensors, or offsets into one tensor"
        )
