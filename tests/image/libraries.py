# Libraries link with each other and with a vendor's libc and builtins, and clash with none.
# RUN: %python %s %t
import os
from pathlib import Path

from support import CALLER, CALLER_SAYS, COUNT, SCALE, WAVE, symbols, tool, trihex, wave_case

trihex("image", SCALE, WAVE, COUNT, "--kind=lib", "-o", "libkernels.a")
assert sorted(os.listdir()) == [
    "kernels.h",
    *(f"libkernels.a{s}" for s in ("", ".map", ".notices")),
]
trihex("image", CALLER, "-I.", "libkernels.a", "--kind=sim", "-o", "caller.elf", "--threads=2")
trihex("sim", "caller.elf", out=CALLER_SAYS)

wave_case("case")
trihex("image", WAVE, "--prefix=other_", "--cases", "case", "--kind=lib", "-o", "libother.a")
exported = [name for name in symbols("libother.a", "-g", "--defined-only") if name[-1] != ":"]
assert exported == ["other_selftest", "other_wave_run", "trihex_linux_run", "trihex_run_grid"]

# If a kernel called the vendor's routines, the self-test would fail.
Path("vendor.c").write_text("""#include "kernels.h"
    #include "other.h"
    #include <trihex/board.h>
    double sin(double x) { return x; }
    long long __hexagon_divdi3(long long n, long long d) { return n + d; }
    int main(void) {
        struct trihex_launch launch = trihex_board_launch(1, 1, 1);
        _Alignas(128) static char scratch[OTHER_MAX_SCRATCH_BYTES + 1];
        launch.scratch = scratch;
        double x = 1;
        wave_run(&(struct wave_args){&x, 22, 7}, &launch, 0, 1);
        return other_selftest(&launch, 0) + ((int)x != 3);
    }""")
trihex("image", "vendor.c", "libkernels.a", "libother.a", "--kind=sim", "-o", "vendor.elf")
trihex("sim", "vendor.elf", out="PASS case\n")
whole = ["--whole-archive", "libkernels.a", "libother.a"]
tool("ld.lld", "-shared", "-z", "defs", "-z", "text", *whole, "-o", "both.so")

for language in "c89", "c17", "c++17":
    strict = [f"-std={language}", "-x", "c++" if "+" in language else "c", "-pedantic", "-Werror"]
    tool("clang", *strict, "-Wall", "-fsyntax-only", "-include", "kernels.h", "other.h")

# Notices name newlib only if it is there.
trihex("image", COUNT, "--kind=lib", "-o", "libsmall.a")
assert "newlib" not in Path("libsmall.a.notices").read_text()
assert "s_sin.c" in Path("libkernels.a.notices").read_text()

# The runtime's core: threads, and a kernel that does next to nothing but launch and print.
Path("hello.ttir").write_text("""tt.func public @hello(%x: f32, %n: i64) {
    tt.print "x" {hex = false, isSigned = array<i32: 0, 1>} : %x, %n : f32, i64
    tt.return }""")
table = trihex("image", "hello.ttir", "--kind=lib", "-o", "libhello.a").stdout
assert 1000 < int(table.split("in all: ")[1].split()[0]) < 4096, table

# C is compiled against the new header, not the one that the last build left beside it.
Path("user.c").write_text('#include "mine.h"\n_Static_assert(K_SERIAL == SERIAL, "old header");\n')
for serial, kernel in enumerate([SCALE, COUNT]):
    trihex("image", f"k={kernel}", "user.c", f"-DSERIAL={serial}", "--kind=lib", "-o", "libmine.a")
