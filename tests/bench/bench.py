"""Counts the benchmarks' packets, and compares them with the recorded counts and the peers."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import chart

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent.parent / "docs"
RECORD = HERE / "recorded.json"
PEERS = json.loads((HERE / "peers.json").read_text())
WEAK_PEERS = {"matmul_f16", "matmul_i8"}
ALLOWED_GROWTH = 1.02
SETTINGS = {
    "fast": ["--math=fast"],
    "default": [],
    "misaligned": ["--math=fast", "--misalign"],
}
CLANG_FLAGS = (
    "--target=hexagon-unknown-none-elf -mv73 -mhvx -mhvx-length=128b -mhvx-qfloat"
    " -O3 -fvectorize -ffast-math -G0 -fPIC -fvisibility=hidden -nostdlibinc"
).split()


def run(*command):
    subprocess.run(command, check=True)


def check(trihex, folder, *flags):
    command = [trihex, "check", folder, "--json", *flags]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    if report["failed"]:
        sys.exit(f"wrong results from: {' '.join(map(str, command))}")
    return {Path(case["name"]).name: case for case in report["cases"]}


def plain_c_cases(options, folder):
    """Copies of the cases whose kernel is plain.c, under the note that describes the arguments."""
    tools = options.llvm_bin
    code, linked = folder / "plain.o", folder / "linked.o"
    run(tools / "clang", *CLANG_FLAGS, "-isystem", options.sysroot / "include",
        "-c", HERE / "plain.c", "-o", code)  # fmt: skip
    run(tools / "ld.lld", "-r", code, options.build / "lib/trihex/v73/libtrihex.a", "-o", linked)
    for name in PEERS:
        source, case = HERE / "cases" / name, folder / name
        case.mkdir()
        for data in source.glob("*.npy"):
            (case / data.name).symlink_to(data)
        kernel, note = case / "kernel.o", case / "note"
        run(options.trihex, "compile", source / "kernel.ttir", "--name", name, "-o", kernel)
        run(tools / "llvm-objcopy", f"--dump-section=.note.trihex={note}", kernel)
        run(tools / "llvm-objcopy", f"--add-section=.note.trihex={note}", linked, kernel)
        description = json.loads((source / "case.json").read_text())
        (case / "case.json").write_text(json.dumps(description | {"kernel": kernel.name}))


def measure(options):
    runs = {key: check(options.trihex, HERE / "cases", *flags) for key, flags in SETTINGS.items()}
    with tempfile.TemporaryDirectory() as folder:
        plain_c_cases(options, Path(folder))
        runs["plain"] = check(options.trihex, folder)
    return {
        name: {key: cases[name]["packets"] for key, cases in runs.items()}
        | {key: runs["fast"][name][key] for key in ("stalls", "text_bytes")}
        for name in PEERS
    }


def ratios(counts, setting):
    return {
        name: peer["peer"][0] / counts[name][setting]
        for name, peer in PEERS.items()
        if "peer" in peer
    }


def markdown(header, rows):
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return "".join("| " + " | ".join(row) + " |\n" for row in [header, rule, *rows])


def case_row(name, count):
    known = PEERS[name]
    named = [
        f"{known[key][0]} {known[key][1]}" if key in known else "" for key in ("library", "peer")
    ]
    leads = [
        f"{known['peer'][0] / count[key]:.2f}" if "peer" in known else ""
        for key in ("fast", "default")
    ]
    figures = [count[key] for key in ("fast", "stalls", "text_bytes", "default", "misaligned")]
    return [name, *map(str, [*figures, known["floor"], count["plain"]]), *named, *leads]


def summary_row(counts, setting):
    leads = ratios(counts, setting)
    worst = min(leads, key=leads.get)
    strong = [lead for name, lead in leads.items() if name not in WEAK_PEERS]
    return [
        f"`--math={setting}`",
        f"{geometric_mean(leads.values()):.2f}",
        f"{geometric_mean(strong):.2f}",
        f"{leads[worst]:.2f} ({worst})",
    ]


def tables(counts):
    header = ["case", "fast", "stalls", "code bytes", "default", "fast, misaligned", "floor"]
    header += ["plain C", "best library", "peer", "peer / fast", "peer / default"]
    means = ["peer / trihex", "geometric mean", "without matmul_f16 and matmul_i8", "worst"]
    stalled = geometric_mean(1 + count["stalls"] / count["fast"] for count in counts.values())
    misaligned = geometric_mean(count["misaligned"] / count["fast"] for count in counts.values())
    return "\n".join(
        [
            markdown(means, [summary_row(counts, setting) for setting in ("fast", "default")]),
            f"In the geometric mean, in fast mode, estimated stalls add {stalled - 1:.0%}, and"
            f" `--misalign` takes {misaligned:.2f} times the packets.\n",
            markdown(header, [case_row(name, count) for name, count in counts.items()]),
        ]
    )


def record(counts):
    lines = [f" {json.dumps(name)}: {json.dumps(count)}" for name, count in counts.items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    page = DOCS / "benchmarks.md"
    between_marks = r"(?s)(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)"
    page.write_text(re.sub(between_marks, tables(counts), page.read_text()))
    leads = {setting: ratios(counts, setting) for setting in ("fast", "default")}
    (DOCS / "benchmarks.svg").write_text(chart.bars(leads))


def regressions(counts):
    recorded = json.loads(RECORD.read_text())
    return [
        f"{name} ({setting}) takes {count[setting]} packets; {recorded[name][setting]} are recorded"
        for name, count in counts.items()
        for setting in SETTINGS
        if count[setting] > recorded[name][setting] * ALLOWED_GROWTH
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("build", "llvm_bin", "sysroot"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--record", action="store_true", help="rewrite the record and the docs")
    options = parser.parse_args()
    options.trihex = options.build / "bin/trihex"
    counts = measure(options)
    print(tables(counts))
    if options.record:
        record(counts)
    sys.exit("\n".join(regressions(counts)) or None)


if __name__ == "__main__":
    main()
