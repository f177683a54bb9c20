# Float code for v68 to v75 refuses a core whose qfloat is wider. Other code does not ask.
# RUN: %python %s %t
import re
import struct
from pathlib import Path

from support import COUNT, ROOT, SCALE, scale_case, tool, trihex

for kernel, options, asks in (
    (SCALE, [], True),
    (SCALE, ["--board=v68", "--math=fast"], True),
    (ROOT / "tests/bench/cases/matmul_f32/kernel.ttir", ["--math=fast"], True),
    (ROOT / "tests/bench/cases/matmul_i8/kernel.ttir", [], False),
    (SCALE, ["--no-hvx"], False),
    (SCALE, ["--board=v66"], False),
    (COUNT, [], False),
):
    trihex("compile", str(kernel), *options, "-o", "k.o")
    assert (b"from v68 to v75" in Path("k.o").read_bytes()) == asks, (kernel, options)

# The simulator has no later core. There 1 * 1 is even, so the launch is made to read a zero for it.
scale_case("case", kernel="k.o")
trihex("compile", SCALE, "-o", "case/k.o")
trihex("check", "case")
code = Path("case/k.o").read_bytes()
listing = tool("llvm-objdump", "-d", "--disassemble-symbols=scale_run,trihex_rows", "case/k.o")
reads = re.findall(r"([0-9a-f]{8}) \{\s+r(\d+) = vextract", listing)
assert len(reads) == 2, listing
for word, register in reads:
    set_to_zero = 0x7800C000 | int(register)
    code = code.replace(struct.pack("<I", int(word, 16)), struct.pack("<I", set_to_zero))
Path("case/k.o").write_bytes(code)
trihex("check", "case", status=1, err="(status 5): this float code needs a core from v68 to v75")
