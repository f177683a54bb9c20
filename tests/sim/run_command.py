# `trihex run` saves every buffer and measures, but does not compare.
# RUN: %python %s %t
import json
import os
from pathlib import Path

from support import copy_case, load, trihex

copy_case("case", target={"expect": "not yet written.npy"})
report = json.loads(trihex("run", "case", "--out", "out", "--json").stdout)
assert {"packets", "hvx_packets", "stalls", "text_bytes", "stack_bytes", "scratch_bytes"} <= set(
    report
)
assert sorted(os.listdir("out")) == ["in.npy", "out.npy"] and load("out/out.npy")[2] == [1, 2, 3, 4]
trihex("run", "case", out=f"{report['packets']} packets, 0 of them HVX")

copy_case("alias", target={"size": None, "expect": None, "alias": "in", "offset": 3}, grid=[1])
trihex("run", "alias", "--out", "out")
assert load("out/out.npy") == load("out/in.npy") == ("<f4", (4,), [1, 2, 3, 1])

copy_case("own", source={"name": "data0"})
trihex("run", "own", "--out", "own", status=1, err="would overwrite the data of argument 'data0'")
trihex("run", "case", "--out", "out/in.npy", status=1, err="cannot make the folder")
trihex("run", "case", "alias", status=2, err="run takes one case")

copy_case("long", source={"data": None, "size": 900}, target={"size": 900}, grid=[900])
trihex(
    "run",
    "long",
    "--profile",
    out=["function", "run 900 times", "; kernel.mlir:", "scf.for %x", "memw("],
)
report = json.loads(trihex("run", "long", "--profile", "--json", err="run 900 times").stdout)
assert sum(function["packets"] for function in report["functions"]) == report["packets"]
trihex("run", "long", "--profile", "--qemu", "q", status=2, err="--qemu leaves out")

# A case may name the very object that will ship.
trihex("compile", "case/kernel.mlir", "--name", "shipped", "-o", "k.o")
trihex("check", copy_case("object", kernel="../k.o"), out="ok   object")
trihex("check", "object", "--board=v68", status=1, err="is for v73, which board v68 cannot run")
Path("k.o").write_bytes(Path("k.o").read_bytes().replace(b".note.trihex", b".note.others"))
trihex("check", "object", status=1, err="was not written by `trihex compile`")
