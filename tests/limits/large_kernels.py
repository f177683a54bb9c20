# Kernels made too large to optimize are still right, and say so.
# RUN: %python %s %S/../cases %t && trihex check %t/cases 2> %t.err && FileCheck %s < %t.err
# RUN: trihex compile %t/cases/while_gcd/kernel.ttir -o %t.o 2>&1 | FileCheck %s
# RUN: trihex run %t/cases/while_gcd 2>&1 | FileCheck %s
# RUN: trihex image %t/cases/while_gcd/kernel.ttir --kind lib -o %t.a 2>&1 | FileCheck %s
# CHECK: kernel.ttir: warning: the kernel is so large that its code is scalar and not optimized
#
# Blocks that need more scratch than the board has are still cut into tiles.
# RUN: trihex check %t/cases/var_mean_welford --board=%t/small.json
import json
import shutil
import sys
from pathlib import Path

CASES = [
    "control/while_gcd",
    "dot/matmul_wrapped_f16",
    "edge/alias_overlap",
    "edge/assert_fires",
    "gpu/grid_sample_reflect_f32_k0",
    "pointwise/arith_i64",
    "pointwise/casts",
    "reduction/var_mean_welford",
]
STEPS = 8100

# It asserts that a square is not 2 modulo 4.
ballast = ["%ballast0 = tt.get_program_id x : i32"]
for i in range(STEPS):
    ballast += [
        f"%square{i} = arith.muli %ballast{i}, %ballast{i} : i32",
        f"%ballast{i + 1} = arith.xori %square{i}, %ballast0 : i32",
    ]
ballast += [
    "%ballast_two = arith.constant 2 : i32",
    "%ballast_three = arith.constant 3 : i32",
    f"%ballast_low = arith.andi %square{STEPS - 1}, %ballast_three : i32",
    "%ballast_holds = arith.cmpi ne, %ballast_low, %ballast_two : i32",
    'tt.assert %ballast_holds, "ballast" : i1\n',
]

source, folder = map(Path, sys.argv[1:])
for case in CASES:
    copy = shutil.copytree(source / case, folder / "cases" / Path(case).name, dirs_exist_ok=True)
    before, end, after = (copy / "kernel.ttir").read_text().rpartition("tt.return")
    (copy / "kernel.ttir").write_text(before + "\n".join(ballast) + end + after)
board = {"name": "small", "arch": "v73", "scratch_limit": 4096}
(folder / "small.json").write_text(json.dumps(board))
