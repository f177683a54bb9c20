"""Writes cases of blocked matrix products and transposes, in the forms that Triton kernels have."""

import json
from pathlib import Path

import numpy as np

DTYPES = {"f32": "f4", "f16": "f2", "i8": "i1", "i32": "i4"}
random = np.random.default_rng(0)


class Kernel:
    """TTIR, an op at a time. A value is its name; all tensors but ranges have two dimensions."""

    def __init__(self, **pointers):
        self.lines = []
        self.arguments = ", ".join(f"%{name}: !tt.ptr<{t}>" for name, t in pointers.items())

    def op(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def number(self, value, shape):
        return self.op(f"arith.constant dense<{value}> : {tensor(shape)}")

    def index(self, block, axis, shape):
        """block * shape[axis] + the position along that axis."""
        size, thin = shape[axis], [1, 1]
        thin[axis] = size
        start = self.op(f"arith.muli {block}, {self.op(f'arith.constant {size} : i32')} : i32")
        start = self.op(f"tt.splat {start} : i32 -> tensor<{size}xi32>")
        value = self.op(
            f"tt.make_range {{start = 0 : i32, end = {size} : i32}} : tensor<{size}xi32>"
        )
        value = self.op(f"arith.addi {start}, {value} : tensor<{size}xi32>")
        value = self.op(
            f"tt.expand_dims {value} {{axis = {1 - axis} : i32}} : tensor<{size}xi32> -> {tensor(thin)}"
        )
        return self.op(f"tt.broadcast {value} : {tensor(thin)} -> {tensor(shape)}")

    def place(self, name, element, blocks, shape, sizes, strides, wrapped=None):
        """The pointers to a block and their mask. The axis `wrapped` takes `%` for its mask."""
        kind, pointers_kind = tensor(shape), tensor(shape, f"!tt.ptr<{element}>")
        pointers = self.op(f"tt.splat %{name} : !tt.ptr<{element}> -> {pointers_kind}")
        mask = self.op(f"arith.constant dense<true> : {tensor(shape, 'i1')}")
        for axis in 0, 1:
            index, size = self.index(blocks[axis], axis, shape), self.number(sizes[axis], shape)
            if axis == wrapped:
                index = self.op(f"arith.remsi {index}, {size} : {kind}")
            else:
                live = self.op(f"arith.cmpi slt, {index}, {size} : {kind}")
                mask = self.op(f"arith.andi {mask}, {live} : {tensor(shape, 'i1')}")
            offset = self.op(f"arith.muli {index}, {self.number(strides[axis], shape)} : {kind}")
            pointers = self.op(f"tt.addptr {pointers}, {offset} : {pointers_kind}, {kind}")
        return pointers, mask, pointers_kind

    def zeros(self, shape, element):
        return self.op(
            f"arith.constant dense<{'0.0' if 'f' in element else 0}> : {tensor(shape, element)}"
        )

    def load(self, name, element, blocks, shape, *layout):
        pointers, mask, kind = self.place(name, element, blocks, shape, *layout)
        return self.op(f"tt.load {pointers}, {mask}, {self.zeros(shape, element)} : {kind}")

    def store(self, value, *where):
        pointers, mask, kind = self.place(*where)
        self.lines.append(f"tt.store {pointers}, {value}, {mask} : {kind}")

    def write_case(self, folder, grid, args):
        Path(folder).mkdir(parents=True, exist_ok=True)
        body = "\n".join(self.lines)
        Path(folder, "kernel.ttir").write_text(
            f"tt.func public @k({self.arguments}) {{\n{body}\ntt.return\n}}\n"
        )
        for arg in args:
            for key in {"data", "expect"} & arg.keys():
                np.save(Path(folder, f"{arg['name']}.{key}.npy"), arg[key].ravel("K"))
                arg[key] = f"{arg['name']}.{key}.npy"
        Path(folder, "case.json").write_text(
            json.dumps({"kernel": "kernel.ttir", "grid": grid, "args": args})
        )
        return folder


def tensor(shape, element="i32"):
    return f"tensor<{shape[0]}x{shape[1]}x{element}>"


def matrix(shape, element, order):
    values = random.normal(size=shape) if element[0] == "f" else random.integers(-128, 128, shape)
    return values.astype(DTYPES[element], order=order)


def layout(array):
    return array.shape, [stride // array.itemsize for stride in array.strides]


def grid_for(sizes, blocks):
    return [-(-size // block) for size, block in zip(sizes, blocks)]


def product(folder, element, sizes, blocks, orders="CCC", wraps=False, overwrites=None):
    """c = a @ b, each in C or Fortran order. c may be the buffer of the operand `overwrites`."""
    (m, n, k), (bm, bn, bk) = sizes, blocks
    wide = "i32" if element == "i8" else "f32"
    a, b = matrix((m, k), element, orders[0]), matrix((k, n), element, orders[1])
    c = (a.astype("f8") @ b.astype("f8")).astype(DTYPES[wide], order=orders[2])
    kernel = Kernel(a=element, b=element, c=wide)
    x, y = kernel.op("tt.get_program_id x : i32"), kernel.op("tt.get_program_id y : i32")
    first, end, step = (kernel.op(f"arith.constant {value} : i32") for value in (0, -(-k // bk), 1))
    sums, zeros = tensor((bm, bn), wide), kernel.zeros((bm, bn), wide)
    total = kernel.op(
        f"scf.for %k = {first} to {end} step {step} iter_args(%sums = {zeros}) -> ({sums}) : i32 {{"
    )
    left = kernel.load("a", element, (x, "%k"), (bm, bk), *layout(a), 0 if wraps else None)
    right = kernel.load("b", element, ("%k", y), (bk, bn), *layout(b), 1 if wraps else None)
    kinds = f"{tensor((bm, bk), element)} * {tensor((bk, bn), element)} -> {sums}"
    more = kernel.op(f"tt.dot {left}, {right}, %sums : {kinds}")
    kernel.lines.append(f"scf.yield {more} : {sums}\n}}")
    kernel.store(total, "c", wide, (x, y), (bm, bn), *layout(c))
    args = {
        "a": {"data": a},
        "b": {"data": b},
        "c": {"alias": overwrites} if overwrites else {"size": c.size},
    }
    args[overwrites or "c"] |= (
        {"expect": c} if element == "i8" else {"expect": c, "rtol": 1e-5, "atol": 2e-6 * k}
    )
    return kernel.write_case(
        folder, grid_for((m, n), blocks), [{"name": n, **arg} for n, arg in args.items()]
    )


def transpose(folder, element, sizes, blocks, is_in_place=False):
    source = matrix(sizes, element, "C")
    target = np.asfortranarray(source)
    kernel = Kernel(source=element, target=element)
    ids = kernel.op("tt.get_program_id x : i32"), kernel.op("tt.get_program_id y : i32")
    values = kernel.load("source", element, ids, blocks, *layout(source))
    kernel.store(values, "target", element, ids, blocks, *layout(target))
    args = [{"name": "source", "data": source}, {"name": "target"}]
    args[1] |= {"alias": "source"} if is_in_place else {"size": source.size}
    args[not is_in_place]["expect"] = target
    return kernel.write_case(folder, grid_for(sizes, blocks), args)
