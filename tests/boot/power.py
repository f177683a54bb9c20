# trihex_board_power_on runs once, before constructors, and before HVX or VTCM is used.
# RUN: %python %s %t
from pathlib import Path

from machine import boot, boot_c
from support import SCALE, trihex

HOOK = r"""#include <stdio.h>
    #include <string.h>
    int calls;
    void trihex_board_power_on(void) {
        unsigned ssr, syscfg;
        __asm__ volatile("%0 = ssr\n%1 = syscfg" : "=r"(ssr), "=r"(syscfg));
        printf("power %d: hvx %u, mmu %u, vtcm %.9s\n", ++calls, ssr >> 31, syscfg & 1,
               (char *)0xd8400000);
    }"""
MAIN = r"""__attribute__((constructor)) static void construct(void) { puts("constructor"); }
    static void work(void *job, uint32_t i) { __asm__ volatile("v0 = vmem(%0)" : : "r"(job)); }
    int main(void) {
        const struct trihex_threads *threads = trihex_board_threads();
        threads->run(threads->context, work, trihex_board_launch(1, 1, 1).scratch, 4);
        printf("scratch at %p\n", trihex_board_launch(1, 1, 1).scratch);
    }"""
SAYS = "power 1: hvx 0, mmu 1, vtcm untouched\nconstructor\nscratch at 0xd8400000\n"

Path("hook.c").write_text(HOOK)
Path("vtcm").write_text("untouched")
load = "-kernel", "firmware.elf", "-device", "loader,file=vtcm,addr=0xd8400000,force-raw=on"
trihex("image", "hook.c", "--kind=lib", "-o", "libboard.a")
for hook in "hook.c", "libboard.a":
    console = boot_c(MAIN, hook, SCALE, load=load)
    assert console == SAYS, console

Path("early.c").write_text("""void trihex_board_power_on(void) { __asm__ volatile("v0 = v1"); }
    int main(void) {}""")
assert boot("early.c", status=139).startswith("fault: cause 0x00000016")
