"""Exports each layer, and compares its packets with the recorded count and with its peer's."""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from workloads import LAYERS

import trihex

HERE = Path(__file__).resolve().parent
PAGE = HERE.parents[2] / "docs/benchmarks.md"
RECORD = HERE / "recorded.json"
PEERS = json.loads((HERE / "peers.json").read_text())
ALLOWED_GROWTH = 1.02
GROUPS = {
    "Int8 and depthwise layers": ".*_i8_|depthwise",
    "Other float convolutions and products": "(conv3x3|gemm)_f32",
    "Matvec, prefill and attention": "matvec|prefill|attention",
}


def measure(name):
    with tempfile.TemporaryDirectory() as folder:
        report = trihex.export(*LAYERS[name](), folder, progress=False)
    (output,) = report.outputs
    if not report.matches or (output.error and not output.value.is_floating_point()):
        sys.exit(f"{name}: {output}")
    return report.packets


def tables(counts):
    leads = {name: PEERS[name]["packets"] / count for name, count in counts.items()}
    lines = ["| peer / trihex | geometric mean | worst |", "| --- | --: | --: |"]
    for title, pattern in GROUPS.items():
        if group := [lead for name, lead in leads.items() if re.match(pattern, name)]:
            lines.append(f"| {title} | {geometric_mean(group):.2f} | {min(group):.2f} |")
    lines += ["", "| layer | trihex | floor | peer | its packets | peer / trihex |"]
    lines.append("| --- | --: | --: | --- | --: | --: |")
    for name, count in counts.items():
        peer, packets, floor = (PEERS[name][key] for key in ("peer", "packets", "floor"))
        lines.append(f"| {name} | {count} | {floor} | {peer} | {packets} | {leads[name]:.2f} |")
    return "".join(line + "\n" for line in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true", help="rewrite the record and the docs")
    options = parser.parse_args()
    counts = {name: measure(name) for name in PEERS}
    print(tables(counts))
    if options.record:
        RECORD.write_text(json.dumps(counts, indent=1) + "\n")
        section = r"(?s)(?<=<!-- layers -->\n).*(?=<!-- end of layers -->)"
        PAGE.write_text(re.sub(section, tables(counts), PAGE.read_text()))
    recorded = json.loads(RECORD.read_text())
    grown = [
        f"{name} takes {count} packets; {recorded[name]} are recorded"
        for name, count in counts.items()
        if count > recorded[name] * ALLOWED_GROWTH
    ]
    sys.exit("\n".join(grown) or None)


if __name__ == "__main__":
    main()
