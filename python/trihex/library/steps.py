"""A program's steps as the tables that its C reads. They hold no address, so need no relocation."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from torch.utils._sympy.functions import FloorDiv

from trihex.codegen.control import Control
from trihex.driver.command import Error
from trihex.driver.kernel import Parameter
from trihex.driver.sizes import Expression
from trihex.library.expressions import to_c
from trihex.library.program import Place, Program, Step

WORD_BYTES = 4


@dataclass(frozen=True)
class Word:
    """`value`, plus what only the call knows: the pointer in the member `base`, and `variable`, an
    expression of the sizes."""

    base: str | None
    value: int
    variable: Expression = 0


def word_of(value: Expression, base: str | None = None) -> Word:
    constant, variable = (value, 0) if isinstance(value, int) else value.as_coeff_Add(rational=True)
    if constant != int(constant):
        constant, variable = 0, value
    return Word(base, int(constant) % 2**32, variable)


def scalar_bytes(value: Any, parameter: Parameter) -> bytes:
    if parameter.type.startswith("i"):
        size = max(int(parameter.type[1:]) // 8, 1)
        return (int(value) % (1 << 8 * size)).to_bytes(size, "little")
    if parameter.type not in ("f32", "f64"):
        raise Error(f"the scalar {parameter.name} has type {parameter.type}: pass it as a float")
    with np.errstate(over="ignore"):
        return np.array(value, "<f4" if parameter.type == "f32" else "<f8").tobytes()


def late_words(argument: Any, parameter: Parameter) -> list[Word]:
    """Those of an argument that only the call knows; none for a constant."""
    if isinstance(argument, Place):
        return [word_of(argument.offset, argument.base)]
    if not isinstance(argument, sympy.Basic):
        return []
    if parameter.type not in ("i32", "i64"):
        raise Error(f"the scalar {parameter.name} depends on a size, so it must be an integer")
    return [word_of(argument), word_of(FloorDiv(argument, 2**32))][: int(parameter.type[1:]) // 32]


def words(step: Step) -> list[Word]:
    """Of the kernel's argument struct. Each member is aligned to its size, as in C."""
    data = b""
    late: dict[int, Word] = {}
    for argument, parameter in zip(step.arguments, step.kernel.parameters, strict=True):
        parts = late_words(argument, parameter)
        member = bytes(WORD_BYTES * len(parts)) or scalar_bytes(argument, parameter)
        data += bytes(-len(data) % len(member))
        late.update(zip(itertools.count(len(data), WORD_BYTES), parts))
        data += member
    return [
        late.get(at) or Word(None, int.from_bytes(data[at : at + WORD_BYTES], "little"))
        for at in range(0, len(data), WORD_BYTES)
    ]


@dataclass(frozen=True)
class Run:
    """Steps with no jump or copy between them."""

    first: int
    count: int


class Tables:
    """Each step has a row of words: its grid, and then its arguments. A word names one of `bases`,
    which the entry point computes once a call."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.rows = [[*map(word_of, step.grid), *words(step)] for step in program.steps]
        self.starts = [0, *itertools.accumulate(map(len, self.rows))]
        keys = [(None, 0), *((word.base, word.variable) for row in self.rows for word in row)]
        self.bases = {key: index for index, key in enumerate(dict.fromkeys(keys))}

    def index(self, word: Word) -> int:
        return self.bases[word.base, word.variable]

    def c(self, value: Place | Expression) -> str:
        if isinstance(value, Place):
            return f"(char *)args->{value.base} + {self.c(value.offset)}"
        return to_c(value, self.program.sizes)

    def code(self) -> Iterator[Run | Control]:
        first = 0
        for is_step, ops in itertools.groupby(self.program.code, lambda op: isinstance(op, Step)):
            if is_step:
                count = len(list(ops))
                yield Run(first, count)
                first += count
            else:
                yield from (op for op in ops if not isinstance(op, Step))
