# Loads and stores of any stride, count and alignment. Each buffer fills whole pages between
# unmapped ones, and the live bytes lie in its first or last line.
# RUN: %python %s %t
import numpy as np
from probes import INTEGERS, LANES, any_bits, launch, rng, size, vectors

BYTES = 1 << 18
STEPS = (1, 1, 1, 1, 1, 2, 3, 4, 5, 6, 8, 12, 16, 17, 0, -1, -1, -2, -3)


class Kernel:
    """Scalars and masks that only a run may know are read from the middle of %in."""

    def __init__(self):
        self.data = any_bits("i8", BYTES).view("u1")
        self.out = any_bits("i8", BYTES).view("u1")
        self.want = self.out.copy()
        self.free = BYTES // 4
        self.body = ""

    def reserve(self, count):
        self.free += -(-count // 128) * 128
        assert self.free < BYTES * 3 // 4
        return self.free - -(-count // 128) * 128

    def hidden(self, name, values):
        at = self.reserve(values.nbytes)
        self.data[at : at + values.nbytes] = values.view("u1")
        return f"%{name}_at = llvm.getelementptr %in[{at}] : (!llvm.ptr) -> !llvm.ptr, i8\n"

    def number(self, name, value, is_known):
        if is_known:
            return f"%{name} = arith.constant {value} : i32\n"
        return (
            self.hidden(name, np.array([value], "i4"))
            + f"%{name} = llvm.load %{name}_at : !llvm.ptr -> i32\n"
        )

    def add(self, stores, type, lanes, offsets, live, setup, operation, alignment):
        """`operation` moves %v at %p, whose lane i is offsets[i] bytes further on."""
        width = size(type)
        low, high = (offsets[live].min(), offsets[live].max() + width) if live.any() else (0, width)
        gap = rng.integers(0, 128 // width) * width
        start = (
            -((low - gap) // alignment * alignment)
            if rng.random() < 0.5
            else (BYTES - high - gap) // alignment * alignment
        )
        places = (start + offsets[live])[:, None] + np.arange(width)
        whole = self.reserve(lanes * width)
        here, there = ("%out", "%in") if stores else ("%in", "%out")
        text = f"""{setup}%size = arith.constant {width} : i32
            %p = llvm.getelementptr {here}[{start}] : (!llvm.ptr) -> !llvm.ptr, i8
            %q = llvm.getelementptr {there}[{whole}] : (!llvm.ptr) -> !llvm.ptr, i8\n"""
        if stores:
            text += f'%v = "hvx.load"(%q, %size) {{aligned}} : (!llvm.ptr, i32) -> <T>\n{operation}'
            self.want[places] = self.data[whole : whole + lanes * width].reshape(lanes, width)[live]
        else:
            text += (
                f'{operation}\n"hvx.store"(%v, %q, %size) {{aligned}} : (<T>, !llvm.ptr, i32) -> ()'
            )
            loaded = np.zeros((lanes, width), "u1")
            loaded[live] = self.data[places]
            self.want[whole : whole + loaded.size] = loaded.ravel()
        if stores:  # keeps both ends, before a later store covers them
            for line in {
                max(places.min(initial=BYTES - 128) // 128 * 128, 0),
                places.max(initial=0) // 128 * 128,
            }:
                copy = self.reserve(128)
                self.want[copy : copy + 128] = self.want[line : line + 128]
                text += f"""\n%from{line} = llvm.getelementptr %out[{line}] : (!llvm.ptr) -> !llvm.ptr, i8
                    %to{line} = llvm.getelementptr %out[{copy}] : (!llvm.ptr) -> !llvm.ptr, i8
                    %line{line} = "hvx.load"(%from{line}, %1) {{aligned}} : (!llvm.ptr, i32) -> vector<128xi8>
                    "hvx.store"(%line{line}, %to{line}, %1) {{aligned}} : (vector<128xi8>, !llvm.ptr, i32) -> ()"""
        self.body += vectors(
            f"scf.for %once = %0 to %1 step %1 : i32 {{ {text} }}\n".replace("<T>", f"<{type}>"),
            lanes,
        )


def strided(kernel, stores, type, lanes):
    step = int(rng.choice(STEPS))
    while abs(step) * lanes * size(type) > BYTES // 8:
        step //= 2
    count = int(rng.choice([1, lanes, rng.integers(1, lanes), rng.integers(1, lanes)]))
    is_aligned = rng.random() < 0.3
    setup = kernel.number("stride", step * size(type), rng.random() < 0.9) + kernel.number(
        "count", count, rng.random() < 0.5
    )
    flag = "{aligned}" if is_aligned else ""
    operation = (f'"hvx.store"(%v, %p, %stride, %count) {flag} : (<T>, !llvm.ptr, i32, i32) -> ()' if stores else
                 f'%v = "hvx.load"(%p, %stride, %count) {flag} : (!llvm.ptr, i32, i32) -> <T>')  # fmt: skip
    alignment = min(128, lanes * size(type)) if is_aligned else size(type)
    kernel.add(
        stores,
        type,
        lanes,
        np.arange(lanes) * step * size(type),
        np.arange(lanes) < count,
        setup,
        operation,
        alignment,
    )


def masked(kernel, stores, type, lanes):
    live = rng.random(lanes) < rng.choice([0, 0.03, 0.5])
    live[: rng.integers(lanes // 2)] = False
    setup = (
        kernel.hidden("mask", live)
        + """%bytes = "hvx.load"(%mask_at, %1) : (!llvm.ptr, i32) -> <i8>
        %mask = arith.trunci %bytes : <i8> to <i1>\n%zero = arith.constant dense<0> : <T>\n"""
    )
    offsets = np.arange(lanes) * size(type)
    operation = ('"hvx.store_masked"(%v, %p, %mask) : (<T>, !llvm.ptr, <i1>) -> ()' if stores else
                 '%v = "hvx.load_masked"(%p, %mask, %zero) : (!llvm.ptr, <i1>, <T>) -> <T>')  # fmt: skip
    if stores and rng.random() < 0.3:
        offsets = rng.integers(0, lanes, lanes) * size(type)
        setup += kernel.hidden("offsets", offsets.astype("i4"))
        operation = """%four = arith.constant 4 : i32
            %offsets = "hvx.load"(%offsets_at, %four) : (!llvm.ptr, i32) -> <i32>
            %base = llvm.ptrtoint %p : !llvm.ptr to i32\n%bases = vector.broadcast %base : i32 to <i32>
            %at = arith.addi %bases, %offsets : <i32>\n"hvx.scatter"(%v, %at, %mask) : (<T>, <i32>, <i1>) -> ()"""
    kernel.add(stores, type, lanes, offsets, live, setup, operation, size(type))


for type, board in zip(INTEGERS, rng.permutation(["v66", "v68", "v73", "v75"])):
    kernel = Kernel()
    for lanes in LANES:
        for stores in False, True:
            for access in strided, strided, strided, strided, masked:
                access(kernel, stores, type, lanes)
    got = launch(type, kernel.body, kernel.data.tobytes(), kernel.out.tobytes(), "--board", board)
    assert (got == kernel.want).all(), (type, np.flatnonzero(got != kernel.want))
