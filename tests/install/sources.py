# The source package holds QEMU's source and all that the build adds to it.
# RUN: %python %s %t
import tarfile
from pathlib import Path

from support import ROOT, tool

qemu = Path("qemu 10.tar.xz").resolve()
qemu.write_bytes(b"QEMU")
tool("toolchain/package/sources.sh", Path("all.tar").resolve(), qemu, cwd=ROOT)
with tarfile.open("all.tar") as archive:
    packed = {x.name: archive.extractfile(x).read() for x in archive if x.isfile()}

assert packed[f"all/{qemu.name}"] == b"QEMU"
changes = ROOT / "sim/qemu"
for path in filter(Path.is_file, changes.rglob("*")):
    assert packed[f"all/changes/{path.relative_to(changes)}"] == path.read_bytes(), path
