# A signal whose handler runs on a kernel's stack leaves the tiles alone, when that is in scratch.
# RUN: %python %s %t
from pathlib import Path

from support import ROOT, trihex

CASE = ROOT / "tests/cases/dot/flash_attention"
report = trihex("compile", str(CASE / "kernel.ttir"), "--report", "-o", "k.o", "--header", "k.h")
assert "spilled registers go in scratch" in report.stdout + report.stderr
assert "#define TRIHEX_SIGNAL_HEADROOM_BYTES 16384" in Path("k.h").read_text()

Path("main.c").write_text("""#include "app.h"
    #include "sim/guest/linux.h"
    #include <stdio.h>
    #include <trihex/board.h>
    enum { SETITIMER = 103, SIGALRM = 14, SAVED_REGISTER_BYTES = 2048 };
    static char *scratch;
    static volatile int signals_in_scratch;
    static void on_alarm(int signal)
    {
        volatile int junk[(TRIHEX_SIGNAL_HEADROOM_BYTES - SAVED_REGISTER_BYTES) / 4];
        for (unsigned i = 0; i < sizeof junk / 4; i++)
            junk[i] = 0x7149f2ca;
        signals_in_scratch += (uintptr_t)junk - (uintptr_t)scratch < APP_MAX_SCRATCH_BYTES;
    }
    int main(void)
    {
        uintptr_t action[6] = {(uintptr_t)on_alarm}, every_millisecond[] = {0, 1000, 0, 1000};
        linux_call(LINUX_SIGACTION, SIGALRM, (uintptr_t)action, 0, 8, 0);
        linux_call(SETITIMER, 0, (uintptr_t)every_millisecond, 0, 0, 0);
        int failed = 0;
        while (signals_in_scratch < 200 && !failed) {
            struct trihex_launch launch = trihex_board_launch(1, 1, 1);
            scratch = launch.scratch;
            launch.print = 0;
            failed = app_selftest(&launch, 0);
        }
        return failed;
    }""")
trihex("image", "main.c", f"-I{ROOT}", "--cases", str(CASE), "--kind=sim", "--name=app", "-oapp")
trihex("sim", "app")
