# The IR in docs/pipeline.md is what the compiler prints for the kernel there.
# RUN: %python %s %root/docs/pipeline.md
import re
import subprocess
import sys
from pathlib import Path

kernel, *excerpts = re.findall(r"```(?:mlir|llvm)\n(.*?)```", Path(sys.argv[1]).read_text(), re.S)
assert excerpts
for excerpt in excerpts:
    title, *lines = excerpt.splitlines()
    flags = ["--math=fast", "--no-prefetch", f"--print-after={title.split()[-1]}"]
    command = ["trihex", "compile", "-", "-o", "-", *flags]
    dump = subprocess.run(command, input=kernel.encode(), capture_output=True, check=True).stderr
    printed = (" ".join(line.split()) for line in dump.decode().splitlines())
    for line in [title, *lines]:
        pattern = ".*".join(map(re.escape, line.strip().split("...")))
        assert any(re.fullmatch(pattern, each) for each in printed), f"{title}: {line}"
