# Code for a later architecture than the board's is refused, in whatever file it comes.
# RUN: %python %s %t
import os
from pathlib import Path

from support import SCALE, board, tool, trihex

os.mkdir("sub")
Path("main.c").write_text("int later(void); int main(void) { return later(); }")
Path("later.c").write_text("int later(void) { return 42; }")
Path("other.c").write_text("int other(void) { return 1; }")
Path("odd.txt").write_text("odd")
LONG = "sub/a member with a long name.o"


def compile_c(source, output, *flags):
    tool("clang", "--target=hexagon-unknown-none-elf", "-fPIC", *flags, "-c", source, "-o", output)


def refused(path, place, code="v69", kind="sim"):
    message = f"{place}: error: the code is for {code}, which board qcs6490 (v68) cannot run"
    options = f"--kind={kind}", "--board=qcs6490", "-o", "refused"
    trihex("image", "main.c", path, *options, status=1, err=message)
    assert not os.path.exists("refused")


def accepted(path, arch):
    trihex("image", "main.c", path, "--kind=sim", f"--board={arch}", "-o", "app.elf")
    trihex("sim", f"--board={arch}", "app.elf", status=42)


def refused_by_sim(path, code):
    message = f"{path}: error: the code is for {code}, which board v68 cannot run"
    trihex("sim", "--board=v68", path, status=1, err=message)


compile_c("other.c", "other.o", "-mv66")
compile_c("later.c", LONG, "-mv69")
refused(LONG, LONG)
for archive, flags, member in (
    ("gnu.a", [], os.path.basename(LONG)),
    ("bsd.a", ["--format=bsd"], os.path.basename(LONG)),
    ("thin.a", ["--thin"], LONG),
    ("sub/thin.a", ["--thin"], os.path.basename(LONG)),
):
    tool("llvm-ar", *flags, "rc", archive, "odd.txt", "other.o", LONG)
    refused(archive, f"{archive}({member})")
    accepted(archive, "v69")
for kind in "lib", "so":
    refused("gnu.a", f"gnu.a({os.path.basename(LONG)})", kind=kind)

# A library made from a thin archive holds the code itself.
tool("llvm-ar", "--thin", "rc", "sub/small.a", LONG)
trihex("image", "sub/small.a", "--kind=lib", "-o", "libwhole.a")
os.remove(LONG)
accepted("libwhole.a", "v69")
trihex("image", "thin.a", "--kind=lib", "-o", "libx.a", status=1, err=f"{LONG}: error: cannot read")
for length in 9, 70, len(Path("gnu.a").read_bytes()) - 2:
    Path("cut.a").write_bytes(Path("gnu.a").read_bytes()[:length])
    trihex("image", "cut.a", "--kind=lib", "-o", "libx.a", status=1, err="archive is damaged")

# Neither a later HVX nor bitcode shows in ELF flags, and an older compiler writes no attributes.
for name, flags in (
    ("hvx", ["-mv68", "-mhvx=v73"]),
    ("lto", ["-mv73", "-flto"]),
    ("bare", ["-mv73"]),
):
    compile_c("later.c", f"{name}.o", *flags)
    if name == "bare":
        tool("llvm-objcopy", "-R", ".hexagon.attributes", "bare.o")
    tool("llvm-ar", "rc", f"{name}.a", f"{name}.o")
    refused(f"{name}.a", f"{name}.a({name}.o)", "v73")
    accepted(f"{name}.a", "v73")
    refused_by_sim("app.elf", "v73")

# Nor does anything in the flags of a program with an object for a tiny core.
compile_c("later.c", "tiny.o", "-mv67t")
accepted("tiny.o", "v73")
refused_by_sim("app.elf", "v73")

# trihex's own libraries and shared objects.
trihex("image", SCALE, "--board=v69", "--kind=lib", "-o", "libscale.a")
refused("libscale.a", "libscale.a(0-scale.o)")
no_hvx = board(hvx_contexts=0), "--kind=lib", "-o", "libx.a"
trihex("image", "libscale.a", *no_hvx, status=1, err="(0-scale.o): error: the code is for v69 with")
trihex("image", SCALE, "--board=v69", "--kind=so", "-o", "libscale.so")
refused("libscale.so", "libscale.so")
refused_by_sim("libscale.so", "v69")

# A program holds nothing later than its board, and with no --board, `sim` runs that of any board.
for arch in "v66", "v68", "v79", "v81", "v75":
    accepted("later.c", arch)
    trihex("sim", "app.elf", status=42)
trihex("sim", "--board=v73", "app.elf", status=1, err="for v75, which board v73 cannot run")
compile_c("later.c", "v79.o", "-mv79")
tool("ld.lld", "-e", "later", "v79.o", "-o", "v79.elf")
trihex("sim", "--board=v75", "v79.elf", status=1, err="for v79, which board v75 cannot run")
