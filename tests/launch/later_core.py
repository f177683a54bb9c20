# Float code refuses a core whose floats differ. Other code does not ask.
# RUN: %python %s %t
import shlex
import shutil
from pathlib import Path

from support import COUNT, ROOT, SCALE, scale_case, trihex

for kernel, options, asks in (
    (SCALE, [], True),
    (SCALE, ["--board=v68", "--math=fast"], True),
    (ROOT / "tests/bench/cases/matmul_f32/kernel.ttir", ["--math=fast"], True),
    (ROOT / "tests/bench/cases/matmul_i8/kernel.ttir", [], False),
    (SCALE, ["--no-hvx"], False),
    (SCALE, ["--board=v66"], False),
    (COUNT, [], False),
):
    trihex("compile", str(kernel), *options, "-o", "k.o")
    assert (b"from v68 to v75" in Path("k.o").read_bytes()) == asks, (kernel, options)

scale_case("case", kernel="k.o")
for board, core, message in (
    ("v73", "v75", None),
    ("v73", "v79", "from v68 to v75"),
    ("v68", "v81", "from v68 to v75"),
    ("v79", "v81", None),
    ("v79", "v75", "from v79 on"),
    ("v81", "v75", "from v81 on"),
    ("v81", "v79", "from v81 on"),
):
    # trihex would refuse later code before it ran, so a wrapper gives QEMU the core.
    qemu = Path(shutil.which("trihex")).parents[1] / "libexec/trihex/qemu-hexagon"
    Path("core").write_text(f'#!/bin/sh\nexec {shlex.quote(str(qemu))} -cpu {core} "$@"\n')
    Path("core").chmod(0o755)
    trihex("compile", SCALE, f"--board={board}", "-o", "case/k.o")
    refusal = [f"(status 5): this float code needs a core {message}"] if message else []
    trihex("check", "case", f"--board={board}", "--qemu=./core", status=len(refusal), err=refusal)
