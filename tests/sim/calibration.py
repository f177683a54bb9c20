# The estimates are near the timings that others have published, and docs/time.md gives both.
# RUN: %python %s %t
import json
import re
from pathlib import Path

from support import INPUTS, ROOT, board, tool, trihex

TOLERANCES = {"L2": 0.05, "DDR": 0.30}
V79 = {"clock_mhz": 2106, "l2_miss_ns": 11, "l2_fill_ns": 3.9, "ddr_gb_per_s": 38}

# `trihex image` would compile C without the hardware loops that the published code has.
flags = re.findall(r"^-.*", (ROOT / "lowering/target/llvm_flags").read_text(), re.MULTILINE)
tool("clang", "--target=hexagon-unknown-none-elf", "-mv73", "-mhvx", "-mhvx-qfloat", "-O2", "-G0",
     "-ffreestanding", f"-I{ROOT}/include", *(word for flag in flags for word in ("-mllvm", flag)),
     "-c", INPUTS / "calibration.c")  # fmt: skip
trihex("image", "calibration.o", "--kind=sim", "--threads=4", "-o", "loops")


def measure(board_option):
    names = trihex("sim", board_option, "--cold", "--counts=counts.json", "loops").stdout
    marks = json.loads(Path("counts.json").read_text())["marks"]
    return {
        name: {key: end[key] - start[key] for key in end}
        for name, start, end in zip(names.splitlines(), marks[::2], marks[1::2], strict=True)
    }


usual, v79 = measure("--board=sm8550"), measure(board(**V79))
manual = (ROOT / "docs/time.md").read_text()
rows = re.findall(
    r"^\| `(.*)` \| (.*) \| (.*) \| ([\d.]+) \| ([\d.]+) \| (.*)% \|$", manual, re.MULTILINE
)
assert {row[0] for row in rows} == set(usual)
for name, chip, place, published, stated, stated_error in rows:
    counts = (v79 if chip.startswith("v79") else usual)[name]
    estimate = counts["estimated_ns" if place == "L2" else "estimated_cold_ns"] / 1000
    error = estimate / float(published) - 1
    assert place == "system cache" or abs(error) <= TOLERANCES[place], (name, estimate)
    assert abs(estimate / float(stated) - 1) < 0.01, (name, estimate)
    assert abs(100 * error - float(stated_error)) < 1, (name, error)
