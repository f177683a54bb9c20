# An object is self-contained and position-independent, with no writable data and a small stack.
# RUN: %python %s %t
import re
from pathlib import Path

from support import COUNT, ROOT, WAVE, symbols, tool, trihex

SPILLS = str(ROOT / "tests/cases/edge/forty_live_products/kernel.ttir")
kernels = [WAVE, COUNT, SPILLS, *map(str, sorted(ROOT.glob("examples/cases/*/kernel.ttir")))]
for options in ["--board=v66"], ["--board=v68", "--math=fast"], ["--math=strict"], ["--board=v75"]:
    for kernel in kernels:
        context = kernel, options
        trihex("compile", kernel, *options, "--name=k", "-o", "k.o", "--header=k.h")
        assert symbols("k.o", "-g") == ["k_run"] and not symbols("k.o", "-u"), context
        assert not [name for name in symbols("k.o") if re.search("alloc|sbrk|errno", name)], context
        sections = tool("llvm-readelf", "--sections", "k.o")
        assert " AX " in sections and not re.search(r" WA\w* |\.sdata", sections), context
        # All relative to the PC: no absolute address, GP or GOT.
        relocations = set(re.findall(r"R_HEX_\w+", tool("llvm-readelf", "-r", "k.o")))
        assert all("PCREL" in name for name in relocations), (context, relocations)
        assert "trap" not in tool("llvm-objdump", "-d", "--no-show-raw-insn", "k.o"), context
        stack = re.search(r"K_STACK_BYTES (\d+)", Path("k.h").read_text())[1]
        assert int(stack) < 4096, context
