# All that `make` compiles for the DSP gets LLVM's workarounds, and newlib is rebuilt with them.
# RUN: %python %s %root %t %llvm_config
import re
import subprocess
import sys
from pathlib import Path

root, scratch, llvm_config = sys.argv[1:]
listed = Path(root, "lowering/target/llvm_flags").read_text()


def commands(flags_text):
    """What a build from nothing would run."""
    flags = Path(f"{scratch}.flags")
    flags.write_text(flags_text)
    command = ["make", "-nC", root, f"BUILD={scratch}", f"CACHE={scratch}"]
    command += [f"LLVM_FLAGS={flags}", f"LLVM_CONFIG={llvm_config}"]
    command += ["NEWLIB_SOURCE=newlib", "QEMU_SOURCE=qemu"]
    return subprocess.check_output(command, text=True).replace("\\\n", " ").splitlines()


def newlib_build(lines):
    (line,) = (x for x in lines if "toolchain/libc/build.sh" in x)
    return line


def sysroot(lines):
    return re.search(r"sysroot-\w+", newlib_build(lines))[0]


lines = commands(listed)
compiles = [x for x in lines if "--target=hexagon" in x and "-emit-llvm" not in x]
compiles = [x for x in compiles if ".S -o" not in x]  # the assembler schedules nothing
for folder in ("kernels-rt/tile/", "kernels-rt/builtins/", "sim/guest/", "boards/start/"):
    assert any(f"-c {folder}" in x for x in compiles), folder
newlib = re.findall(r"'(-mv.*?)'", newlib_build(lines))
assert len(newlib) == 2
for line in compiles + newlib:
    assert "-mllvm -enable-pipeliner=false" in line, line
    assert ("-slot1-store-slot0-load=false" in line) == ("-mv66" in line), line
    assert ("-disable-hexagon-hwloops" in line) == (line in newlib), line

assert sysroot(commands(listed + "-another-option\n")) != sysroot(lines)
assert sysroot(commands(listed + "# another comment\n")) == sysroot(lines)
