# The kernels of an image share one copy of each routine, and a single object holds its own.
# RUN: %python %s %t
from pathlib import Path

from support import WAVE, symbols, tool, trihex


def copies_of_sine(path):
    return sum(
        name == "sin" or name.endswith("_sin") and "kernel" not in name
        for name in symbols(path, "--defined-only")
    )


for name in "abcde":
    trihex("compile", WAVE, f"--name={name}", "-o", f"{name}.o")
assert symbols("a.o", "-g") == ["a_run"] and copies_of_sine("a.o") == 1
# An object of another version does not carry what this version's routines can be linked with.
tool("llvm-objcopy", "--wildcard", "--remove-section=.trihex.*", "c.o")

trihex("image", "a.o", "b.o", "c.o", f"f={WAVE}", "--kind=lib", "-o", "libone.a")
trihex("image", "d.o", "e.o", "--kind=lib", "-o", "libtwo.a")
assert (copies_of_sine("libone.a"), copies_of_sine("libtwo.a")) == (2, 1)
assert "s_sin.c" in Path("libtwo.a.notices").read_text()
whole = ["--whole-archive", "libone.a", "libtwo.a"]
tool("ld.lld", "-shared", "-z", "defs", "-z", "text", *whole, "-o", "both.so")
assert not [name for name in symbols("both.so", "-D") if "sin" in name]

# No kernel calls the vendor's sine.
Path("main.c").write_text("""#include "one.h"
    #include "two.h"
    #include <trihex/board.h>
    double sin(double x) { return x; }
    #define FAILS(k) (x = 1, k##_run(&(struct k##_args){&x, 22, 7}, &launch, 0, 1) || (int)(x * 100) != 384)
    int main(void) {
        struct trihex_launch launch = trihex_board_launch(1, 1, 1);
        double x;
        return FAILS(a) || FAILS(b) || FAILS(c) || FAILS(d) || FAILS(e) || FAILS(f);
    }""")
trihex("image", "main.c", "libone.a", "libtwo.a", "--kind=sim", "-o", "main.elf")
trihex("sim", "main.elf")
