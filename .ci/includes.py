"""Fails if an include runs against the pipeline, or a file name or struct tag is used twice."""

import re
import sys
from collections import defaultdict
from pathlib import Path

# What each folder of lowering/ may include, beside itself. Stages share only these layers.
BASE = ["target", "support"]
GRAPH = [*BASE, "graph"]
MIDDLE = [*GRAPH, "analysis"]
ALLOWED = {
    "target": [],
    "support": ["target"],
    "graph": BASE,
    "analysis": GRAPH,
    "ttir": BASE,
    "ttir/read": [*BASE, "ttir"],
    "ttir/canonicalize": [*BASE, "ttir"],
    "ttir/import": [*GRAPH, "ttir"],
    "regrid": MIDDLE,
    "linalg": MIDDLE,
    "vectorize/plan": MIDDLE,
    "vectorize": [*MIDDLE, "vectorize/plan"],
    "hvx": BASE,
    "hvx/optimize": [*BASE, "hvx"],
    "hvx/legalize": [*BASE, "hvx"],
    "hvx/select": [*BASE, "hvx"],
    "llvm/qfloat": ["target"],
    "llvm": [*BASE, "llvm/qfloat"],
    "llvm/pipeliner": [*BASE, "llvm/qfloat"],
}


def folder_of(path: str | Path) -> str:
    return "/".join(Path(path).parts[1:-1])


def faults() -> list[str]:
    found = []
    places: dict[str, list[str]] = defaultdict(list)
    for path in sorted(Path("lowering").rglob("*.[ch]")):
        text, folder = path.read_text(), folder_of(path)
        places[path.name].append(str(path))
        for tag in re.findall(r"\b(?:struct|enum) (\w+) \{", text):
            places[f"struct {tag}"].append(str(path))
        for included in re.findall(r'#include "((?:lowering|toolchain)/.*)"', text):
            is_allowed = not folder or folder_of(included) in [folder, *ALLOWED[folder]]
            if included.startswith("toolchain") or not is_allowed:
                found.append(f"{path}: may not include {included}")
    return found + [f"{name} is in {' and '.join(at)}" for name, at in places.items() if at[1:]]


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
