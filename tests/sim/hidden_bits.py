# Every kind of write keeps or resets a register's hidden bits, and their loss stops the program.
# RUN: %python %s %t
import struct
import subprocess

from support import program, trihex

SIGILL = 128 + 4
RESET, PRODUCT = 0xFF00FF00, 0xFFFFFFFF  # the bits a, and those of -1 * 1, a byte for each
START = """r0 = ##line\nr1 = ##0xbf800000\nv1 = vsplat(r1)\nr1 = ##0x3f800000\nv2 = vsplat(r1)
    r3 = #-1\np0 = cmp.eq(r0, r0)\nq0 = vcmp.eq(v1.w, v1.w)
    v4.qf32 = vmpy(v1.sf, v2.sf)\nv5.qf32 = vmpy(v1.sf, v2.sf)\n"""
DATA = "\n.data\n.p2align 7\nline: .space 256\nresults: .space 4096"
SPILL = "vmem(r0+#0) = v5\n"

KEEPING = [
    "vmem(r0+#0) = v4",
    "if (!p0) v4 = v1",
    "if (!p0) v5:4 = vcombine(v1, v2)",
    "if (!p0) v4 = vmem(r0)",
    "{ v4.tmp = vmem(r0+#0); v6 = vnot(v4) }",
    "v4 = vmerge(v5.x, v5.w)",
    "{ v4.qf32 = vmpy(v1.sf, v2.sf); vmem(r0+#0) = v4.new }",
]
RUINING = [
    "v4 = v5",
    "if (p0) v4 = v5",
    "p0 = not(p0)\nif (!p0) v4 = v5",
    "v5:4 = vcombine(v4, v5)",
    "v4 = vmux(q0, v5, v1)",
    "v4 = vror(v5, r3)",
    "vshuff(v5, v4, r3)",
    "v4.w += vasl(v1.w, r3)",
    "v6 = v5\nv4 = v6",
    SPILL + "v4 = vmem(r0)",
    SPILL + "{ v4.cur = vmem(r0+#0); v6 = vnot(v4) }",
    "r4 = add(r0, #4)\nvmemu(r4) = v5\nif (p0) v4 = v1\nv4 = vmemu(r4)",
    "{ v6.qf32 = vmpy(v1.sf, v2.sf); vmem(r0+#0) = v6.new }\nif (p0) v4 = vmem(r0)",
]
# These never were qfloats, and so are worth what they say.
REPLACING = ["v4 = #0", "v5:4 = #0", "v4 = vsplat(r1)", "v4 = v1", "v4.sf = v5.qf32",
             SPILL + "v4 = vmem(r0+#1)"]  # fmt: skip

READ = "v7 = vgetqfext(v4.x, r3)"
cases = [(f"{text}\n{READ}", PRODUCT) for text in KEEPING]
cases += [(f"{text}\n{READ}", RESET) for text in RUINING + REPLACING]
cases += [
    (f"{{ v4.tmp = vmem(r0+#0); {READ} }}", RESET),
    (f"{{ v4.cur = vmem(r0+#0); {READ} }}", RESET),
    (f"v4 = v1\n{{ v4.tmp = v5; {READ} }}", PRODUCT),
    (f"v6 = v5\n{{ v9:8.tmp = vcombine(v6, v5); {READ.replace('v4', 'v8')} }}", PRODUCT),
    (f"{{ v4 = v1; {READ} }}", PRODUCT),
]
code = "r16 = ##results\n"
code += "".join(f"{START}{text}\nvmem(r16++#1) = v7\n" for text, _ in cases)
code += f"r0 = #1\nr1 = ##results\nr2 = ##{128 * len(cases)}\nr6 = #64\ntrap0(#1){DATA}"
output = subprocess.check_output(["trihex", "sim", program("bits", code, 79)])
for index, (text, wanted) in enumerate(cases):
    assert struct.unpack_from("<32I", output, 128 * index) == (wanted,) * 32, text

USE = "\nv7.sf = v4.qf32\n"
trihex(
    "sim", program("sound", "".join(START + text + USE for text in KEEPING + REPLACING) + DATA, 79)
)
for text in [*RUINING, SPILL + "{ v4.tmp = vmem(r0+#0); v7.sf = v4.qf32 }"]:
    program("ruined", START + text + USE + DATA, 81)
    trihex("sim", "ruined", status=SIGILL, err="reads v4 as a qfloat, but a move")
trihex("sim", "--no-qfloat-check", "ruined")
program("pair", START + "v5 = v4\nv7.hf = v5:4.qf32" + DATA, 79)
trihex("sim", "pair", status=SIGILL, err="reads v5 as a qfloat")
trihex("sim", program("earlier", START + RUINING[0] + USE + DATA, 75))
