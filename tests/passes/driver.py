# Each pass runs alone on what the one before printed, and looking changes no object.
# RUN: %python %s %root
import re
import subprocess
import sys
from pathlib import Path

root = Path(sys.argv[1])
SOFTMAX = root / "examples/cases/softmax/kernel.ttir"


def compile_(text, *flags, status=0):
    command = ["trihex", "compile", "-", "-o", "-", *flags]
    result = subprocess.run(command, input=text, capture_output=True, check=False)
    assert result.returncode == status, (flags, result.stderr.decode()[-2000:])
    return result


def dumps(text):
    """The IR after each pass, from a compile whose object is checked to be the usual one."""
    result = compile_(text, "--print-after=all", "--verify-each")
    assert result.stdout == compile_(text).stdout
    parts = re.split(rb"^(?://|;) IR after (\S+)\n", result.stderr, flags=re.M)
    return {name.decode(): ir for name, ir in zip(parts[1::2], parts[2::2])}


def op_counts(ir):
    """Reading renumbers values and may merge constants, so only the other ops are compared."""
    return sorted(re.findall(rb"\b(?:tt|tile|scf|hvx|math)\.\w+|llvm\.hexagon[\w.]+", ir))


listed = subprocess.check_output(["trihex", "compile", "--list-passes"], text=True)
names = [line.split()[0] for line in listed.splitlines()]
assert len(set(names)) == len(names)

after = dumps(SOFTMAX.read_bytes())
assert list(after) == names
for before, name in zip(names, names[1:]):
    alone = compile_(after[before], f"--run-pass={name}").stdout
    assert op_counts(alone) == op_counts(after[name]), name

for case in ["edge/alias_overlap", "dot/matmul_wrapped_f16", "reduction/var_mean_welford"]:
    dumps((root / "tests/cases" / case / "kernel.ttir").read_bytes())

for stale in [b'trihex.version = "0.0.9", ', b""]:
    text = re.sub(rb"trihex.version = \"[^\"]*\"", stale + b"trihex.other", after["to-linalg"])
    assert b"another version of trihex" in compile_(text, status=1).stderr
message = compile_(after["cse"], "--run-pass=dce", status=1).stderr
assert b"the input is at the vector stage, and 'dce' takes the linalg stage" in message
assert b"there is no pass 'cse2'" in compile_(b"", "--print-after=cse2", status=2).stderr

tests = " ".join(path.read_text() for path in Path(__file__).parent.glob("*/*.*"))
untested = [x for x in names if not re.search(rf"--run-pass={re.sub(r'-[0-9]$', '', x)}\s", tests)]
assert not untested, untested
