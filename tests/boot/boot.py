# Boot images start under qemu-system-hexagon, run kernels on hardware threads and report by UART.
# RUN: %python %s %t
from pathlib import Path

from machine import boot
from support import CALLER, CALLER_SAYS, COUNT, ROOT, SCALE, WAVE, npy, scale_case

EXAMPLES = ROOT / "examples"

softmax = f"softmax={EXAMPLES}/cases/softmax/kernel.ttir"
console = boot(EXAMPLES / "firmware/main.c", softmax, "--cases", EXAMPLES / "cases")
assert "softmax on 4 threads" in console and console.endswith("2 passed, 0 failed\n"), console
print(console)

caller = [CALLER, SCALE, WAVE, COUNT, "--name=kernels"]
assert boot(*caller, "--threads=1") == "threads 1, " + CALLER_SAYS
flat = ["-device", "loader,file=firmware.bin,addr=0x100000,cpu-num=0,force-raw=on"]
assert boot(*caller, load=flat) == "threads 4, " + CALLER_SAYS

scale_case("wrong", target={"expect": npy([0] * 200)})
assert "FAIL wrong: out: 199 of 200" in boot("--cases", "wrong", status=1)

# Each share of the work runs on a hardware thread of its own.
Path("threads.c").write_text(r"""#include <stdio.h>
    #include <trihex/board.h>
    static void work(void *ids, uint32_t i) { __asm__ volatile("%0 = htid" : "=r"(((int *)ids)[i])); }
    int main(void) {
        const struct trihex_threads *threads = trihex_board_threads();
        for (int round = 0; round < 100; round++) {
            int ids[4] = {0};
            threads->run(threads->context, work, ids, 4);
            printf("%d%d%d%d", ids[0], ids[1], ids[2], ids[3]);
        }
    }""")
assert boot("threads.c") == "0123" * 100

Path("fault.c").write_text('int main(void) { __asm__ volatile("trap0(#9)"); }')
assert boot("fault.c", status=139).startswith("fault: cause 0x")
