# --cases embeds a self-test whose verdicts are those of `trihex check`.
# RUN: %python %s %t
import json
from math import inf, nan
from pathlib import Path

from support import COUNT, SCALE, copy_case, npy, scale_case, trihex, wave_case, write_case

DOUBLED = list(range(0, 400, 2))
IN_PLACE = {"alias": "in", "size": None, "expect": None}


def half_case(folder, got, want):
    edits = [("f32", "f16")]
    source = {"data": npy([1, 2, 3, got], "<f2")}
    return copy_case(
        folder, source, {"expect": npy([1, 2, 3, want], "<f2"), "atol": 0.01}, edits=edits, grid=[2]
    )


count = [{"name": "total", "size": 1, "expect": npy([4950], "<i4")}]
verdicts = {
    scale_case("cases/right"): None,
    scale_case('cases/*/ "%s" \\'): None,
    scale_case("cases/alias", {"expect": npy(DOUBLED), "rtol": 1e-6}, IN_PLACE): None,
    scale_case("cases/offset", {"data": npy([9, *range(200)]), "offset": 1}): None,
    scale_case("cases/empty", target={"expect": npy([0] * 200)}, grid=[4, 0]): None,
    scale_case("cases/wrong", target={"expect": npy([*DOUBLED[:199], 1])}): (
        "out: 1 of 200 elements differ, the first at [199]: got 0x43c"
    ),
    scale_case("cases/overrun", target={"size": 190, "expect": None}): "wrote outside it",
    copy_case("cases/copies_guard", grid=[5]): "out: the kernel wrote outside it",
    copy_case(
        "cases/changed", {"expect": npy([1, 2, 3, 4])}, {"expect": None}
    ): "out must not change",
    write_case("cases/serial", Path(COUNT).read_text(), count, [100]): None,
    wave_case("cases/double"): None,
    wave_case("cases/asserts", d=0, expect=None, fails="is zero"): None,
    wave_case("cases/stops", d=0): "stopped: d is zero",
    wave_case("cases/goes_on", fails="is zero"): "ran to the end",
    half_case("cases/near", 1.005, 1): None,
    half_case("cases/far", 1.02, 1): "got 0x3c14, expected 0x3c00",
    half_case("cases/nans", nan, -nan): None,
    half_case("cases/infinities", inf, -inf): "1 of 4",
}
result = trihex("image", "--cases", "cases", SCALE, "--kind=sim", "--threads=4", "-o", "test.elf")
assert "cases/right" not in result.stdout, "it is to use the image's own kernel"
lines = trihex("sim", "test.elf", status=1).stdout.splitlines()
assert lines[-1] == "10 passed, 8 failed", lines
for name, message in verdicts.items():
    (line,) = [line for line in lines if line.split(":")[0][5:] == name]
    assert line == f"PASS {name}" if message is None else line[:4] == "FAIL" and message in line, (
        line
    )

for case in json.loads(trihex("check", "cases", "--json", status=1).stdout)["cases"]:
    assert (case["status"] == "passed") == (verdicts[case["name"]] is None), case

trihex("image", "--cases", "cases/right", "cases/double/case.json", "--kind=sim", "-o", "two.elf")
trihex("sim", "two.elf", out="2 passed, 0 failed")
