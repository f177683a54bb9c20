# `trihex sim` passes streams and status through, and names what it cannot run.
# RUN: %python %s %t
import os
from pathlib import Path

from support import program, trihex

ECHO = """r0 = #0\nr1 = add(r29, #-256)\nr2 = #256\nr6 = #63\ntrap0(#1)
    r2 = r0\nr0 = #1\nr6 = #64\ntrap0(#1)
    r0 = memw(r29)\njump exit_with"""
echo = program("an echo", ECHO)
assert trihex("sim", echo, "a", "--b", input="hello", status=3).stdout == "hello"
os.chmod(echo, 0o644)
assert trihex("sim", echo, input="again", status=1).stdout == "again"

trihex("sim", "--packet-limit", "1000", program("spin", "1: jump 1b"), status=1,
       err="spin: error: the program was stopped at the limit of 1000 packets")  # fmt: skip

Path("text").write_text("x" * 100)
trihex("sim", "text", status=1, err="text: error: this is not a Hexagon ELF file")
trihex("sim", "spin.o", status=1, err="spin.o: error: this is not a linked program")
trihex("sim", "absent", status=1, err="absent: error: cannot read the file")
trihex("sim", "--qemu", "./absent", "spin", status=1, err="./absent: error: cannot start QEMU")
trihex("sim", "--qemu", "q", "--profile", "spin", status=2, err="--qemu leaves out")
trihex("sim", status=2, err="takes a program")
