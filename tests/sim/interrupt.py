# An interrupt leaves no process or file behind, and a job that dies fails only its own case.
# RUN: %python %s %t
import os
import signal
import subprocess
import time
from pathlib import Path

from support import SPIN, copy_case, probe_case

temporary = Path("temporary").resolve()
temporary.mkdir()
probe_case("cases/a", SPIN)
probe_case("cases/b", SPIN)


def simulators():
    """The running QEMUs whose program is in our temporary folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_bytes()
        except OSError:
            continue
        if b"qemu-hexagon" in words and bytes(temporary) in words:
            found.append(process)
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def start(*arguments, running):
    process = subprocess.Popen(
        ["trihex", *arguments, "--packet-limit=0"],
        env={**os.environ, "TMPDIR": str(temporary)},
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: len(simulators()) == running)
    return process


for arguments, running, interrupt in (
    (["check", "cases", "-j2", "--junit", "report.xml"], 2, signal.SIGINT),
    (["check", "cases", "-j1"], 1, signal.SIGTERM),
    (["run", "cases/a", "--out", "out"], 1, signal.SIGINT),
):
    process = start(*arguments, running=running)
    process.send_signal(interrupt)
    assert process.wait() == -interrupt
    assert not os.listdir(temporary) and sorted(os.listdir()) == ["cases", "temporary"]
    wait_until(lambda: not simulators())

process = start("check", "cases/a", copy_case("fine"), "-j1", running=1)
job = int((simulators()[0] / "stat").read_text().rsplit(")", 1)[1].split()[1])
os.kill(job, signal.SIGKILL)
output = process.communicate()[0]
assert process.returncode == 3 and "FAIL cases/a" in output and "ok   fine" in output, output
