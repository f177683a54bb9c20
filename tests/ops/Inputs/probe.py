"""Builds cases from lines of TTIR and the answers that they should give, and checks them."""

import json
import math
import random
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from formats import FLOATS, each, nearest, stored, width

MOST_BUFFERS = 40  # in one kernel
GRID = [1, 1, 1]


def tensor(shape, element):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>" if shape else element


@dataclass
class Value:
    name: str
    element: str
    data: np.ndarray

    @property
    def type(self):
        return tensor(np.shape(self.data), self.element)

    def __str__(self):
        return self.name


class Probe:
    """One kernel. Each buffer is named after the entry that made it, for a failure to name."""

    def __init__(self):
        self.random = random.Random(0)
        self.entry = ""
        self.lines, self.functions, self.parameters, self.arguments = [], [], [], []
        self.arrays, self.printed = {}, []
        self.count = 0

    def fresh(self, sigil="%"):
        self.count += 1
        return f"{sigil}v{self.count}"

    def let(self, text):
        name = self.fresh()
        self.lines.append(f"{name} = {text}")
        return name

    def constant(self, number, element="i32"):
        return self.let(f"arith.constant {number} : {element}")

    def buffer(self, element, data, expected=None, rtol=0, atol=0):
        name = f"{self.entry}.{len(self.arguments)}"
        argument = {"name": name, "data": f"{name}.npy"}
        self.arrays[argument["data"]] = stored(data, element)
        if expected is not None:
            argument |= {"expect": f"{name}.expect.npy", "rtol": rtol, "atol": atol}
            self.arrays[argument["expect"]] = stored(expected, element)
        self.arguments.append(argument)
        pointer = self.fresh()
        self.parameters.append(f"{pointer}: !tt.ptr<{element}>")
        return pointer

    def pointers(self, base, element, shape):
        """To the elements at `base`, in row-major order; also gives their type."""
        pointer, size = f"!tt.ptr<{element}>", math.prod(shape)
        if not shape:
            return base, pointer
        line, indices = tensor([size], "i32"), tensor(shape, "i32")
        offsets = self.let(f"tt.make_range {{start = 0 : i32, end = {size} : i32}} : {line}")
        offsets = self.let(f"tt.reshape {offsets} : {line} -> {indices}")
        type = tensor(shape, pointer)
        bases = self.let(f"tt.splat {base} : {pointer} -> {type}")
        return self.let(f"tt.addptr {bases}, {offsets} : {type}, {indices}"), type

    def draw(self, element, shape, low=None, high=None):
        if element in FLOATS:
            low, high = (-8, 8) if low is None else (low, high)
            numbers = [self.random.uniform(low, high) for _ in range(math.prod(shape))]
        elif low is not None:
            numbers = [self.random.randint(low, high) for _ in range(math.prod(shape))]
        else:
            sizes = [self.random.randint(1, width(element)) for _ in range(math.prod(shape))]
            numbers = [self.random.getrandbits(x) * self.random.choice([-1, 1]) for x in sizes]
        return np.array([nearest(x, element) for x in numbers], object).reshape(shape)

    def load(self, element, data):
        pointers, type = self.pointers(self.buffer(element, data), element, np.shape(data))
        return Value(self.let(f"tt.load {pointers} : {type}"), element, data)

    def input(self, element, shape=(64,), low=None, high=None):
        return self.load(element, self.draw(element, shape, low, high))

    def expect(self, name, element, expected, rtol=0, atol=0):
        """The buffer starts with other values, so that it must be written."""
        expected = np.array(expected, object)
        before = each(lambda x: 0 if nearest(x, element) else 1, expected)
        base = self.buffer(element, before, expected, rtol, atol)
        pointers, type = self.pointers(base, element, expected.shape)
        self.lines.append(f"tt.store {pointers}, {name} : {type}")

    def result(self, text, element, expected, rtol=0, atol=0):
        """`text` is an op, in which $R stands for the type of its result."""
        name = self.let(text.replace("$R", tensor(np.shape(expected), element)))
        self.expect(name, element, expected, rtol, atol)

    def write(self, folder):
        folder.mkdir(parents=True)
        head = f"tt.func public @probe({', '.join(self.parameters)}) {{"
        text = "\n".join([*self.functions, head, *self.lines, "tt.return", "}"])
        (folder / "kernel.ttir").write_text(text)
        for file, array in self.arrays.items():
            np.save(folder / file, array)
        case = {"kernel": "kernel.ttir", "grid": GRID, "args": self.arguments}
        (folder / "case.json").write_text(json.dumps(case))


def check(entries, add):
    """Calls add(probe, name, type) for each entry. Takes a folder and options from sys.argv."""
    out = Path(sys.argv[1])
    shutil.rmtree(out, ignore_errors=True)
    probes = [Probe()]
    for name, type in sorted(entries, key=lambda entry: entry[1]):
        if len(probes[-1].arguments) > MOST_BUFFERS:
            probes.append(Probe())
        probes[-1].entry = f"{name}.{type}"
        add(probes[-1], name, type)
    for index, probe in enumerate(probes):
        probe.write(out / str(index))
    command = ["trihex", "check", "-j1", out, *sys.argv[2:]]
    result = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    assert result.returncode == 0, result.stderr
    for text in (x for probe in probes for x in probe.printed):
        assert text in result.stderr, (text, result.stderr)
