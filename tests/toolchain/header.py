# A header is valid C and C++ whatever the kernel's names are, and matches the object's layout.
# RUN: %python %s %t
from pathlib import Path

from support import tool, trihex

Path("odd.ttir").write_text(r"""tt.func public @"9 */ #error ??/\0A%s\22"(
    %arg0: i8 loc("int"), %arg1: !tt.ptr<f16> {tt.divisibility = 16 : i32} loc("a*/b"),
    %arg2: !tt.ptr<f16> loc("a*/b"), %arg3: i64 loc("class"), %arg4: i1 loc("INT32_MAX")) {
  %x = tt.load %arg1 : !tt.ptr<f16>
  tt.store %arg2, %x : !tt.ptr<f16>
  tt.return
}""")
trihex("compile", "odd.ttir", "--header=odd.h")
trihex("compile", "odd.ttir", "--header=k.h", "--name=k")
header = Path("k.h").read_text()
assert "const uint16_t *a__b;" in header and "16-byte aligned" in header, header
assert "\n    uint16_t *a__b_2;" in header and "K_SERIAL 0" in header, header

Path("user.c").write_text("""#include "odd.h"
    #include "k.h"
    #include "k.h"
    typedef char layout[sizeof(struct k_args) == 32 && sizeof(struct trihex_launch) == 32 ? 1 : -1];
    int64_t get(struct k_args *args) { return args->int_ + args->class_; }\n""")
for language in "c89", "c23", "c++20":
    strict = [f"-std={language}", "-x", "c++" if "+" in language else "c", "-pedantic", "-Werror"]
    target = ["--target=hexagon-unknown-none-elf", "-ffreestanding", "-nostdlibinc"]
    tool("clang", *target, *strict, "-Wall", "-fsyntax-only", "user.c")
