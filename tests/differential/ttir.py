"""A small TTIR: types, ops, a builder that broadcasts as Triton's front end does, and a printer."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Type:
    element: str  # as MLIR spells it, or that of the pointee after "*"
    shape: Shape = ()
    window: str = ""  # "ptr" for a block pointer, "tensordesc" for a descriptor

    def of(self, element: str) -> Type:
        return Type(element, self.shape)

    def __str__(self) -> str:
        text = f"!tt.ptr<{self.element[1:]}>" if self.element[0] == "*" else self.element
        if self.shape:
            text = f"tensor<{'x'.join(map(str, self.shape))}x{text}>"
        return f"!tt.{self.window}<{text}>" if self.window else text


def is_float(element: str) -> bool:
    return element[0] in "fb"


def bits_of(element: str) -> int:
    return 8 if element.startswith("f8") else int(element.lstrip("bfi"))


@dataclass(eq=False)
class Value:
    type: Type

    @property
    def element(self) -> str:
        return self.type.element

    @property
    def shape(self) -> Shape:
        return self.type.shape


@dataclass(eq=False)
class Block:
    arguments: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)


@dataclass(eq=False)
class Op:
    name: str
    operands: list[Value]
    results: list[Value]
    attributes: dict[str, Any]  # those that start with "_" are for the oracle alone
    blocks: list[Block]

    @property
    def kind(self) -> str:
        """The name without its dialect, or that of the function that it calls."""
        called = self.attributes.get("_as") or self.attributes.get("symbol")
        return str(called or self.name.split(".")[1])


def walk(block: Block) -> Iterator[tuple[Block, Op]]:
    for op in block.ops:
        yield block, op
        for inner in op.blocks:
            yield from walk(inner)


INT_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
FLOAT_PREDICATES = ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"]
FLOAT_PREDICATES += ["ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"]
Operand = Value | int | float


class Builder:
    def __init__(self) -> None:
        self.body = Block()
        self.block = self.body

    def op(
        self,
        name: str,
        operands: Sequence[Value],
        types: Sequence[Type] = (),
        blocks: Sequence[Block] = (),
        **attributes: Any,
    ) -> list[Value]:
        results = [Value(t) for t in types]
        self.block.ops.append(Op(name, list(operands), results, attributes, list(blocks)))
        return results

    def value(self, name: str, operands: Sequence[Value], type: Type, **attributes: Any) -> Value:
        return self.op(name, operands, [type], (), **attributes)[0]

    @contextlib.contextmanager
    def inside(self, types: Sequence[Type] = ()) -> Iterator[Block]:
        outer, self.block = self.block, Block([Value(t) for t in types])
        yield self.block
        self.block = outer

    def constant(self, number: float, element: str = "i32", shape: Shape = ()) -> Value:
        return self.value("arith.constant", [], Type(element, shape), value=number)

    def range(self, count: int, axis: int = 0, rank: int = 1, start: int = 0) -> Value:
        line = self.value(
            "tt.make_range", [], Type("i32", (count,)), start=start, end=start + count
        )
        for other in range(rank):
            line = line if other == axis else self.expand(line, other)
        return line

    def expand(self, x: Value, axis: int) -> Value:
        if not x.shape:
            return self.stretch(x, (1,))
        shape = (*x.shape[:axis], 1, *x.shape[axis:])
        return self.value("tt.expand_dims", [x], Type(x.element, shape), axis=axis)

    def stretch(self, x: Value, shape: Shape) -> Value:
        if x.shape == shape:
            return x
        return self.value("tt.broadcast" if x.shape else "tt.splat", [x], Type(x.element, shape))

    def align(self, *operands: Operand) -> list[Value]:
        """Gives all operands one shape; numbers take the type of the last value."""
        values = [x for x in operands if isinstance(x, Value)]
        shape = tuple(map(max, zip(*(x.shape for x in values if x.shape), strict=True)))
        return [
            self.stretch(x, shape)
            if isinstance(x, Value)
            else self.constant(x, values[-1].element, shape)
            for x in operands
        ]

    def map(self, name: str, *operands: Operand, to: str = "", **attributes: Any) -> Value:
        """An elementwise op; a name with no dialect is arith's."""
        values = self.align(*operands)
        type = Type(to or values[-1].element, values[0].shape)
        return self.value(name if "." in name else "arith." + name, values, type, **attributes)

    def compare(self, predicate: str, x: Value, y: Operand) -> Value:
        if is_float(x.element):
            return self.map("cmpf", x, y, to="i1", predicate=FLOAT_PREDICATES.index(predicate))
        return self.map("cmpi", x, y, to="i1", predicate=INT_PREDICATES.index(predicate))

    def all_of(self, *masks: Value | None) -> Value | None:
        result = None
        for mask in filter(None, masks):
            result = self.map("andi", result, mask) if result else mask
        return result

    def convert(self, x: Value, to: str, signed: bool = True) -> Value:
        if x.element == to:
            return x
        grows = bits_of(to) > bits_of(x.element)
        sign = "s" if signed and x.element != "i1" else "u"
        if not is_float(x.element):
            name = f"{sign}itofp" if is_float(to) else f"ext{sign}i" if grows else "trunci"
        elif not is_float(to):
            name = f"fpto{sign}i"
        elif bits_of(to) == bits_of(x.element):
            return self.convert(self.convert(x, "f32"), to)
        elif 8 in (bits_of(to), bits_of(x.element)):
            name = "tt.fp_to_fp"
        else:
            name = "extf" if grows else "truncf"
        return self.map(name, x, to=to)

    def offset(self, pointer: Value, offset: Value) -> Value:
        return self.map("tt.addptr", pointer, offset, to=pointer.element)

    def load(self, pointer: Value, mask: Value | None, other: Operand | None = None) -> Value:
        element = pointer.element[1:]
        if mask and other is not None:
            filler = other if isinstance(other, Value) else self.constant(other, element)
            return self.map("tt.load", pointer, mask, filler)
        return self.map("tt.load", pointer, *filter(None, [mask]), to=element)

    def store(self, pointer: Value, value: Value, mask: Value | None) -> None:
        self.op("tt.store", self.align(pointer, value, *filter(None, [mask])))


def attribute_text(op: Op, name: str, value: Any) -> str:
    if name == "value":
        type = op.results[0].type
        if type.element == "i1":
            text = "true" if value else "false"
            return f"dense<{text}> : {type}" if type.shape else text
        text = float_text(value, type.element) if is_float(type.element) else str(value)
        return f"dense<{text}> : {type}" if type.shape else f"{text} : {type}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, tuple):
        return f"array<i32{': ' if value else ''}{', '.join(map(str, value))}>"
    return f"{value} : {'i64' if name == 'predicate' else 'i32'}"


def float_text(value: float, element: str) -> str:
    if abs(value) < float("inf"):
        return f"{value:.17e}"
    packed = struct.pack({"f16": ">e", "f64": ">d"}.get(element, ">f"), value)
    return "0x" + packed[: bits_of(element) // 8].hex().upper()


class Printer:
    def __init__(self) -> None:
        self.names: dict[Value, str] = {}
        self.lines: list[str] = []

    def name(self, value: Value) -> str:
        return self.names.setdefault(value, f"%{len(self.names)}")

    def block(self, block: Block, indent: str) -> None:
        for op in block.ops:
            results = ", ".join(map(self.name, op.results))
            line = indent + (f"{results} = " if results else "")
            line += f'"{op.name}"({", ".join(map(self.name, op.operands))})'
            for inner in op.blocks:
                arguments = ", ".join(f"{self.name(x)}: {x.type}" for x in inner.arguments)
                self.lines.append(line + (" ({" if inner is op.blocks[0] else ", {"))
                self.lines += [f"{indent}^bb0({arguments}):"] if arguments else []
                self.block(inner, indent + "  ")
                line = indent + ("})" if inner is op.blocks[-1] else "}")
            named = [(k, v) for k, v in op.attributes.items() if k[0] != "_"]
            attributes = ", ".join(f"{k} = {attribute_text(op, k, v)}" for k, v in named)
            line += f" {{{attributes}}}" if attributes else ""
            types = [", ".join(str(x.type) for x in xs) for xs in (op.operands, op.results)]
            self.lines.append(f"{line} : ({types[0]}) -> ({types[1]})")


def kernel_text(body: Block, divisors: Sequence[int]) -> str:
    printer = Printer()
    arguments = []
    for index, value in enumerate(body.arguments):
        printer.names[value] = f"%a{index}"
        promise = f" {{tt.divisibility = {divisors[index]} : i32}}" if divisors[index] else ""
        arguments.append(f"%a{index}: {value.type}{promise}")
    printer.block(body, "  ")
    head = f"tt.func public @kernel({', '.join(arguments)}) {{"
    return "\n".join([head, *printer.lines, "  tt.return", "}", ""])
