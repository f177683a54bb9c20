# v66 cases also run under Debian's own qemu-hexagon, with no counts.
# RUN: %python %s %t %build
import json
import re
import sys
from pathlib import Path

from support import ROOT, SPIN, copy_case, expect_messages, probe_case, tool, trihex

OPTIONS = ["--board=v66", "--qemu=qemu-hexagon"]
expect_messages(
    {
        copy_case("fine"): None,
        probe_case("empty", programs=0): None,
        copy_case("stray", to=128): "of 'out', past the end",
        probe_case("spin", SPIN): "stopped at the limit of 1 s of CPU time",
    },
    *OPTIONS, "--threads=2", "--packet-limit=1",
)  # fmt: skip
report = json.loads(trihex("run", "fine", "--json", *OPTIONS).stdout)
assert sorted(report) == ["scratch_bytes", "stack_bytes", "text_bytes"]
trihex(
    "run", "fine", "--qemu=false", status=1, err="false ended before the kernel returned (status 1)"
)


# It gets :mem_noshuf packets wrong, so v66 code has none. They hold a store and then a load.
def has_ordered_packet(path):
    code = tool("llvm-objdump", "-d", "--no-show-raw-insn", "--no-leading-addr", path)
    return re.search(r"mem[bhwd]\([^)]*\) = [^}\n]*\n[^}\n]*= memu?[bhwd]\(", code)


libraries = Path(sys.argv[2]) / "lib/trihex"
for name in "harness.o", "selftest.o", "v66/libtrihex.a", "sysroot/lib/libc.a":
    assert not has_ordered_packet(libraries / name), name

for arch in "v66", "v68":
    source = ROOT / "tests/cases/control/device_print/kernel.ttir"
    trihex("compile", str(source), "--board", arch, "--no-hvx", "-o", "kernel.o")
    assert bool(has_ordered_packet("kernel.o")) == (arch == "v68"), arch
