# The wheel bundles each of LLVM's programs that the command runs.
# RUN: %python %s %t
import re

from support import ROOT

sources = "".join(path.read_text() for path in ROOT.glob("toolchain/**/*.c"))
used = set(re.findall(r'(?:run_tool|run_llvm_tool|llvm_tool_path)\(\s*"([^"]+)"', sources))
bundled = re.search(r'^tools="(.*)"', (ROOT / "toolchain/package/bundle.sh").read_text(), re.M)[1]
assert used == set(bundled.split()), used
