"""Runs the Python that Inductor generated on symbolic sizes, so that its launches hold for all.

The tensors are real, and have the traced shapes. Each has storage for the greatest sizes, and a view
that starts at a symbolic offset carries the difference from its real one.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import reduce
from typing import Any
from unittest.mock import patch

import sympy
import torch
from torch._inductor.codegen.wrapper import PythonWrapperCodegen
from torch._subclasses.fake_tensor import FakeTensorMode

from trihex.driver.launch import displace, displacement
from trihex.driver.sizes import Shape, Sizes, evaluate, expression


def fake_arguments(
    sizes: Sizes, shapes: Sequence[Shape], tensors: Sequence[torch.Tensor]
) -> list[Any]:
    """To compile with. The first tensors get `shapes`, and the others keep their own."""
    mode = FakeTensorMode(shape_env=sizes.env, allow_non_fake_inputs=True)
    with mode:
        inputs = [
            torch.empty([sizes.symbolic(axis) for axis in shape or [1]], dtype=tensor.dtype)
            for shape, tensor in zip(shapes, tensors, strict=False)
        ]
    others = [mode.from_tensor(tensor, static_shapes=True) for tensor in tensors[len(shapes) :]]
    return [*(sizes.symbolic(size.symbol) for size in sizes.all), *inputs, *others]


class Allocator:
    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes

    def traced(self, values: Sequence[Any]) -> list[int]:
        return [evaluate(expression(value), self.sizes.traced) for value in values]

    def empty(self, shape: Sequence[Any], strides: Sequence[Any], dtype: Any) -> torch.Tensor:
        steps = zip(map(expression, shape), map(expression, strides), strict=True)
        elements = sympy.expand(1 + sum((size - 1) * stride for size, stride in steps))
        is_empty = any(expression(size) == 0 for size in shape)
        storage = torch.empty(0 if is_empty else self.sizes.most(elements), dtype=dtype)
        return storage.as_strided(self.traced(shape), self.traced(strides))

    def view(
        self, base: torch.Tensor, shape: Sequence[Any], strides: Sequence[Any], offset: Any = 0
    ) -> torch.Tensor:
        (real,) = self.traced([offset])
        view = base.as_strided(
            self.traced(shape), self.traced(strides), base.storage_offset() + real
        )
        return displace(view, displacement(base) + (expression(offset) - real) * base.itemsize)


def with_global_sizes() -> AbstractContextManager[Any]:
    """Code that is generated in the block finds its sizes by name, and never in a tensor's shape."""
    return patch.object(PythonWrapperCodegen, "bind_input_symbol", lambda *_: None)


def call_with_symbols(code: Callable[..., Any], arguments: list[Any], sizes: Sizes) -> Any:
    """The first arguments are the sizes. Python's own `max`, say, would choose by their examples."""
    if not sizes.all:
        return code(arguments)
    allocator = Allocator(sizes)
    names: dict[str, Any] = {
        "empty_strided_cpu": allocator.empty,
        "reinterpret_tensor": allocator.view,
        "max": lambda *values: reduce(torch.sym_max, values),
        "min": lambda *values: reduce(torch.sym_min, values),
        "float": torch.sym_float,
    }
    symbols = [sizes.symbolic(size.symbol) for size in sizes.all]
    names |= {str(size.symbol): x for size, x in zip(sizes.all, symbols, strict=True)}
    with patch.dict(code.__globals__, names):
        return code([*symbols, *arguments[len(symbols) :]])
