# A kernel waits for a flag that another thread raises, and then sees what was written before it.
# RUN: %python %s %t
from pathlib import Path

from support import trihex

LOOP = """scf.while : () -> () {{
      %seen = {}
      %waits = arith.cmpi ne, %seen, %one : i32
      scf.condition(%waits)
    }} do {{ scf.yield }}"""
WAITS = {
    "by_volatile": LOOP.format("tt.load %flag {isVolatile = true} : !tt.ptr<i32>"),
    "by_load": LOOP.format("tt.atomic_load acquire, gpu, %flag, %yes : (!tt.ptr<i32>, i1) -> i32"),
    "by_swap": LOOP.format(
        "tt.atomic_cas acquire, sys, %flag, %one, %one : (!tt.ptr<i32>, i32, i32) -> i32"
    ),
    "by_poll": "%ok = tt.atomic_poll acquire, gpu, %flag, %one : !tt.ptr<i32>, i32 -> i1",
    "by_tile": """%flags = tt.splat %flag : !tt.ptr<i32> -> tensor<4x!tt.ptr<i32>>
    %ones = arith.constant dense<1> : tensor<4xi32>
    %ok = tt.atomic_poll acquire, gpu, %flags, %ones
        : tensor<4x!tt.ptr<i32>>, tensor<4xi32> -> tensor<4xi1>""",
}

# The load before the wait must not stand in for the one after it.
for name, wait in WAITS.items():
    Path(f"{name}.ttir").write_text(f"""
    tt.func public @{name}(%flag: !tt.ptr<i32>, %data: !tt.ptr<i32>, %ready: !tt.ptr<i32>) {{
      %one = arith.constant 1 : i32
      %yes = arith.constant true
      %at = tt.make_range {{start = 0 : i32, end = 64 : i32}} : tensor<64xi32>
      %base = tt.splat %data : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>>
      %row = tt.addptr %base, %at : tensor<64x!tt.ptr<i32>>, tensor<64xi32>
      %before = tt.load %row : tensor<64x!tt.ptr<i32>>
      tt.atomic_store release, gpu, %ready, %one, %yes : !tt.ptr<i32>
      {wait}
      %after = tt.load %row : tensor<64x!tt.ptr<i32>>
      %change = arith.subi %after, %before : tensor<64xi32>
      tt.store %row, %change : tensor<64x!tt.ptr<i32>>
      tt.return
    }}""")

Path("main.c").write_text(
    """#include "app.h"
    #include <stdio.h>
    #include <trihex/board.h>
    static int32_t flag, ready, data[64];
    static void work(void *kernel, uint32_t thread)
    {
        if (thread == 0) {
            struct trihex_launch launch = trihex_board_launch(1, 1, 1);
            ((trihex_kernel *)kernel)((void *[]){&flag, data, &ready}, &launch, 0, 1);
            return;
        }
        while (!__atomic_load_n(&ready, __ATOMIC_ACQUIRE)) {}
        for (volatile int i = 0; i < 1000000; i++) {}
        for (int i = 0; i < 64; i++)
            data[i] = 50;
        __atomic_store_n(&flag, 1, __ATOMIC_RELEASE);
    }
    static void try(const char *name, void *kernel)
    {
        const struct trihex_threads *threads = trihex_board_threads();
        flag = ready = 0;
        for (int i = 0; i < 64; i++)
            data[i] = 8;
        threads->run(threads->context, work, kernel, 2);
        printf("%s: %d %d\\n", name, (int)data[0], (int)data[63]);
    }
    int main(void) {"""
    + "".join(f'try("{name}", {name}_run);' for name in WAITS)
    + "}"
)
kernels = [f"{name}.ttir" for name in WAITS]
for options in [], ["--no-hvx"]:
    trihex(
        "image", "main.c", *kernels, "--threads=2", "--kind=sim", "--name=app", "-oapp", *options
    )
    trihex("sim", "app", out=[f"{name}: 42 42\n" for name in WAITS])
