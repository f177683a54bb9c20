# A boot image follows its board's memory map. tests/boot boots such images.
# RUN: %python %s %t
import os
import re
from pathlib import Path

from support import board, probe_case, tool, trihex

probe_case("case")
RAM = {"ram_address": "0x200000", "ram_bytes": 1 << 20, "hvx_contexts": 2}


def sections(*options, **keys):
    table = trihex(
        "image", "--cases", "case", "--kind=boot", "-o", "f.elf", *options, **keys
    ).stdout
    rows = re.findall(r"(\.\w+) +\w+ (\w{8})", tool("llvm-objdump", "-h", "f.elf"))
    return {name: int(address, 16) for name, address in rows}, table


places, table = sections(board(**RAM, vtcm_address="0xd8400000", vtcm_bytes=1 << 18), out="VTCM")
assert places[".text"] == 0x200000 and places[".scratch"] == 0xD8400000
assert "start address: 0x00200000" in tool("llvm-objdump", "-f", "f.elf")
tool("llvm-objcopy", "-O", "binary", "-j", ".text", "f.elf", "text")
flat = Path("f.bin").read_bytes()
assert flat.startswith(Path("text").read_bytes()) and len(flat) < 1 << 16
used = int(re.search(r"RAM +(\d+) of +1048576 bytes at 0x00200000", table)[1])
assert 2 * 65536 < used < 3 * 65536

# The UART's page is device memory, so scratch may not reach into it.
shared = {"vtcm_address": "0xd8400000", "vtcm_bytes": 0x800, "uart_address": "0xd8400800"}
sections(board(**RAM, **{**shared, "uart_address": None}), out="for scratch")
sections(board(**RAM, **shared), out="does not fit in VTCM")

# QEMU does not tell the contexts apart.
start = tool("llvm-objdump", "-d", "--disassemble-symbols=trihex_enable_hvx", "f.elf")
assert re.search(r"r1 = htid(.|\n)*insert\(r1,#0x3,#0x1b\)", start), start

small = board(**RAM, vtcm_address="0xd8400000", vtcm_bytes=128)
assert 0x200000 < sections(small, out="does not fit in VTCM")[0][".scratch"] < 0x300000

os.remove("f.elf")
for option, message in (
    ("--board=v73", "board v73 has no memory map"),
    (board(**{**RAM, "ram_bytes": 65536}), "will not fit in region 'RAM'"),
    (board("uart.json", **RAM, uart_address="0x210800"), "will not fit in region 'RAM'"),
    (board("far.json", buffer_address="0xfffff000", buffer_bytes=4097), "buffer runs past"),
):
    trihex("image", "--cases", "case", "--kind=boot", "-o", "f.elf", option, status=1, err=message)
    assert not os.path.exists("f.elf")
