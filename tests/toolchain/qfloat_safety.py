# No object for v79 moves a qfloat: the check finds each way, and the safe form then passes it.
# RUN: %python %s %t %build
import subprocess
import sys
from pathlib import Path

from support import ROOT, tool, trihex

CLANG = ["clang", "--target=hexagon-unknown-none-elf", "-mv79", "-mhvx", "-mhvx-qfloat", "-O2",
         "-ffreestanding", "-mllvm", "-disable-qfp-opt"]  # fmt: skip
MAKE, USE = "v0.qf32 = vadd(v1.sf, v2.sf)\n", "v3.sf = v0.qf32\n"


def build(source, *options):
    program = f"{sys.argv[2]}/obj/toolchain/runtime/compile_routines"
    command = [program, *options, source, "out.o", *CLANG]
    return subprocess.run(command, capture_output=True, text=True)


for text, is_safe in (
    (MAKE + "vmem(r0+#0) = v0\n" + USE, True),
    (MAKE + "v0 = vmerge(v0.x, v0.w)\n" + USE, True),
    (MAKE + "{ v0 = v1; " + USE + "}", True),
    (MAKE + "{ v0.tmp = vmem(r0+#0); v4 = vnot(v0) }\n" + USE, True),
    (MAKE + "jump 1f\n2: v0 = v1\njumpr r31\n1: if (p0) jump 2b\n" + USE, True),
    (MAKE + "jump 1f\nnop\n1: " + USE, True),
    (MAKE + "loop0(1f, r0)\n1: { v0.qf32 = vadd(v0.qf32, v1.sf) }:endloop0\n" + USE, True),
    (USE, False),
    (MAKE + "v0 = v0\n" + USE, False),
    (MAKE + "v0 = vmem(r0)\n" + USE, False),
    (MAKE + "{ v0.tmp = vmem(r0+#0); " + USE + "}", False),
    (MAKE + "vshuff(v1, v0, r0)\n" + USE, False),
    (MAKE + "v1:0 = vcombine(v2, v3)\n" + USE, False),
    (MAKE + "v3.hf = v1:0.qf32", False),
    (MAKE + "call other\n" + USE, False),
    ("if (p0) jump 1f\n" + MAKE + "1: " + USE, False),
    (MAKE + "1: " + USE + "v0 = v1\nif (p0) jump 1b", False),
    (MAKE + "loop0(1f, r0)\n1: " + USE + "{ v0 = v1 }:endloop0", False),
    (MAKE + "loop1(1f, r0)\n1: " + USE + "loop0(2f, r1)\n2: { v0 = v1 }:endloop0\n{ nop }:endloop1", False),
):  # fmt: skip
    Path("code.S").write_text(text + "\njumpr r31\n")
    result = build("code.S")
    assert (result.returncode == 0) == is_safe == Path("out.o").exists(), (text, result.stderr)
    assert is_safe or "a qfloat loses its hidden bits: v" in result.stderr, result.stderr

# A routine may not compute with a qfloat's bits.
HEADER = "#include <hexagon_types.h>\n#include <hvx_hexagon_protos.h>\ntypedef HVX_Vector V;\n"
Path("bits.c").write_text(
    HEADER + "V f(V a) { return Q6_V_vxor_VV(Q6_Vqf32_vadd_VsfVsf(a, a), a); }"
)
tool(*CLANG, "-emit-llvm", "-c", "bits.c")
assert "f does integer arithmetic on a qfloat" in build("bits.bc").stderr

# A user's C is only checked.
Path("user.c").write_text(
    HEADER
    + "V v; int main(void) { v = Q6_Vsf_equals_Vqf32(Q6_V_vror_VR(Q6_Vqf32_vadd_VsfVsf(v, v), 4)); }"
)
trihex(
    "image", "user.c", "--board=v79", "--kind=sim", "-o", "app.elf", err="user.c: warning: a qfloat"
)
assert (
    "warning" not in trihex("image", "user.c", "--board=v73", "--kind=sim", "-o", "app.elf").stderr
)

# Forty values are too many for the registers, so that this kernel takes the safe form.
case = ROOT / "tests/cases/edge/forty_live_products"
trihex(
    "compile",
    f"{case}/kernel.ttir",
    "--board=v79",
    "--report",
    "-o",
    "k.o",
    out="converted at once",
)
trihex("check", str(case), "--board=v79")
