# The ops that move lanes, and vectors of every type carried through control flow.
# RUN: %python %s %t
import numpy as np
from probes import INTEGERS, LANES, Probe, any_bits, check, rng, size


def shuffles(type, lanes):
    a, b = any_bits(type), any_bits(type)
    rows = a.reshape(-1, lanes)
    both = np.hstack([rows, b.reshape(-1, lanes)])
    by, lane, half = rng.integers(lanes), rng.integers(lanes), rng.integers(2)
    cases = {
        f'%r = "hvx.rotate"(%a) {{by = {by} : i32}} : (<T>) -> <T>': np.roll(rows, -by, 1),
        f'%r = "hvx.spread"(%a) {{lane = {lane} : i32}} : (<T>) -> <T>': rows[:, lane].repeat(
            lanes
        ),
        f'{("%r, %odd", "%even, %r")[half]} = "hvx.unzip"(%a, %b) : (<T>, <T>) -> (<T>, <T>)': both[
            :, half::2
        ],
        """%three = arith.constant 3 : i32
        %r, %other = scf.for %j = %0 to %three step %1 iter_args(%p = %a, %q = %b) -> (<T>, <T>) : i32 {
          scf.yield %q, %p : <T>, <T> }""": b,
        """%is_first = arith.cmpi eq, %i, %0 : i32
        %r = scf.if %is_first -> (<T>) { scf.yield %a : <T> } else { scf.yield %b : <T> }""": np.concatenate(
            [a[:lanes], b[lanes:]]
        ),
        """%n, %r = scf.while (%j = %0, %p = %a) : (i32, <T>) -> (i32, <T>) {
          %goes_on = arith.cmpi eq, %j, %0 : i32
          scf.condition(%goes_on) %j, %p : i32, <T>
        } do { ^body(%j: i32, %p: <T>): scf.yield %1, %b : i32, <T> }""": b,
    }
    for text, want in cases.items():
        yield Probe(
            text.replace("<T>", f"<{type}>"), [(type, a), (type, b)], type, want.ravel(), lanes
        )


def numbered_lanes(lanes):
    index = np.arange(1024) % lanes
    yield Probe('%r = "hvx.iota"() : () -> <i32>', [], "i32", index, lanes)
    for type in INTEGERS:
        counts = np.concatenate([[0, lanes], rng.integers(0, lanes, 1024 // lanes)])[
            : 1024 // lanes
        ].repeat(lanes)
        for count, known in (
            ("llvm.load %b_at : !llvm.ptr -> i32", counts),
            ("arith.constant 21 : i32", 21),
        ):
            a = any_bits("i8")
            widen = f"arith.{'bitcast' if type == 'i8' else 'extsi'} %a : <i8> to <{type}>"
            text = f"""%n = {count}\n%m = "hvx.first_lanes"(%n) : (i32) -> <i1>\n%x = {widen}
                %k = arith.constant dense<9> : <{type}>\n%r = arith.select %m, %x, %k : <i1>, <{type}>"""
            yield Probe(
                text, [("i8", a), ("i32", counts)], type, np.where(index < known, a, 9), lanes
            )
    a = rng.random(1024) < 0.7 / lanes
    text = '%s = "hvx.any"(%a) : (<i1>) -> i1\n%r = vector.broadcast %s : i1 to <i1>'
    yield Probe(text, [("i1", a)], "i1", a.reshape(-1, lanes).any(1).repeat(lanes), lanes)


def indexed(type, lanes):
    table, mask, other = any_bits(type), any_bits("i1"), any_bits(type)
    indices = rng.integers(0, 1024, 1024)
    text = f"""%base = llvm.ptrtoint %c_base : !llvm.ptr to i32\n%bases = vector.broadcast %base : i32 to <i32>
        %at = arith.addi %bases, %a : <i32>
        %r = "hvx.gather"(%at, %b, %c) : (<i32>, <i1>, <{type}>) -> <{type}>"""
    operands = [("i32", np.where(mask, indices * size(type), 2**30)), ("i1", mask), (type, table)]
    yield Probe(text, operands, type, np.where(mask, table[indices], table), lanes)
    window = int(rng.choice([24, 128, 200, 512]))
    indices = rng.integers(0, window // size(type), 1024)
    text = f"""%one = arith.constant 1 : i32
        %start = llvm.getelementptr %b_base[3] : (!llvm.ptr) -> !llvm.ptr, {type}
        %table = "hvx.load"(%start, %one) : (!llvm.ptr, i32) -> vector<512xi8>
        %r = "hvx.lookup"(%table, %a) {{window = {window} : i32}} : (vector<512xi8>, <i32>) -> <{type}>"""
    yield Probe(
        text, [("i32", indices * size(type)), (type, other)], type, other[3 + indices], lanes
    )


check(
    "shuffles",
    [probe for type in ("i1", *INTEGERS) for lanes in LANES for probe in shuffles(type, lanes)],
)
check("lanes", [probe for lanes in LANES for probe in numbered_lanes(lanes)], "--board", "v66")
check("indexed", [probe for type in INTEGERS for lanes in LANES for probe in indexed(type, lanes)])
