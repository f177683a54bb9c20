# The same input gives the same bytes, wherever and whenever it is built.
# RUN: %python %s %t
import os
import shutil
from pathlib import Path

from support import CALLER, COUNT, ROOT, SCALE, WAVE, trihex, wave_case


def build(folder):
    wave_case(f"{folder}/case")
    for source in SCALE, WAVE, COUNT, CALLER, ROOT / "examples/cases/softmax/kernel.ttir":
        shutil.copy(source, folder)
    os.mkdir(f"{folder}/temporary")
    environment = {
        "TMPDIR": os.path.abspath(f"{folder}/temporary"),
        "MALLOC_PERTURB_": str(len(folder)),
    }
    there = {"cwd": folder, "env": {**os.environ, **environment}}
    trihex("compile", "kernel.ttir", "--header=kernel.h", **there)
    inputs = ["scale.ttir", "wave.ttir", "count.ttir", "caller.c", "--name=kernels", "--cases=case"]
    for kind in "lib", "so", "sim", "boot":
        trihex("image", *inputs, "--board=qemu-virt", "--kind", kind, "-o", kind, **there)
    assert not os.listdir(f"{folder}/temporary")
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


first, second = build("a"), build("a longer/way down")
assert len(first) == 21, sorted(first)
assert [name for name in first if first[name] != second[name]] == []
