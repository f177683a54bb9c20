# A scalar argument reaches the kernel with exactly the right bits.
# RUN: %python %s %t
from support import expect_messages, npy, write_case

SCALARS = [
    ("i64", -(2**63), 2**63), ("i64", 2**53 + 1, 2**53 + 1), ("i64", str(2**64 - 1), 2**64 - 1),
    ("i32", -1, 0xFFFFFFFF), ("i32", 2**32 - 1, 0xFFFFFFFF), ("i8", -128, 0x80), ("i1", True, 1),
    ("f64", 0.1, 0x3FB999999999999A), ("f64", 5e-324, 1), ("f32", 0.1, 0x3DCCCCCD),
    ("f32", 3, 0x40400000), ("f32", -0.0, 0x80000000), ("f32", "-inf", 0xFF800000),
    ("f32", "nan", 0x7FC00000), ("f16", 2049, 0x6800), ("f16", 2051, 0x6802), ("f16", 4095, 0x6C00),
    ("f16", 2**-24, 1), ("bf16", 1.5, 0x3FC0), ("f8E4M3FN", 448, 0x7E), ("f8E5M2FNUZ", -0.0, 0),
]  # fmt: skip
BITS = {"i1": 8, "i8": 8, "f16": 16, "bf16": 16, "i32": 32, "f32": 32, "i64": 64, "f64": 64}


def case(folder, scalars):
    """The kernel stores each scalar's bits, widened, in `out`."""
    arguments, body, offset = '{name = "out", type = i64, pointer, written}', "", 4
    for i, (element, _, _) in enumerate(scalars):
        bits = BITS.get(element, 8)
        offset += -offset % (bits // 8)
        arguments += f', {{name = "a{i}", type = {element}}}'
        body += f"""%p{i} = llvm.getelementptr %args[{offset}] : (!llvm.ptr) -> !llvm.ptr, i8
            %q{i} = llvm.getelementptr %out[{i}] : (!llvm.ptr) -> !llvm.ptr, i64
            %v{i} = llvm.load %p{i} : !llvm.ptr -> i{bits}
            llvm.store %v{i}, %q{i} : i{bits}, !llvm.ptr\n"""
        offset += bits // 8
    text = f"""module attributes {{trihex.version = "any", trihex.stage = "vector", trihex.name = "scalars",
        trihex.arguments = [{arguments}]}} {{
      func.func @trihex_row(%args: !llvm.ptr, %launch: !llvm.ptr, %b: i32, %e: i32, %y: i32,
                            %z: i32) -> i32 {{
        %out = llvm.load %args : !llvm.ptr -> !llvm.ptr
        {body}
        return %y : i32 }} }}"""
    out = {"size": len(scalars), "expect": npy([bits for _, _, bits in scalars], "<u8")}
    return write_case(folder, text, [out] + [{"value": value} for _, value, _ in scalars])


expect_messages(
    {
        case("exact", SCALARS): None,
        case("overflow", [("f16", 65520, 0)]): "has type f16, which cannot hold 65520",
        case("no_infinity", [("f8E4M3FN", "inf", 0)]): 'cannot hold "inf"',
        case("word", [("f32", "1.5x", 0)]): 'cannot hold "1.5x"',
        case("flag", [("i1", 2, 0)]): "has type i1, which cannot hold 2",
    }
)
