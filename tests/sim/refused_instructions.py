# Instructions that a board cannot run stop the program with a message.
# RUN: %python %s %t
from support import program, tool, trihex

SIGILL = 128 + 4

for instruction in (
    "v0.sf = vadd(v1.sf, v2.sf)",
    "v0.hf = vmpy(v1.hf, v2.hf)",
    "v1:0.sf = vcvt(v2.hf)",
    "v0.sf = vfmax(v1.sf, v2.sf)",
    "v0.sf = vabs(v1.sf)",
    "v0.bf = vcvt(v1.sf, v2.sf)",
):
    trihex("sim", program("ieee", instruction, features="+hvx-ieee-fp"), status=SIGILL, err="IEEE")

for instruction in "v0 = valign4(v1, v2, r0)", "v0.f8 = v1.qf16", "v1:0.qf16 = v2.f8":
    trihex("sim", program("v81", instruction, 81), status=SIGILL, err="not simulated")
trihex("sim", program("skipped", "jump exit\nv0.sf = vabs(v1.sf)", features="+hvx-ieee-fp"))

for instruction, lacks, has in (
    ("v0.qf32 = vadd(v1.sf, v2.sf)", "v66", "v68"),
    ("v0.uh = vmpy(v1.uh, v2.uh):>>16", "v68", "v69"),
    ("v0.sf = v1.w", "v69", "v73"),
    ("v0.qf32 = vmpy(v2.sf, r1.sf)", "v75", "v79"),
    ("v0 = vgetqfext(v1.x, r0)", "v75", "v79"),
    ("v0.qf16 = vsub(v1.hf, v2.qf16)", "v79", "v81"),
    ("q0 ^= vcmp.eq(v1.sf, v2.sf)", "v79", "v81"),
):
    # The file claims the older architecture, so that it is the simulator that refuses.
    program("later", instruction, 81)
    tool("llvm-objcopy", "-O", "binary", "-j", ".text", "later.o", "code")
    program("later", '.incbin "code"', arch=int(lacks[1:]), features="-hvx-qfloat")
    trihex("sim", "--board", lacks, "later", status=SIGILL, err="later architecture")
    trihex("sim", "--board", has, "later")
trihex("sim", "--board", "v75", program("v75", "v0.sf = v1.w", arch=75))
