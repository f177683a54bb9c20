# QEMU forgives an overbooked packet, so llvm-mc assembles the emitted code again under each board's
# own features. Those lack the IEEE option.
# RUN: %python %s %t
import re
import subprocess

from support import ROOT, trihex


def assemble(text, arch):
    features = f"+hvxv{arch},+hvx-length128b" + ",+hvx-qfloat" * (arch >= 68)
    command = ["llvm-mc", "-triple=hexagon", f"-mcpu=hexagonv{arch}", f"-mattr={features}"]
    return subprocess.run(
        [*command, "-filetype=obj", "-o", "k.o"], input=text, text=True, capture_output=True
    )


assert assemble("{ v0.qf32 = vadd(v1.sf,v2.sf); v3.sf = v4.qf32 }", 73).returncode
assert assemble("v0.sf = v1.w", 68).returncode
assert assemble("v0.sf = vadd(v1.sf,v2.sf)", 73).returncode

kernels = sorted(ROOT.glob("tests/cases/*/*/kernel.ttir"))[::2] + sorted(
    ROOT.glob("tests/bench/cases/*/kernel.ttir")
)
for index, kernel in enumerate(kernels):
    arch = (68, 66, 69, 68, 73, 75, 79, 81)[index % 8]
    mode = "fast" if index % 5 == 0 else "default"
    text = trihex("compile", str(kernel), f"--board=v{arch}", f"--math={mode}", "--emit=asm").stdout
    result = assemble(text, arch)
    assert result.returncode == 0, (kernel, arch, mode, result.stderr)
    assert not re.search("vgather|vscatter", text), kernel
