"""Prints a `struct opcode` for each HVX intrinsic that clang's hvx_hexagon_protos.h describes."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ENTRY = re.compile(
    r"Assembly Syntax: (?P<syntax>.*?) C Intrinsic Prototype: \w+ \w+\((?P<parameters>.*?)\) "
    r"Instruction Type: CVI_(?P<units>\w+) Execution Slots: SLOT(?P<slots>\d+)"
)
BUILTIN = re.compile(r"__builtin_HEXAGON_V6_(\w+)")
OPERAND = re.compile(r"\b([VQR][a-z]+)(?:32|8|4)\b|#(u\d)")
UNITS = {"VA": "ANY", "VA_DV": "ANY_TWO", "VP": "PERMUTE", "VS": "SHIFT", "VP_VS": "PERMUTE_SHIFT",
         "VX": "MULTIPLY", "VX_LATE": "LATE_MULTIPLY", "VX_DV": "BOTH_MULTIPLY"}  # fmt: skip


def opcodes(header: str) -> Iterator[str]:
    for block in header.split("/* ====")[1:]:
        entry = ENTRY.search(" ".join(block.split()))
        if not entry or entry["units"] not in UNITS:
            continue
        names = [parameter.split()[-1] for parameter in entry["parameters"].split(",") if parameter]
        tied = next((i for i, name in enumerate(names) if name in ("Vx", "Vxx", "Qx")), -1)
        low = names.index("Rt") if "Rt8" in entry["syntax"] else -1

        def placeholder(operand: re.Match[str], names: list[str] = names) -> str:
            name = operand[1] or f"I{operand[2]}"
            if name[1] in "dx":
                return "%d"
            return f"{'#' if operand[2] else ''}%{names.index(name)}"

        syntax = OPERAND.sub(placeholder, entry["syntax"])
        if syntax.count("%d") == 1:
            slots = sum(1 << int(slot) for slot in entry["slots"])
            builtins = BUILTIN.findall(block)  # with conversions of predicates on either side
            name = builtins[1 if "Prototype: HVX_VectorPred" in entry[0] else 0].replace("_", ".")
            yield f'{{"{name}", "{syntax}", UNITS_{UNITS[entry["units"]]}, {slots}, {tied}, {low}}},'


print("\n".join(sorted(set(opcodes(Path(sys.argv[1]).read_text())))))
