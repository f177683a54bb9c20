# The firmware guide's commands work, in order, in a copy of the examples.
# RUN: %python %s %t
import re
import shutil

from support import ROOT, tool

shutil.copytree(ROOT / "examples", "examples")
blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/firmware.md").read_text(), re.DOTALL)
output = tool("sh", "-ec", "".join(blocks), cwd="examples")
for line in (
    "weights[5][7] = 0.500",
    "PASS cases/softmax\n2 passed, 0 failed",
    "bytes at 0x00100000",
):
    assert line in output, output
