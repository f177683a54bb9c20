"""Writes kernels over a flat index, as Inductor does, and works out their results in NumPy."""

import json
import operator

import numpy as np
from support import npy, trihex, write_case

DTYPES = {"i1": "?", "i8": "u1", "i16": "i2", "i32": "i4", "f16": "f2", "f32": "f4"}
TYPES = {np.dtype(dtype): type for type, dtype in DTYPES.items()}
rng = np.random.default_rng(1)


def binary(integer, real, function):
    return lambda a, b: a.apply(real if a.type[0] == "f" else integer, function, b)


class Value:
    def __init__(self, kernel, text, data):
        self.kernel, self.data, self.type = kernel, data, TYPES[data.dtype]
        self.name, self.tensor = kernel.emit(text), f"tensor<{kernel.block}x{self.type}>"

    def apply(self, op, function, other):
        other = other if isinstance(other, Value) else self.kernel.constant(other, self.type)
        text = f"arith.{op} {self.name}, {other.name} : {self.tensor}"
        return Value(self.kernel, text, function(self.data, other.data))

    __add__, __sub__ = binary("addi", "addf", operator.add), binary("subi", "subf", operator.sub)
    __mul__, __and__ = binary("muli", "mulf", operator.mul), binary("andi", "", operator.and_)
    __floordiv__, __mod__ = binary("divsi", "", operator.floordiv), binary("remsi", "", np.fmod)
    __lt__, __ge__ = binary("cmpi slt,", "", operator.lt), binary("cmpi sge,", "", operator.ge)
    __xor__, __rshift__ = binary("xori", "", operator.xor), binary("shrui", "", operator.rshift)
    min, max = binary("minsi", "minimumf", np.minimum), binary("maxsi", "maximumf", np.maximum)

    def __abs__(self):
        return Value(self.kernel, f"math.absi {self.name} : {self.tensor}", abs(self.data))

    def to(self, type, op):
        data = self.data.view("i1") if (op, self.type) == ("extsi", "i8") else self.data
        text = f"arith.{op} {self.name} : {self.tensor} to tensor<{self.kernel.block}x{type}>"
        return Value(self.kernel, text, data.astype(DTYPES[type]))

    def where(self, yes, no):
        text = f"arith.select {self.name}, {yes.name}, {no.name} : {self.tensor}, {yes.tensor}"
        return Value(self.kernel, text, np.where(self.data, yes.data, no.data))


class Kernel:
    def __init__(self, count, block=256):
        self.count, self.block, self.lines, self.args, self.parameters = count, block, [], [], []
        words = f"tensor<{block}xi32>"
        program = self.emit("tt.get_program_id x : i32")
        start = self.emit(
            f"arith.muli {program}, {self.emit(f'arith.constant {block} : i32')} : i32"
        )
        starts = self.emit(f"tt.splat {start} : i32 -> {words}")
        steps = self.emit(f"tt.make_range {{start = 0 : i32, end = {block} : i32}} : {words}")
        text = f"arith.addi {starts}, {steps} : {words}"
        self.index = Value(self, text, np.arange(count, dtype="i4"))
        self.live = self.index < count

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def constant(self, number, type):
        literal = f"{number:.9e}" if type[0] == "f" else number
        text = f"arith.constant dense<{literal}> : tensor<{self.block}x{type}>"
        return Value(self, text, np.full(self.count, number, DTYPES[type]))

    def pointers(self, type, index, **files):
        files = {key: npy(data.tolist(), data.dtype.str) for key, data in files.items()}
        same = [arg["name"] for arg in self.args if arg == {"name": arg["name"], **files}]
        name, pointer = [*same, f"p{len(self.args)}"][0], f"!tt.ptr<{type}>"
        if not same:
            self.args.append({"name": name, **files})
            self.parameters.append(f"%{name}: {pointer}")
        tensor = f"tensor<{index.tensor[7:].split('x')[0]}x{pointer}>"
        base = self.emit(f"tt.splat %{name} : {pointer} -> {tensor}")
        return self.emit(f"tt.addptr {base}, {index.name} : {tensor}, {index.tensor}"), tensor

    def load(self, data, index, mask=None):
        mask = self.live if mask is None else mask & self.live
        at, tensor = self.pointers(TYPES[data.dtype], index, data=data)
        zero = self.constant(0, TYPES[data.dtype])
        loaded = np.where(mask.data, data[np.where(mask.data, index.data, 0)], zero.data)
        return Value(self, f"tt.load {at}, {mask.name}, {zero.name} : {tensor}", loaded)

    def case(self, folder, value, index=None):
        """Ends the kernel with a store of `value`, and writes its case."""
        index = index or self.index
        before = np.full(index.data.max() + 1, 7, value.data.dtype)
        after = before.copy()
        after[index.data] = value.data
        at, tensor = self.pointers(value.type, index, data=before, expect=after)
        self.lines += [f"tt.store {at}, {value.name}, {self.live.name} : {tensor}", "tt.return"]
        text = "\n".join([f"tt.func public @k({', '.join(self.parameters)}) {{", *self.lines, "}"])
        return write_case(folder, text, self.args, [-(-self.count // self.block)])


def noise(count, type):
    return rng.integers(0, 256 if type == "i8" else 2000, count).astype(DTYPES[type])


def check(budgets, *options):
    """Each key is a case that must pass, within its value in packets if that is not None."""
    verdicts = json.loads(trihex("check", "--json", "-j1", *budgets, *options).stdout)["cases"]
    print({verdict["name"]: verdict["packets"] for verdict in verdicts})
    for verdict, budget in zip(verdicts, budgets.values(), strict=True):
        assert budget is None or verdict["packets"] <= budget, (verdict, budget)
