# A shared object has the layout that QuRT's loader wants, and runs wherever it is put.
# RUN: %python %s %t
import re
import subprocess
from pathlib import Path

from support import IMAGE_INPUTS, ROOT, SCALE, scale_case, symbols, tool, trihex, wave_case

scale_case("cases/scale")
wave_case("cases/wave")
trihex("image", SCALE, "--cases", "cases", "--kind=so", "-o", "libkernels.so")
assert "scale_run" in Path("kernels.h").read_text()
assert symbols("libkernels.so", "-D") == ["kernels_selftest", "scale_run", "trihex_run_grid"]

layout = tool("llvm-readelf", "--segments", "--dynamic", "libkernels.so")
loads = re.findall(r"LOAD +(0x\w+) (0x\w+) \S+ \S+ \S+ (R E|RW ) 0x1000\n", layout)
assert [flags for _, _, flags in loads] == ["R E", "RW "] and layout.count("LOAD") == 2, layout
assert all(int(offset, 16) % 4096 == int(address, 16) % 4096 == 0 for offset, address, _ in loads)
assert "(HASH)" in layout and "SYMBOLIC" in layout
assert not re.search("GNU_HASH|RELRO|TEXTREL|NEEDED|FLAGS_1", layout), layout
assert re.search(r"\(HEXAGON_VER\) +3\n", layout) and "soname: [libkernels.so]" in layout, layout

# The SONAME is what a skel that links with the library asks the loader for, so it has no folder.
for output, soname in ("cases/@other.so.1", "@other.so.1"), ("-", "libpiped.so"):
    with open("piped", "wb") as piped:
        command = ["trihex", "image", SCALE, "--kind=so", "--name=piped", "-o", output]
        subprocess.run(command, stdout=piped, check=True)
    dynamic = tool("llvm-readelf", "--dynamic", "piped" if output == "-" else output)
    assert f"soname: [{soname}]" in dynamic, dynamic

loader = [str(IMAGE_INPUTS / "loader.c"), f"-I{ROOT}"]
trihex("image", *loader, "--kind=sim", "--threads=4", "-o", "loader.elf")
with open("libkernels.so") as library:
    assert trihex("sim", "loader.elf", stdin=library).stdout.count("2 passed, 0 failed\n") == 2

Path("skel.c").write_text("int qurt_hvx_lock(int); int call(void) { return qurt_hvx_lock(1); }")
trihex(
    "image", "skel.c", "--kind=so", "-o", "skel.so", out="needs from the firmware: qurt_hvx_lock"
)
