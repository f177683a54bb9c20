# Measures how compile time and memory grow with a kernel's ops and its tile.
# With --quick it is a test of the memory limit; docs/limits.md holds the figures of a full run.
# RUN: %python %s --quick
import os
import subprocess
import sys
import tempfile

MEMORY_LIMIT_MB = 2048


def kernel(size, steps, step):
    tile, pointers = f"tensor<{size}xf32>", f"tensor<{size}x!tt.ptr<f32>>"
    lines = [
        f"!v = {tile}\n!p = {pointers}\n!i = tensor<{size}xi32>",
        "tt.func @k(%in: !tt.ptr<f32>, %out: !tt.ptr<f32>) {",
        f"%at = tt.make_range {{start = 0 : i32, end = {size} : i32}} : !i",
        "%ins = tt.splat %in : !tt.ptr<f32> -> !p\n%from = tt.addptr %ins, %at : !p, !i",
        "%outs = tt.splat %out : !tt.ptr<f32> -> !p\n%to = tt.addptr %outs, %at : !p, !i",
        "%x0 = tt.load %from : !p",
    ]
    lines += [step.replace("$", str(i)).replace("@", str(i + 1)) for i in range(steps)]
    return "\n".join([*lines, f"tt.store %to, %x{steps} : !p", "tt.return }"])


# In a step, $ is its number and @ the next one.
STEPS = {
    "arithmetic": """%c$ = arith.constant dense<0.@> : !v
        %m$ = arith.mulf %x$, %c$ : !v
        %x@ = arith.addf %m$, %x0 : !v""",
    "math": """%e$ = math.exp %x$ : !v
        %s$ = math.sin %e$ : !v
        %x@ = arith.divf %s$, %x0 : !v""",
    "accesses": """%c$ = arith.constant dense<@000> : !i
        %p$ = tt.addptr %from, %c$ : !p, !i
        %l$ = tt.load %p$ : !p
        %x@ = arith.maximumf %l$, %x$ : !v
        %q$ = tt.addptr %to, %c$ : !p, !i
        tt.store %q$, %x@ : !p""",
    "reductions": """%r$ = "tt.reduce"(%x$) <{axis = 0 : i32}> ({ ^bb0(%a: f32, %b: f32):
          %c = arith.addf %a, %b : f32
          tt.reduce.return %c : f32 }) : (!v) -> f32
        %s$ = tt.splat %r$ : f32 -> !v
        %x@ = arith.subf %x$, %s$ : !v""",
}

# These need only one loop nest, and so can reach the limit on ops.
FUSED_STEPS = {
    "arithmetic": STEPS["arithmetic"],
    "math": STEPS["math"],
    "casts": """%h$ = arith.truncf %x$ : !v to tensor<1024xf16>
        %e$ = arith.extf %h$ : tensor<1024xf16> to !v
        %x@ = arith.mulf %e$, %x0 : !v""",
    "loads": """%c$ = arith.constant dense<@0> : !i
        %p$ = tt.addptr %from, %c$ : !p, !i
        %l$ = tt.load %p$ : !p
        %x@ = arith.addf %l$, %x$ : !v""",
}


def measure(text):
    """Seconds of processor time, and the peak of resident memory in MB."""
    with tempfile.NamedTemporaryFile("w", suffix=".ttir") as file:
        file.write(text)
        file.flush()
        process = subprocess.Popen(["trihex", "compile", file.name, "-o", os.devnull])
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def show(name, step, size, steps):
    seconds, megabytes = measure(kernel(size, steps, step))
    print(f"| {name} | {steps} | {size} | {seconds:.2f} | {megabytes:.0f} |", flush=True)
    assert megabytes < MEMORY_LIMIT_MB


QUICK = [(1024, 30), (2**20, 3)]
FULL = [(1024, 10), (10240, 10), (2**20, 10), (1024, 100), (1024, 390)]

if __name__ == "__main__":
    is_quick = "--quick" in sys.argv
    for name, step in STEPS.items():
        for size, steps in QUICK if is_quick else FULL:
            show(name, step, size, steps)
    for name, step in FUSED_STEPS.items():
        for ops in [30000] if is_quick else [9900, 99000]:
            show(name, step, 1024, ops // len(step.splitlines()))
