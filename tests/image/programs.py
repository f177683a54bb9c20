# --kind=sim links kernels, as TTIR, objects or a folder, with C that runs them on threads.
# RUN: %python %s %t
import os
from pathlib import Path

from support import CALLER, CALLER_SAYS, COUNT, IMAGE_INPUTS, SCALE, WAVE, symbols, tool, trihex

LINK = ["--kind=sim", "--name=kernels", "-o", "a program.elf"]

table = ["scale\n", "count (serial)\n", "bytes of code", "1 thread, each with"]
trihex("image", SCALE, WAVE, COUNT, CALLER, *LINK, out=table)
assert sorted(os.listdir()) == ["a program.elf", "a program.elf.map", "a program.elf.notices"]
trihex("sim", "a program.elf", out="threads 1, " + CALLER_SAYS)

link_map = Path("a program.elf.map").read_text()
assert (
    "caller.o:(.text.main)" in link_map and "scale_run" in link_map and "/trihex-" not in link_map
)
notices = Path("a program.elf.notices").read_text()
assert all(text in notices for text in ("Apache License", "vfprintf.c", "s_sin.c", "Sun Micro"))

# No heap, and no math that nothing calls.
names = symbols("a program.elf")
assert "printf" in names and not [n for n in names if "alloc" in n or "sbrk" in n or "tanh" in n]

trihex("compile", WAVE, "--board=v68")
trihex("image", SCALE, "wave.o", COUNT, SCALE, CALLER, *LINK, "--board=sa8775p", "-g")
trihex("sim", "a program.elf", out="threads 4, " + CALLER_SAYS)
trihex("sim", "--profile", "a program.elf", err="; caller.c:")

trihex("image", str(IMAGE_INPUTS), CALLER, *LINK, "--board=v66", "--threads=3")
assert tool("qemu-hexagon", "a program.elf") == "threads 3, " + CALLER_SAYS

# -I, -D, assembly, HVX intrinsics, and a kernel's own header.
os.mkdir("more headers")
Path("more headers/six.h").write_text("#define SIX 6\n")
Path("seven.S").write_text(".globl seven\nseven: { r0 = #SEVEN; jumpr r31 }\n")
Path("main.c").write_text("""#include "six.h"
    #include "twice.h"
    #include <hexagon_types.h>
    #include <hvx_hexagon_protos.h>
    int seven(void);
    int main(void) { return SIX * Q6_V_vsplat_R(seven())[3] + TWICE_SERIAL; }""")
trihex("image", f"twice={SCALE}", "main.c", "seven.S", "-Imore headers", "-DSEVEN=7", *LINK)
trihex("sim", "a program.elf", status=42)
