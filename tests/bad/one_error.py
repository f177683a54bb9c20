# Each invalid kernel gets one located error and status 1, and leaves no output.
# RUN: %python %s %S/Inputs %t
import re
import subprocess
import sys
from pathlib import Path

kernels = sorted(Path(sys.argv[1]).glob("*.ttir"))
out = Path(sys.argv[2])
out.mkdir(exist_ok=True)
assert len(kernels) >= 13
for kernel in kernels:
    line, word = re.match(r"// error: (\d+): (.+)", kernel.read_text()).groups()
    command = ["trihex", "compile", kernel, "-o", out / "k.o", "--header", out / "k.h"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    place = re.escape(str(kernel)) + ("" if line == "0" else rf":{line}:\d+")
    assert re.fullmatch(rf"{place}: error: .*{re.escape(word)}.*\n", result.stderr), result
    assert (result.returncode, result.stdout) == (1, ""), result
    assert not list(out.iterdir())
