# An installed tree works after it is moved, needs neither the checkout nor the cache, and builds
# the examples.
# RUN: %python %s %t %build
import os
import shutil
import sys
from pathlib import Path

from support import ROOT, tool, trihex

tool("toolchain/package/install.sh", sys.argv[2], os.path.abspath("first"), cwd=ROOT)
tree = Path(shutil.move("first", "moved tree")).resolve()
os.environ["PATH"] = f"{tree}/bin:{os.environ['PATH']}"

for path in tree.rglob("*"):
    assert not path.is_symlink() and path.stat().st_mode & 0o004, path
for licence in "LICENSE", "NOTICE", "qemu/COPYING", "qemu/patches/1-qfloat.patch":
    assert (tree / "share/trihex" / licence).is_file()
for program in "bin/trihex", "libexec/trihex/qemu-hexagon", "libexec/trihex/packets.so":
    libraries = tool("ldd", tree / program)
    assert str(ROOT) not in libraries and ".cache" not in libraries, libraries

examples = Path(shutil.copytree(tree / "share/trihex/examples", "my examples")).resolve()
trihex("check", str(examples / "cases"), out="2 passed, 0 failed")

library = examples / "library"
os.environ.pop("MAKEFLAGS", None)
assert "weights[5][7] = 0.500" in tool("make", "run", cwd=library)
tool("make", "-q", "app.elf", cwd=library)
os.remove(library / "kernels.h")

tool("cmake", "-B", "build", "--toolchain", "simulator.cmake", cwd=library)
assert "libkernels.a" in tool("cmake", "--build", "build", cwd=library)
assert "100% tests passed" in tool("ctest", "--test-dir", "build", cwd=library)
assert "libkernels.a" not in tool("cmake", "--build", "build", cwd=library)
(examples / "cases/gelu/kernel.ttir").touch()
assert "libkernels.a" in tool("cmake", "--build", "build", cwd=library)

firmware = ["main.c", "softmax=../cases/softmax/kernel.ttir", "--cases", "../cases"]
options = ["--board=qemu-virt", "--kind=sim", "-o", "firmware.elf"]
trihex("image", *firmware, *options, cwd=examples / "firmware")
trihex("sim", str(examples / "firmware/firmware.elf"), out=["on 4 threads", "2 passed, 0 failed"])

# It is the tree's own files that it uses.
os.remove(tree / "libexec/trihex/qemu-hexagon")
trihex("check", str(examples / "cases"), status=1, err="moved tree/libexec")
