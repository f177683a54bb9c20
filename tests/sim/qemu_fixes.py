# What QEMU 10.0 gets wrong without our patches, and how the build copes with a release that has one.
# RUN: %python %s %t %build
import shutil
import subprocess
import sys
from pathlib import Path

from support import ROOT, program, tool, trihex

SIGSEGV = 128 + 11
LLVM_BIN = Path(shutil.which("llvm-mc")).parent

check = ROOT / "sim/qemu/check_fixes.sh"
tool(check, Path(sys.argv[2], "libexec/trihex/qemu-hexagon"), LLVM_BIN)
# Each program has a status that one of these two does not give.
faults = "".join(
    subprocess.run([check, qemu, LLVM_BIN], capture_output=True, text=True).stdout
    for qemu in ("true", "false")
)
fixes = [path.stem.split("-fix-")[1] for path in ROOT.glob("sim/qemu/patches/*-fix-*.patch")]
assert fixes and all(f'lacks the fix "{fix}"' in faults for fix in fixes), faults
assert subprocess.run([check, "true", LLVM_BIN], capture_output=True).returncode == 1

EMPTY_STORE = "v0 = #0\nq0 = vcmp.gt(v0.w, v0.w)\nif (q0) vmem(r1) = v0"
trihex("sim", program("mapped", "r1 = add(r29, #-512)\n" + EMPTY_STORE))
trihex("sim", program("unmapped", "r1 = ##0x10000000\n" + EMPTY_STORE), status=SIGSEGV)


def patched(patch_name, first):
    """Two files after a patch that changes each from "old" to "new", or None if it failed."""
    files = {Path("first"): first, Path("second"): "old"}
    for file, text in files.items():
        file.write_text(f"{text}\n")
    hunks = (f"--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-old\n+new\n" for file in files)
    Path(patch_name).write_text("".join(hunks))
    command = [ROOT / "sim/qemu/apply_patches.sh", ".", patch_name]
    if subprocess.run(command, capture_output=True).returncode != 0:
        return None
    return [file.read_text().strip() for file in files]


assert patched("1-fix-a.patch", "old") == ["new", "new"]
assert patched("1-fix-a.patch", "new") == ["new", "old"]
assert patched("1-fix-a.patch", "mended otherwise") == ["mended otherwise", "old"]
assert patched("1-feature.patch", "mended otherwise") is None
