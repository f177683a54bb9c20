# The boards that come with trihex, a user's own, and their limits.
# RUN: %python %s %t
import json
from pathlib import Path

from support import ROOT, SCALE, board, probe_case, trihex

rows = {line.split()[0]: line.split()[1:] for line in trihex("boards").stdout.splitlines()[1:]}
assert rows["qcs6490"][:7] == ["v68", "2", "6", "2", "MiB", "1", "MiB"]
assert rows["sm8550"][:7] == ["v73", "?", "?", "8", "MiB", "1", "MiB"]
assert rows["sm8450"][:6] == ["v69", "?", "?", "8", "MiB", "?"]
assert rows["sm8850"][:6] == ["v81", "8", "?", "8", "MiB", "?"]
assert sorted(rows) == sorted(path.stem for path in ROOT.glob("boards/*.json"))
for name in rows:
    facts = json.loads((ROOT / f"boards/{name}.json").read_text())
    assert name == facts["arch"] or facts["sources"], name
    trihex("compile", SCALE, "--board", name, "--header=-", out=f"Hexagon {facts['arch']} with HVX")

trihex("compile", SCALE, "--board=v99x", status=2, err=["unknown board", "sa8775p"])
assert "vmem" not in trihex("compile", SCALE, board(hvx_contexts=0), "--emit=asm").stdout

for keys, message in (
    ({"arch": "v85"}, '"v79" or "v81"'),
    ({"arch": 73}, 'must be "v66"'),
    ({"stack_limt": 1}, 'unknown key "stack_limt"'),
    ({"vtcm_bytes": "8 MiB"}, '"vtcm_bytes" must be a whole number'),
    ({"clock_mhz": 0}, '"clock_mhz" must be a number from 1 to'),
    ({"l2_miss_ns": "18"}, '"l2_miss_ns" must be a number from 0 to'),
    ({"ram_address": "0xfffff000", "ram_bytes": 8192}, "RAM runs past the end"),
):
    trihex("compile", SCALE, board(**keys), status=1, err=["board.json: error: ", message])
Path("board.json").write_text('{"arch": "v73",\n}')
trihex("compile", SCALE, "--board=board.json", status=1, err="board.json:2:")
Path("board.json").write_bytes(
    b'\xef\xbb\xbf{"arch": "V69",\r\n"threads": null, "l2_bytes": 1e6}\r\n'
)
trihex("compile", SCALE, "--board=board.json", "--header=-", out="Hexagon v69")

probe = probe_case("probe") + "/kernel.mlir"
header = trihex("compile", probe, "--name=k", "--header=-").stdout
for kind in "scratch", "stack":
    needed = int(header.split(f"#define K_{kind.upper()}_BYTES ")[1].split()[0])
    trihex("compile", probe, board(**{f"{kind}_limit": needed}))
    message = f"needs {needed} bytes of {kind}, and board tight allows {needed - 1}"
    trihex(
        "compile",
        probe,
        board(name="tight", **{f"{kind}_limit": needed - 1}),
        status=1,
        err=message,
    )
