# Small tables are looked up in registers, and nothing is read past the entries in use.
# RUN: %python %s %t
from types import SimpleNamespace

from flat import Kernel, Value, check, noise

COUNT = 16384


def by_bytes(name, type, entries=256, count=COUNT):
    k = Kernel(count)
    x = k.load((noise(count, "i32") % entries).astype("u1"), k.index)
    return k.case(name, k.load(noise(entries, type), x.to("i32", "extui")))


def by_gather():
    k, table = Kernel(COUNT, block=2048), noise(256, "i8")
    x = k.load(noise(COUNT, "i8"), k.index).to("i32", "extui")
    entries = k.emit("tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>")
    at, tensor = k.pointers(
        "i8", SimpleNamespace(name=entries, tensor="tensor<256xi32>"), data=table
    )
    text = f"""tt.gather {k.emit(f"tt.load {at} : {tensor}")}[{x.name}] {{axis = 0 : i32}}
        : (tensor<256xi8>, {x.tensor}) -> tensor<2048xi8>"""
    return k.case("gather", Value(k, text, table[x.data]))


def by_signed_bytes():
    """The table starts at the lowest index in use."""
    k = Kernel(3001)
    x = k.load((noise(3001, "i32") % 40 - 9).astype("u1"), k.index)
    return k.case("signed", k.load(noise(40, "i8"), x.to("i32", "extsi") + 9))


def masked(name, limit):
    k = Kernel(3001)
    x = k.load(noise(3001, "i8"), k.index).to("i32", "extui")
    return k.case(name, k.load(noise(max(limit, 1), "i8"), x, x < limit))


def by_nibbles_for_each_row():
    k = Kernel(8 * 512)
    x = (k.load(noise(8 * 512, "i8"), k.index) & 15).to("i32", "extui")
    return k.case("rows", k.load(noise(8 * 16, "f32"), k.index // 512 * 16 + x))


VECTORS = COUNT // 128
check({by_bytes("bytes", "i8"): 12 * VECTORS, by_gather(): 12 * VECTORS})
check({by_bytes("halves", "f16"): 50 * VECTORS})
edges = [
    by_bytes("short", "i8", 5, 3001),
    by_signed_bytes(),
    masked("some", 100),
    masked("none", 0),
]
edges = dict.fromkeys([*edges, by_nibbles_for_each_row()])
check(edges)
check(edges, "--misalign", "--board=v66")
