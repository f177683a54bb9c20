# Each op of docs/ops.md that moves, combines or carries values works for each of its types.
# RUN: %python %s %t
import operator

import numpy as np
from formats import FLOATS, each, encode, width
from probe import check, tensor
from table import entries

SHAPE = (4, 32)
TESTS = {}


def tests(*names):
    """An op that is named after the first is checked along with it."""

    def register(test):
        TESTS.update({name: test if name == names[0] else None for name in names})
        return test

    return register


def whole_numbers(probe, type, shape):
    """Their sums and products are exact in every type."""
    return probe.load(
        type, probe.draw("i8", shape, -2, 2) if type != "i1" else probe.draw(type, shape)
    )


@tests("tt.splat", "tt.unsplat")
def splat(probe, type):
    x = probe.input(type, (1, 1))
    scalar = probe.let(f"tt.unsplat {x} : {x.type}")
    probe.result(f"tt.splat {scalar} : {type} -> $R", type, np.broadcast_to(x.data, SHAPE))


@tests("tt.broadcast", "tt.expand_dims")
def broadcast(probe, type):
    x, column = probe.input(type, (4,)), tensor((4, 1), type)
    expanded = probe.let(f"tt.expand_dims {x} {{axis = 1 : i32}} : {x.type} -> {column}")
    expected = np.broadcast_to(x.data[:, None], SHAPE)
    probe.result(f"tt.broadcast {expanded} : {column} -> $R", type, expected)


@tests("tt.trans", "tt.reshape")
def transpose(probe, type):
    x, cube = probe.input(type, SHAPE), tensor((2, 4, 16), type)
    reshaped = probe.let(f"tt.reshape {x} : {x.type} -> {cube}")
    expected = x.data.reshape(2, 4, 16).transpose(2, 0, 1)
    probe.result(
        f"tt.trans {reshaped} {{order = array<i32: 2, 0, 1>}} : {cube} -> $R", type, expected
    )


@tests("tt.join", "tt.cat")
def join(probe, type):
    x, y = probe.input(type), probe.input(type)
    probe.result(f"tt.join {x}, {y} : {x.type} -> $R", type, np.stack([x.data, y.data], -1))
    probe.result(f"tt.cat {x}, {y} : {x.type} -> $R", type, np.concatenate([x.data, y.data]))


@tests("tt.split")
def split(probe, type):
    x, halves = probe.input(type, (64, 2)), probe.fresh()
    probe.lines.append(f"{halves}:2 = tt.split {x} : {x.type} -> {tensor([64], type)}")
    for i in range(2):
        probe.expect(f"{halves}#{i}", type, x.data[:, i])


@tests("tt.gather")
def gather(probe, type):
    x, at = probe.input(type, SHAPE), probe.input("i32", (4, 8), 0, 31)
    text = f"tt.gather {x}[{at}] {{axis = 1 : i32}} : ({x.type}, {at.type}) -> $R"
    probe.result(text, type, np.take_along_axis(x.data, at.data.astype(int), 1))


@tests("tt.make_range", "tt.get_program_id", "tt.get_num_programs")
def counters(probe, type):
    probe.result("tt.make_range {start = 3 : i32, end = 11 : i32} : $R", type, range(3, 11))
    probe.result("tt.get_program_id y : i32", type, 0)
    probe.result("tt.get_num_programs z : i32", type, 1)


@tests("tt.reduce", "tt.scan")
def fold(probe, type):
    x = whole_numbers(probe, type, SHAPE)
    add = f"%c = arith.add{'f' if type in FLOATS else 'i'} %a, %b : {type}"
    for name, axis, expected in [
        ("tt.reduce", 0, x.data.sum(0)),
        ("tt.reduce", 1, x.data.sum(1)),
        ("tt.scan", 1, x.data.cumsum(1)),
    ]:
        region = f"^bb0(%a: {type}, %b: {type}):\n{add}\n{name}.return %c : {type}"
        text = f'"{name}"({x}) <{{axis = {axis} : i32}}> ({{{region}}}) : ({x.type}) -> $R'
        # qfloat's sums of loaded values are not exact: each term may cost a ULP of the total size.
        terms = SHAPE[axis]
        probe.result(text, type, expected, atol=terms * 2 * terms * 2**-23 * (type in FLOATS))


@tests("tt.histogram")
def histogram(probe, type):
    x, mask = probe.input(type, (64,), 0, 7), probe.input("i1")
    expected = np.bincount(x.data[mask.data != 0].astype(int), minlength=8)
    probe.result(f"tt.histogram {x}, {mask} : {x.type} -> $R", "i32", expected.tolist())


@tests("tt.dot")
def dot(probe, type):
    total = {"i8": "i32", "i16": "i32", "f64": "f64"}.get(type, "f32")
    a, b = whole_numbers(probe, type, (16, 16)), whole_numbers(probe, type, (16, 32))
    c = whole_numbers(probe, total, (16, 32))
    text = f"tt.dot {a}, {b}, {c} : {a.type} * {b.type} -> $R"
    probe.result(text, total, a.data @ b.data + c.data, atol=1e-3)


@tests("tt.dot_scaled")
def scaled_dot(probe, type):
    format = {"i8": "e2m1", "f8E4M3FN": "e4m3", "f8E5M2": "e5m2", "f16": "fp16"}.get(type, type)
    a = probe.input(type, (16, 32)) if type == "i8" else whole_numbers(probe, type, (16, 64))
    values = a.data
    if type == "i8":
        sizes = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
        nibbles = np.stack([a.data & 15, a.data >> 4 & 15], -1).reshape(16, 64).astype(int)
        values = np.concatenate([sizes, -sizes])[nibbles]
    scale, b = probe.input("i8", (16, 2), 125, 127), whole_numbers(probe, "bf16", (64, 16))
    c = whole_numbers(probe, "f32", (16, 16))
    expected = (values * np.repeat(2.0 ** (scale.data - 127), 32, 1)) @ b.data + c.data
    text = f"tt.dot_scaled {a} scale {scale}, {b}, {c} lhs = {format} rhs = bf16"
    probe.result(f"{text} : {a.type}, {scale.type} * {b.type} -> $R", "f32", expected, atol=1e-3)


@tests("tt.load", "tt.store", "tt.addptr", "tt.ptr_to_int", "tt.int_to_ptr")
def masked_copy(probe, type):
    data, before = probe.draw(type, (64,)), probe.draw(type, (64,))
    reads, writes, other = probe.input("i1"), probe.input("i1"), probe.input(type)
    source, pointers = probe.pointers(probe.buffer(type, data), type, (64,))
    addresses = probe.let(f"tt.ptr_to_int {source} : {pointers} -> tensor<64xi64>")
    source = probe.let(f"tt.int_to_ptr {addresses} : tensor<64xi64> -> {pointers}")
    loaded = probe.let(f"tt.load {source}, {reads}, {other} : {pointers}")
    expected = np.where(writes.data, np.where(reads.data, data, other.data), before)
    target, _ = probe.pointers(probe.buffer(type, before, expected), type, (64,))
    probe.lines.append(f"tt.store {target}, {loaded}, {writes} : {pointers}")


def padded(data):
    return np.pad(data, (0, 32), constant_values=0)


@tests("tt.make_tensor_ptr", "tt.advance")
def block_pointer(probe, type):
    data, tile = probe.draw(type, (5, 20)), tensor(SHAPE, type)
    rows, columns, one = (probe.constant(x, "i64") for x in (5, 20, 1))
    at, base = probe.constant(1), probe.buffer(type, data)
    parts = f"{base}, [{rows}, {columns}], [{columns}, {one}], [{at}, {at}]"
    window = probe.let(f"tt.make_tensor_ptr {parts} {{order = array<i32: 1, 0>}} : <{tile}>")
    window = probe.let(f"tt.advance {window}, [{at}, {at}] : <{tile}>")
    text = f"tt.load {window} {{boundaryCheck = array<i32: 0, 1>, padding = 1 : i32}}"
    probe.result(f"{text} : !tt.ptr<{tile}>", type, padded(data)[2:6, 2:34])


def descriptor(probe, type, data, block, expected=None):
    base, tile = probe.buffer(type, data, expected), tensor(block, type)
    rows, columns = (probe.constant(x) for x in data.shape)
    stride, one = probe.constant(data.shape[1], "i64"), probe.constant(1, "i64")
    parts = f"{base}, [{rows}, {columns}], [{stride}, {one}]"
    made = probe.let(f"tt.make_tensor_descriptor {parts} : <{type}>, <{tile}>")
    return made, f"!tt.tensordesc<{tile}>"


@tests("tt.make_tensor_descriptor", "tt.descriptor_load", "tt.descriptor_store")
def descriptor_tiles(probe, type):
    data, x, at = probe.draw(type, (5, 20)), probe.input(type, SHAPE), probe.constant(2)
    expected = data.copy()
    expected[2:, 2:] = x.data[:3, :18]
    window, kind = descriptor(probe, type, data, SHAPE, expected)
    text = f"tt.descriptor_load {window}[{at}, {at}] : {kind} -> $R"
    probe.result(text, type, padded(data)[2:6, 2:34])
    probe.lines.append(f"tt.descriptor_store {window}[{at}, {at}], {x} : {kind}, {x.type}")


@tests("tt.descriptor_gather", "tt.descriptor_scatter")
def descriptor_rows(probe, type):
    data, x, at = probe.draw(type, (5, 20)), probe.input(type, SHAPE), probe.constant(2)
    rows, expected = probe.load("i32", [4, 0, 2, 9]), data.copy()
    expected[[4, 0, 2], 2:] = x.data[:3, :18]
    window, kind = descriptor(probe, type, data, (1, 32), expected)
    place, types = f"{window}[{rows}, {at}]", f"{kind}, {rows.type}, i32"
    text = f"tt.descriptor_gather {place} : ({types}) -> $R"
    probe.result(text, type, padded(data)[rows.data, 2:34])
    probe.lines.append(f"tt.descriptor_scatter {place}, {x} : {types}, {x.type}")


@tests("tt.descriptor_reduce")
def descriptor_reduce(probe, type):
    data, x, at = probe.draw(type, SHAPE), probe.input(type, SHAPE), probe.constant(0)
    window, kind = descriptor(probe, type, data, SHAPE, each(min, data, x.data))
    probe.lines.append(f"tt.descriptor_reduce min, {window}[{at}, {at}], {x} : {kind}, {x.type}")


def atomic_target(probe, type, before, after):
    return probe.pointers(probe.buffer(type, before, after), type, before.shape)


@tests("tt.atomic_rmw")
def atomic_update(probe, type):
    kinds = {"max": max, "min": min, "exch": lambda old, new: new}
    if type in FLOATS:
        kinds["fadd"] = operator.add
    else:
        kinds |= {
            "add": operator.add,
            "and": operator.and_,
            "or": operator.or_,
            "xor": operator.xor,
        }
        kinds["umax"] = lambda *xs: max(encode(x, type) for x in xs)
        kinds["umin"] = lambda *xs: min(encode(x, type) for x in xs)
    x, mask = whole_numbers(probe, type, (8,)), probe.load("i1", np.arange(8) < 7)
    for kind, function in kinds.items():
        before = probe.draw("i8", (8,), -9, 9)
        after = np.where(mask.data, each(function, before, x.data), before)
        target, pointers = atomic_target(probe, type, before, after)
        text = f"tt.atomic_rmw {kind}, relaxed, gpu, {target}, {x}, {mask}"
        old = probe.let(f"{text} : ({pointers}, {x.type}, {mask.type}) -> {x.type}")
        text = f"arith.select {mask}, {old}, {x} : {mask.type}, $R"
        probe.result(text, type, np.where(mask.data, before, x.data))


@tests("tt.atomic_cas")
def compare_and_swap(probe, type):
    guess, new = whole_numbers(probe, type, (16,)), probe.input(type, (16,))
    before = probe.draw("i8", (16,), -1, 1)
    target, pointers = atomic_target(
        probe, type, before, np.where(before == guess.data, new.data, before)
    )
    text = f"tt.atomic_cas acq_rel, gpu, {target}, {guess}, {new} : ({pointers}, $R, $R) -> $R"
    probe.result(text, type, before)


@tests("tt.atomic_load", "tt.atomic_store")
def atomic_copy(probe, type):
    before, new = probe.draw(type, (8,)), probe.input(type, (8,))
    target, pointers = atomic_target(probe, type, before, new.data)
    probe.result(f'"tt.atomic_load"({target}) : ({pointers}) -> $R', type, before)
    probe.lines.append(f'"tt.atomic_store"({target}, {new}) : ({pointers}, {new.type}) -> ()')


@tests("tt.atomic_poll")
def poll(probe, type):
    x, timeout = probe.input(type, ()), probe.constant(5, "i64")
    equal, other = probe.buffer(type, x.data), probe.buffer(type, x.data + 1)
    types = f"!tt.ptr<{type}>, {type}"
    probe.result(f'"tt.atomic_poll"({equal}, {x}) : ({types}) -> i1', "i1", 1)
    probe.result(f'"tt.atomic_poll"({other}, {x}, {timeout}) : ({types}, i64) -> i1', "i1", 0)


@tests("scf.for", "scf.while")
def swapping_loops(probe, type):
    x, y, trips = probe.input(type), probe.input(type), probe.load("i32", 3)
    zero, one, pair, t = probe.constant(0), probe.constant(1), probe.fresh(), x.type
    probe.lines.append(f"""
        {pair}:2 = scf.for %i = {zero} to {trips} step {one} iter_args(%a = {x}, %b = {y}) -> ({t}, {t}) : i32 {{
          scf.yield %b, %a : {t}, {t}
        }}
        {pair}_:3 = scf.while (%i = {trips}, %a = {x}, %b = {y}) : (i32, {t}, {t}) -> (i32, {t}, {t}) {{
          %more = arith.cmpi sgt, %i, {zero} : i32
          scf.condition(%more) %i, %a, %b : i32, {t}, {t}
        }} do {{
        ^bb0(%i: i32, %a: {t}, %b: {t}):
          %left = arith.subi %i, {one} : i32
          scf.yield %left, %b, %a : i32, {t}, {t}
        }}""")
    probe.expect(f"{pair}#0", type, y.data)
    probe.expect(f"{pair}_#2", type, x.data)


@tests("scf.if", "scf.index_switch")
def choices(probe, type):
    x, y, key, flag = (
        probe.input(type),
        probe.input(type),
        probe.load("i32", 7),
        probe.load("i1", 0),
    )
    first, second = (f"{{ scf.yield {v} : $R }}" for v in (x, y))
    probe.result(f"scf.if {flag} -> ($R) {first} else {second}", type, y.data)
    index = probe.let(f"arith.index_cast {key} : i32 to index")
    probe.result(
        f"scf.index_switch {index} -> $R case 2 {first} case 7 {second} default {first}",
        type,
        y.data,
    )


@tests("tt.call", "cf.br", "cf.cond_br", "cf.switch")
def branches(probe, type):
    x, y, key, flag = (
        probe.input(type),
        probe.input(type),
        probe.load("i32", 7),
        probe.load("i1", 1),
    )
    name, t = probe.fresh("@"), x.type
    probe.functions.append(f"""
        tt.func private {name}(%x: {t}, %y: {t}, %key: i32, %flag: i1) -> {t} {{
          cf.cond_br %flag, ^switch, ^end(%x : {t})
        ^switch:
          cf.switch %key : i32, [default: ^end(%x : {t}), 7: ^seven]
        ^seven:
          cf.br ^end(%y : {t})
        ^end(%result: {t}):
          tt.return %result : {t}
        }}""")
    probe.result(f"tt.call {name}({x}, {y}, {key}, {flag}) : ($R, $R, i32, i1) -> $R", type, y.data)


@tests("tt.print")
def show(probe, type):
    x = probe.load(type, [1.5 if type in FLOATS else -3] * 2)
    signs = f"array<i32: {int(width(type) > 1)}>"
    probe.lines.append(f'tt.print "{type}: " {{isSigned = {signs}}} : {x} : {x.type}')
    probe.printed.append(f"{type}: {1 if type == 'i1' else x.data[0]}")


@tests("tt.assert", "llvm.intr.assume", "gpu.barrier")
def statements(probe, type):
    flag = probe.load(type, 1)
    probe.lines += [f'tt.assert {flag}, "set" : i1', f"llvm.intr.assume {flag} : i1", "gpu.barrier"]
    probe.expect(flag.name, type, 1)


listed = [
    x for part in ("Shapes, reductions and products", "Memory", "Control") for x in entries(part)
]
assert {name for name, _ in listed} == set(TESTS)
check([x for x in listed if TESTS[x[0]]], lambda probe, name, type: TESTS[name](probe, type))
