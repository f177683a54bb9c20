# Text, JSON and JUnit reports, shards, and names that must stay text.
# RUN: %python %s %t
import json
import os
from xml.etree import ElementTree

from support import copy_case, npy, probe_case, stop, trihex

NAME = 'all/<b> & "c" \'\x1b[2J'
copy_case("all/a")
copy_case(NAME, target={"name": "]]><x>\x01", "expect": npy([1, 2, 3, 5])})
copy_case("all/d/bad", grid=[])
probe_case("all/e", stop(r"%s \FF\00"))
os.symlink("..", "all/d/circle")

text = trihex(
    "check", "all", "-j3", "--junit", "report.xml", status=1, err='"grid" must list'
).stdout
assert [line[:10] for line in text.splitlines() if line[0] != " "] == [
    "FAIL all/<", "ok   all/a", "FAIL all/d", "FAIL all/e", "1 passed, "
], text  # fmt: skip
assert (
    "\x1b" not in text and " estimated cycles\n" in text and text.endswith("1 passed, 3 failed\n")
)

suite = ElementTree.parse("report.xml").find("testsuite")
assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["4", "2", "1"]
assert suite[0].get("name") == NAME.replace("\x1b", "\\u001b")
assert suite[0].find("failure").text.startswith("']]><x>\\u0001': 1 of 4")
assert suite[3].find("failure").text == "an assert failed: %s \ufffd"

report = json.loads(trihex("check", "all", "--json", status=1).stdout)
assert (report["passed"], report["failed"], report["cases"][0]["name"]) == (1, 3, NAME)
assert report["cases"][1]["packets"] > 0 and report["cases"][1]["compared"]

trihex("check", "all", "--shard", "2/3", out=["ok   all/a", "1 passed, 0 failed"])
trihex("check", "all", "--shard", "1/3", status=1, out=["all/<", "all/e", "0 passed, 2 failed"])
trihex("check", "all", "--shard", "5/5", out="0 passed, 0 failed")
trihex("check", probe_case("unjudged"), out="(nothing to compare)")
trihex("check", "all/a", "--junit", "absent/report.xml", status=1, err="cannot write the file")

for options, complaint in (
    (["--shard", "0/2"], "--shard takes I/N"),
    (["--shard", "3/2"], "--shard takes I/N"),
    (["-j", "0"], "-j takes a whole number"),
    (["--json", "--junit", "-"], "cannot both go to standard output"),
):
    trihex("check", "all", *options, status=2, err=complaint)
trihex("check", status=2, err="at least one case")
