# Statuses, streams and outputs of the command itself and of `trihex compile`.
# RUN: %python %s %t
import os
import shutil
import subprocess
from pathlib import Path

from support import ROOT, SCALE, trihex

trihex("--version", out="(LLVM 22.")
trihex(status=2, err="usage: trihex COMMAND")
trihex("build", status=2, err="unknown command 'build'")

# The manual has every option that --help has.
manual = (ROOT / "docs/command-line.md").read_text()
for command in "compile", "run", "check", "sim", "image", "boards":
    trihex("--help", out=f"  {command} ")
    for line in trihex(command, "--help", out=f"usage: trihex {command}").stdout.splitlines():
        assert not line.startswith("  -") or f"`{line.split()[0]}" in manual, line

shutil.copy(SCALE, "a kernel.ttir")
for message, *arguments in (
    ("given 0",),
    ("unknown option '--fast'", SCALE, "--fast"),
    ("needs a value", SCALE, "-o"),
    ("not 'loose'", SCALE, "--math=loose"),
    ("not 'exe'", SCALE, "--emit=exe"),
    ("takes a C identifier", SCALE, "--name=2x"),
    ("would overwrite the input", "a kernel.ttir", "-o", "./a kernel.ttir"),
    ("would both go to", SCALE, "-o", "k", "--header=k"),
):
    trihex("compile", *arguments, status=2, err=message)

trihex("compile", "a kernel.ttir")
text = Path(SCALE).read_bytes()
assert (
    subprocess.check_output(["trihex", "compile", "-"], input=text)
    == Path("a kernel.o").read_bytes()
)
trihex("compile", SCALE, "--emit=asm", "--report", out="scale_run:", err="scale.ttir:")

# A failure leaves the outputs as they were.
Path("k.o").write_text("old")
trihex("compile", "-", "-o", "k.o", "--header=k.h", input="nonsense", status=1, err="<stdin>:1:")
trihex("compile", SCALE, "-o", "k.o", "--header=absent/k.h", status=1, err="cannot write")
trihex("compile", SCALE, "-o", "/dev/full", status=1, err="No space left")
trihex("compile", ".", "-o", "k.o", status=1, err="Is a directory")
assert Path("k.o").read_text() == "old"
assert sorted(os.listdir()) == ["a kernel.o", "a kernel.ttir", "k.o"]
