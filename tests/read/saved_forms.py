# A kernel gives the same module however it was saved or pasted, or a message that names the cause.
# RUN: %python %s %S/triton3.ttir
import subprocess
import sys
from pathlib import Path


def compile_bytes(content):
    command = ["trihex", "compile", "--emit=ttir", "-"]
    return subprocess.run(command, input=content, capture_output=True, check=False)


clean = Path(sys.argv[1]).read_bytes()
expected = compile_bytes(clean).stdout
assert b"tt.dot" in expected
for form in [
    clean.replace(b"\n", b"\r\n"),
    clean.replace(b"\n", b"\r"),
    b"\xef\xbb\xbf" + clean,
    clean.rstrip(),
    clean.replace(b"\n  ", b"\n\t"),
    clean.replace(b"\n  ", "\n\u00a0\u00a0".encode()),
    b"// caf\xe9\n" + clean,
    b"It's (still) wrong:\n```python\nimport triton\n```\nThe IR:\n```mlir\n" + clean + b"```\nBye",
    expected,
]:
    result = compile_bytes(form)
    assert result.stdout == expected, (form, result.stderr)

broken = b"tt.func @k() {\n\n  tt.nothing\n  tt.return\n}"
for form, message in [
    (clean.decode().encode("utf-16"), "the file is UTF-16; save it as UTF-8"),
    (b"ML\xefR\x0d", "the file is MLIR bytecode"),
    (b"\x7fELF", "unexpected byte 0x7F"),
    (b"", "there is no public tt.func"),
    (b"@triton.jit\ndef kernel(x):", "starts Python source"),
    (broken.replace(b"\n", b"\r\n"), ":3:3: error: unknown op 'tt.nothing'"),
    (broken.replace(b"\n", b"\r"), ":3:3: error: unknown op 'tt.nothing'"),
    (b"```\n" + broken + b"\n```", ":4:3: error: unknown op 'tt.nothing'"),
]:
    result = compile_bytes(form)
    assert result.returncode == 1 and message in result.stderr.decode(), (form, result.stderr)
