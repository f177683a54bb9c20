"""A program's steps as the tables that its C reads. They hold no address, so need no relocation."""

from dataclasses import dataclass

import numpy as np

from trihex.command import Error
from trihex.kernel import Parameter
from trihex.program import Place, Step

WORD_BYTES = 4


@dataclass(frozen=True)
class Word:
    """Of a kernel's argument struct: `value`, plus the pointer in the member `base`, if any."""

    base: str | None
    value: int


def scalar_bytes(value: int | float, parameter: Parameter) -> bytes:
    if parameter.type.startswith("i"):
        size = max(int(parameter.type[1:]) // 8, 1)
        return (int(value) % (1 << 8 * size)).to_bytes(size, "little")
    if parameter.type not in ("f32", "f64"):
        raise Error(f"the scalar {parameter.name} has type {parameter.type}: pass it as a float")
    with np.errstate(over="ignore"):
        return np.array(value, "<f4" if parameter.type == "f32" else "<f8").tobytes()


def words(step: Step) -> list[Word]:
    """Each member is aligned to its size, as in C."""
    data, bases = b"", {}
    for argument, parameter in zip(step.arguments, step.kernel.parameters, strict=True):
        if isinstance(argument, Place):
            member = argument.offset.to_bytes(WORD_BYTES, "little")
        else:
            member = scalar_bytes(argument, parameter)
        data += bytes(-len(data) % len(member))
        if isinstance(argument, Place):
            bases[len(data)] = argument.base
        data += member
    return [
        Word(bases.get(at), int.from_bytes(data[at : at + WORD_BYTES], "little"))
        for at in range(0, len(data), WORD_BYTES)
    ]
