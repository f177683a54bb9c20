"""The tables of docs/ops.md."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def rows(section):
    text = (ROOT / "docs/ops.md").read_text().split(f"\n## {section}\n")[1].split("\n## ")[0]
    return [line.strip("| ").split(" | ") for line in text.splitlines() if line[:1] == "|"][2:]


def quoted(cell):
    names = re.findall(r"`([^`]+)`", cell)
    return [x[:-1] + end if "*" in x else x for x in names for end in ("nzdu" if "*" in x else "-")]


CLASSES = {name: quoted(types) for name, types in rows("Types")}


def entries(section):
    """Each name with each of its types."""
    found = []
    for names, cell in rows(section):
        words = re.findall(r"\w+", cell)
        types = [x for word in words for x in CLASSES.get(word, [word])]
        found += [(name, type) for name in quoted(names) for type in types]
    return found
