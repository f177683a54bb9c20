"""Dynamic shapes: the sizes that an entry point takes as arguments, each between two bounds.

For an input [1, n] with n up to 64, the size `size0` is a symbol in every shape, grid and offset
that follows from it. Memory is planned for the greatest value that each expression can have.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch._dynamo.source import ConstantSource
from torch.export import ExportedProgram
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv, StrictMinMaxConstraint
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

from trihex.driver.command import Error

Expression = Any  # an int, or a sympy expression of sizes
Shape = tuple[Expression, ...]
Values = Mapping[Any, int]  # by symbol

# torch takes a size of 0 or 1 for a constant, so it reasons about the others from here on.
LEAST_TRACED = 2


def expression(value: Any) -> Expression:
    if not isinstance(value, torch.SymInt | torch.SymBool | torch.SymFloat):
        return value
    return int(value.node.expr) if value.node.expr.is_Integer else value.node.expr


def evaluate(value: Expression, values: Values) -> int:
    exact = {symbol: sympy.Integer(number) for symbol, number in values.items()}
    return int(sympy.sympify(value).xreplace(exact))


@dataclass(frozen=True)
class Size:
    """`traced` is the value for which kernels get their blocks."""

    member: str
    symbol: Any
    least: int
    most: int
    traced: int


def solve(symbol: Any, axis: Expression, size: int) -> int:
    """An axis is linear in its size, as torch demands: `2 * n + 1`, say."""
    return int((size - axis.coeff(symbol, 0)) // axis.coeff(symbol, 1))


class Sizes:
    """Of one entry point. They have a ShapeEnv of their own, in which all that Inductor assumes
    about them shows as a guard."""

    def __init__(self, program: ExportedProgram, inputs: Mapping[Node, torch.Tensor]) -> None:
        self.env = ShapeEnv()
        self.all: list[Size] = []
        self.renamed: dict[Any, Any] = {}
        for node, tensor in inputs.items():
            for index, axis in enumerate(map(expression, node.meta["val"].shape)):
                for symbol in sympy.sympify(axis).free_symbols - self.renamed.keys():
                    example = solve(symbol, axis, tensor.shape[index])
                    bounds = program.range_constraints[symbol]
                    self.add(symbol, bounds, example, f"axis {index} of {node.name}")

    def add(self, symbol: Any, bounds: Any, example: int, label: str) -> None:
        if not bounds.upper.is_Integer:
            raise Error(
                f"{label} is dynamic, but has no upper bound to plan the arena for: give "
                "dynamic_shapes with torch.export.Dim(name, max=...), or with None to fix it"
            )
        least, most = max(int(bounds.lower), 1), int(bounds.upper)
        member, traced = f"size{len(self.all)}", min(max(example, least, LEAST_TRACED), most)
        # A range of one value would turn the symbol into that value.
        limits = ValueRanges(min(least, most - 1), max(most, LEAST_TRACED + 1))
        constraint = StrictMinMaxConstraint(warn_only=False, vr=limits)
        own = self.env.create_symbol(traced, ConstantSource(member), DimDynamic.DYNAMIC, constraint)
        self.renamed[symbol] = own
        self.all.append(Size(member, own, least, most, traced))

    def shape_of(self, node: Node) -> Shape:
        axes = map(expression, node.meta["val"].shape)
        return tuple(a if isinstance(a, int) else a.xreplace(self.renamed) for a in axes)

    @property
    def traced(self) -> Values:
        return {size.symbol: size.traced for size in self.all}

    def symbolic(self, value: Expression) -> Any:
        """As a SymInt, unless it is constant."""
        if isinstance(value, int):
            return value
        return self.env.create_symintnode(value, hint=evaluate(value, self.traced))

    def most(self, value: Expression) -> int:
        if isinstance(value, int):
            return value
        ranges = {size.symbol: ValueRanges(size.least, size.most) for size in self.all}
        return int(bound_sympy(value, ranges).upper)

    def text(self, value: Expression) -> str:
        names = {size.symbol: sympy.Symbol(size.member) for size in self.all}
        return str(sympy.sympify(value).xreplace(names))

    def shape_text(self, shape: Shape) -> str:
        return ", ".join(map(self.text, shape))

    def values_for(self, shapes: Mapping[str, Shape], tensors: Sequence[torch.Tensor]) -> Values:
        """The sizes that give the inputs those tensors' shapes."""
        values: dict[Any, int] = {}
        for (label, shape), tensor in zip(shapes.items(), tensors, strict=True):
            for axis, length in zip(shape, tensor.shape, strict=False):
                for symbol in sympy.sympify(axis).free_symbols - values.keys():
                    values[symbol] = solve(symbol, axis, length)
            if (
                len(shape) != tensor.dim()
                or tuple(evaluate(a, values) for a in shape) != tensor.shape
            ):
                wanted = self.shape_text(shape)
                raise Error(f"{label} has the shape {list(tensor.shape)}, not [{wanted}]")
        for size in self.all:
            if not size.least <= (value := values[size.symbol]) <= size.most:
                raise Error(f"{size.member} must be from {size.least} to {size.most}, not {value}")
        return values

    def conditions(self) -> list[Expression]:
        """What the compiled code assumes that the bounds do not prove, for the library to test.
        One that is plainly false for some sizes is an error."""
        ranges = {
            size.symbol: ValueRanges(min(max(size.least, LEAST_TRACED), size.most), size.most)
            for size in self.all
        }
        guards = dict.fromkeys(guard.expr for guard in self.env.guards)
        doubtful = [x for x in guards if bound_sympy(x, ranges).lower is not sympy.true]
        for condition in doubtful:
            for values in self.samples(condition):
                if not condition.xreplace(values):
                    sizes = " and ".join(f"{self.text(s)} is {n}" for s, n in values.items())
                    raise Error(
                        f"the model compiles only if {self.text(condition)}, which is false when "
                        f"{sizes}: narrow the bounds in dynamic_shapes"
                    )
        return doubtful

    def samples(self, condition: Expression) -> list[dict[Any, Any]]:
        sizes = [size for size in self.all if size.symbol in condition.free_symbols]
        choices = []
        for size in sizes:
            least = max(size.least, LEAST_TRACED)
            points = {least, size.traced - 1, size.traced + 1, size.most - 1, size.most}
            choices.append([sympy.Integer(n) for n in sorted(points) if least <= n <= size.most])
        symbols = [size.symbol for size in sizes]
        return [dict(zip(symbols, point, strict=True)) for point in itertools.product(*choices)]


def resized(tensor: torch.Tensor, shape: Shape, values: Values) -> torch.Tensor:
    """The tensor cut short, or repeated, to the shape that those sizes give."""
    for axis, size in enumerate(evaluate(axis, values) for axis in shape):
        if size != tensor.shape[axis]:
            tensor = tensor.index_select(axis, torch.arange(size) % tensor.shape[axis])
    return tensor
