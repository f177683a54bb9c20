# Launches on two threads lose none of each other's updates, in any width.
# RUN: %python %s %t
from pathlib import Path

from support import trihex

ROUNDS = 30000
TYPES = {"i8": "uint8_t", "i16": "uint16_t", "i32": "int32_t", "i64": "int64_t", "f32": "float",
         "f64": "double"}  # fmt: skip


def counter(type, scope):
    """Adds 1 to each of 4 neighbours, so that those of a narrow type share a word."""
    kind, one = ("fadd", "1.0") if type[0] == "f" else ("add", "1")
    pointers, values = f"tensor<4x!tt.ptr<{type}>>", f"tensor<4x{type}>"
    return f"""tt.func public @count_{type}(%p: !tt.ptr<{type}>) {{
      %at = tt.make_range {{start = 0 : i32, end = 4 : i32}} : tensor<4xi32>
      %base = tt.splat %p : !tt.ptr<{type}> -> {pointers}
      %row = tt.addptr %base, %at : {pointers}, tensor<4xi32>
      %ones = arith.constant dense<{one}> : {values}
      %old = tt.atomic_rmw {kind}, relaxed, {scope}, %row, %ones : ({pointers}, {values}) -> {values}
      tt.return
    }}"""


KERNELS = {f"count_{type}": (name, counter(type, "gpu")) for type, name in TYPES.items()}
KERNELS["locked"] = (
    "int32_t",
    """tt.func public @locked(%p: !tt.ptr<i32>) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %four = arith.constant 4 : i32
      %lock = tt.addptr %p, %four : !tt.ptr<i32>, i32
      scf.while : () -> () {
        %held = tt.atomic_cas acquire, gpu, %lock, %zero, %one : (!tt.ptr<i32>, i32, i32) -> i32
        %waits = arith.cmpi ne, %held, %zero : i32
        scf.condition(%waits)
      } do { scf.yield }
      %at = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
      %base = tt.splat %p : !tt.ptr<i32> -> tensor<4x!tt.ptr<i32>>
      %row = tt.addptr %base, %at : tensor<4x!tt.ptr<i32>>, tensor<4xi32>
      %ones = arith.constant dense<1> : tensor<4xi32>
      %old = tt.load %row : tensor<4x!tt.ptr<i32>>
      %new = arith.addi %old, %ones : tensor<4xi32>
      tt.store %row, %new : tensor<4x!tt.ptr<i32>>
      %freed = tt.atomic_rmw exch, release, gpu, %lock, %zero : (!tt.ptr<i32>, i32) -> i32
      tt.return
    }""",
)
KERNELS["described"] = (
    "int32_t",
    """tt.func public @described(%p: !tt.ptr<i32>) {
      %zero = arith.constant 0 : i32
      %four = arith.constant 4 : i32
      %step = arith.constant 1 : i64
      %ones = arith.constant dense<1> : tensor<4xi32>
      %row = tt.make_tensor_descriptor %p, [%four], [%step] : <i32>, <tensor<4xsi32>>
      tt.descriptor_reduce add, %row[%zero], %ones : !tt.tensordesc<tensor<4xsi32>>, tensor<4xi32>
      tt.return
    }""",
)

main = f"""#include "app.h"
    #include <stdio.h>
    #include <trihex/board.h>
    static void *counts;
    static uint32_t started;
    static void work(void *kernel, uint32_t thread)
    {{
        struct trihex_launch launch = trihex_board_launch(1, 1, 1);
        launch.scratch = (char *)launch.scratch + thread * APP_MAX_SCRATCH_BYTES;
        __atomic_fetch_add(&started, 1, __ATOMIC_RELAXED);
        while (__atomic_load_n(&started, __ATOMIC_RELAXED) % 2) {{}}
        for (int i = 0; i < {ROUNDS}; i++)
            ((trihex_kernel *)kernel)(&counts, &launch, 0, 1);
    }}
    int main(void)
    {{
        const struct trihex_threads *threads = trihex_board_threads();"""
for name, (type, text) in KERNELS.items():
    Path(f"{name}.ttir").write_text(text)
    main += f"""static {type} {name}[5];
        counts = {name};
        threads->run(threads->context, work, {name}_run, 2);
        printf("{name}: %d %d\\n", (int){name}[0], (int){name}[3]);"""
Path("main.c").write_text(main + "}")
files = [f"{name}.ttir" for name in KERNELS]
trihex("image", "main.c", *files, "--threads=2", "--kind=sim", "--name=app", "-oapp")
totals = {name: 2 * ROUNDS % (256 if name == "count_i8" else 65536) for name in KERNELS}
trihex("sim", "app", out=[f"{name}: {total} {total}\n" for name, total in totals.items()])

# Load-locked is invalid in VTCM. An atomic of the program's own scope needs none, and no fence.
for scope, is_shared in ("gpu", True), ("sys", True), ("cta", False):
    Path("scoped.ttir").write_text(counter("i32", scope))
    assembly = trihex("compile", "scoped.ttir", "--emit=asm", "-o-").stdout
    assert ("memw_locked" in assembly) == is_shared and assembly.count("barrier") == 2 * is_shared
