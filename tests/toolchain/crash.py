# A crash is status 3 with a word on how to report it. Neither it nor an interrupt leaves a file.
# RUN: %python %s %t
import os
import signal
import subprocess
from pathlib import Path

from support import SCALE, kernel, trihex

os.mkdir("temporary")
environment = {**os.environ, "TMPDIR": os.path.abspath("temporary")}

# LLVM's back end has no instruction for this.
UNSELECTABLE = '%c = llvm.call_intrinsic "llvm.x86.rdtsc"() : () -> i64'
Path("fatal.mlir").write_text(kernel("probe.mlir", ("// STEP", UNSELECTABLE)))
for command in ["compile"], ["image", "--kind=lib"]:
    messages = ["internal error: Cannot select", "Please report it"]
    result = trihex(*command, "fatal.mlir", "-o", "out", status=3, err=messages, env=environment)
    assert result.stderr.count("Please report it") == 1

# clang waits on the pipe, so the signal comes when the temporary folder is in use.
os.mkfifo("pipe.h")
Path("waits.c").write_text('#include "pipe.h"\n')
for number, status in (signal.SIGABRT, 3), (signal.SIGTERM, -signal.SIGTERM):
    command = ["trihex", "image", SCALE, "waits.c", "--kind=lib", "-o", "out"]
    process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
    with open("pipe.h", "wb", buffering=0) as pipe:
        assert os.listdir("temporary")
        process.send_signal(number)
        errors = process.communicate()[1]
        assert process.returncode == status and ("Please report it" in errors) == (status == 3)
        # clang has gone too, or the pipe would never break.
        try:
            while True:
                pipe.write(b"\n" * 4096)
        except BrokenPipeError:
            pass
    assert not os.listdir("temporary")
assert sorted(os.listdir()) == ["fatal.mlir", "pipe.h", "temporary", "waits.c"]
