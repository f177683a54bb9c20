# `trihex image` names what is wrong, and then writes nothing.
# RUN: %python %s %t
import os
from pathlib import Path

from support import COUNT, SCALE, board, probe_case, scale_case, trihex

Path("broken.ttir").write_text("\ntt.func public @f() { oops }")
Path("broken.c").write_text("\nint main(void) { return x; }")
Path("heap.c").write_text("#include <stdlib.h>\nvoid *p;\nint main(void) { p = malloc(4); }")
Path("one.c").write_text("int twin;")
Path("two.c").write_text("int twin;")
Path("mine.h").write_text("/* Written by hand. */")
Path("host.o").write_bytes(b"\x7fELF\x02" + bytes(100))
os.mkdir("nothing")
scale_case("short", target={"size": 3})
trihex("compile", probe_case("probe") + "/kernel.mlir", "-o", "probe.o")
tiny = board(scratch_limit=64)
before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

LIB, SIM = ["--kind=lib", "-o", "libk.a"], ["--kind=sim", "-o", "k.elf"]
for status, message, *arguments in (
    (2, "at least one input", *LIB),
    (2, "needs --kind", SCALE, "-o", "k.a"),
    (2, "needs -o", SCALE, "--kind=lib"),
    (2, "not 'dll'", SCALE, "--kind=dll"),
    (2, "takes a C identifier", SCALE, *LIB, "--name=a-b"),
    (2, "only a kernel's TTIR", "k=probe.o", *LIB),
    (2, "would overwrite this input", "one.c", "--kind=lib", "-o", "one.c"),
    (2, "two outputs", SCALE, *LIB, "--header=libk.a.map"),
    (1, "absent.ttir: error: cannot read", "absent.ttir", *LIB),
    (1, "broken.ttir:2:", SCALE, "broken.ttir", *LIB),
    (1, "broken.c:2:", "broken.c", *SIM),
    (1, "no .ttir file", "nothing", *LIB),
    (1, "no case.json", "--cases", "nothing", *LIB),
    (1, "cases go after --cases", "short/case.json", *LIB),
    (1, "has a length of 3", "--cases", "short", *LIB),
    (1, "not a whole Hexagon object", "host.o", *LIB),
    (1, "also the name of the kernel in", SCALE, f"Scale={COUNT}", *LIB),
    (1, "board v68 cannot run", "probe.o", "--board=v68", *LIB),
    (1, "allows 64", "probe.o", tiny, *LIB),
    (1, "has 2 HVX contexts", SCALE, "--board=qcs6490", "--threads=3", *SIM),
    (1, "needs C with a main", SCALE, *SIM),
    (1, "undefined symbol: malloc", "heap.c", *SIM),
    (1, "duplicate symbol: twin", "one.c", "two.c", *LIB),
    (1, "which trihex did not write", SCALE, "--kind=lib", "-o", "libmine.a"),
    (1, "cannot write", SCALE, *LIB, "--header=absent/k.h"),
):
    result = trihex("image", *arguments, status=status, err=message)
    assert "/trihex-" not in result.stderr, result.stderr
    assert before == {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
