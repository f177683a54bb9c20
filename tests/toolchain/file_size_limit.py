# Under `ulimit -f` a command succeeds, or fails with status 1 and leaves no file.
# RUN: %python %s %t
import os
import resource
import shutil
import subprocess

from support import SCALE, WAVE, scale_case

case = os.path.abspath(scale_case("case"))
COMMANDS = [
    ["compile", SCALE, "-o", "out"],
    ["compile", WAVE, "-o", "out"],
    ["image", WAVE, "--kind=lib", "-o", "out"],
    ["image", "--cases", case, "--kind=sim", "-o", "out"],
    ["check", case],
    ["run", case, "--out", "out"],
]
for command in COMMANDS:
    for limit in 0, 1024, 6000, 30000:
        shutil.rmtree("work", ignore_errors=True)
        os.mkdir("work")
        result = subprocess.run(
            ["trihex", *command],
            cwd="work",
            capture_output=True,
            text=True,
            preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n)),
        )
        context = command, limit, result.returncode, result.stderr
        assert result.returncode == 1 or (result.returncode == 0 and limit > 1024), context
        if result.returncode == 1:
            assert not os.listdir("work") and "Please report" not in result.stderr, context
            assert limit == 0 or "File too large" in result.stderr, context
