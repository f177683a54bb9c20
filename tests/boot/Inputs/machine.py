"""Builds boot images and runs them on QEMU's virt machine."""

import json
import os
import subprocess
from pathlib import Path

from support import ROOT, board, trihex

MACHINE = "-M virt -cpu v73 -display none -monitor none -nic none -serial stdio".split()
VIRT = json.loads((ROOT / "boards/qemu-virt.json").read_text())


def boot(*inputs, status=0, load=("-kernel", "firmware.elf"), memory="128M", **changes):
    """Returns the console's text. `changes` are to the board file."""
    option = board(**{**VIRT, **changes}) if changes else "--board=qemu-virt"
    trihex("image", *map(str, inputs), option, "--kind=boot", "-o", "firmware.elf")
    command = [os.environ["QEMU_SYSTEM"], *MACHINE, "-m", memory, *load]
    result = subprocess.run(command, input="", capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result
    return result.stdout


def boot_c(text, *inputs, **options):
    Path("main.c").write_text("#include <stdio.h>\n#include <trihex/board.h>\n" + text)
    return boot("main.c", *inputs, **options)
