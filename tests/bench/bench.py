"""Counts the benchmarks' packets, and compares them with the recorded counts and the peers."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

import chart
import derived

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
TIMED = ["--math=fast", "--board=sm8550", "--cold"]
ESTIMATES = {"warm": "estimated_cycles", "cold": "estimated_cold_cycles"}
STREAMING = re.compile("add|bias|sum_rows|max_rows|.*norm")
SHAPES = sorted((HERE / "shapes").glob("*.ttir"))
CASES = HERE.parent / "cases"


def check(trihex, folder, *flags, accepted=("passed",)):
    command = [trihex, "check", folder, "--json", *flags]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    failures = [
        f"{x['name']}: {x['message']}" for x in report["cases"] if x["status"] not in accepted
    ]
    if failures:
        sys.exit("\n".join([f"wrong results with {flags}", *failures]))
    return {Path(case["name"]).name: case for case in report["cases"]}


def check_derived(trihex, write, *flags, **options):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder))
        return check(trihex, folder, *flags, **options)


def measure(options):
    trihex = options.trihex
    runs = {key: check(trihex, HERE / "cases", *flags) for key, flags in SETTINGS.items()}
    runs["plain"] = check_derived(
        trihex,
        lambda folder: derived.plain_c(options, PEERS, folder),
        accepted=("passed", "failed"),
    )
    threaded = check(trihex, HERE / "cases", "--threads=4")
    timed = [check(trihex, HERE / "cases", *TIMED, *flags) for flags in ([], ["--no-prefetch"])]
    return {
        name: {key: cases[name]["packets"] for key, cases in runs.items()}
        | {key: runs["fast"][name][key] for key in ("stalls", "text_bytes")}
        | {"busiest": threaded[name]["busiest_thread_packets"]}
        | {key: [run[name][field] for run in timed] for key, field in ESTIMATES.items()}
        | {"is_plain_right": runs["plain"][name]["status"] == "passed"}
        for name in PEERS
    }


def measure_shapes(trihex):
    cases = check_derived(
        trihex, lambda to: derived.other_shapes(trihex, SHAPES, to), "--math=fast"
    )
    return {name: {"fast": case["packets"]} for name, case in cases.items()}


def shapes_text(counts):
    ratios = {}
    for kernel in SHAPES:
        name, _, shape = kernel.stem.partition("-")
        floor = PEERS[name]["floor"] * derived.launch_of(kernel)["work"]
        ratios.setdefault(name, {})[shape] = counts[kernel.stem]["fast"] / floor
    rows = [
        [
            name,
            f"{counts[name]['fast'] / PEERS[name]['floor']:.2f}",
            str(len(own)),
            f"{geometric_mean(own.values()):.2f}",
            f"{max(own.values()):.2f}",
            max(own, key=own.get),
        ]
        for name, own in ratios.items()
    ]
    header = ["fast / floor", "the benchmark", "other shapes", "geometric mean", "worst", "at"]
    return markdown(header, rows)


def prefetch_text(counts):
    def row(label, names):
        gains = [counts[name]["cold"][1] / counts[name]["cold"][0] for name in names]
        costs = [counts[name]["warm"][0] / counts[name]["warm"][1] for name in names]
        figures = [f"{geometric_mean(gains):.2f}", f"{min(gains):.2f}"]
        return [label, *figures, f"{geometric_mean(costs) - 1:.1%}", f"{max(costs) - 1:.1%}"]

    streaming = [name for name in counts if STREAMING.match(name)]
    rows = [row("The adds, bias, row sum, row max and norms", streaming), row("All", counts)]
    return markdown(["prefetching", "cold gain", "least", "warm cost", "most"], rows)


def kernels_text(trihex, counts):
    masked = check_derived(trihex, derived.half_masked_softmax)["softmax_f32"]["packets"]
    hvx, scalar = check(trihex, CASES), check(trihex, CASES, "--no-hvx")
    hvx = {name: case for name, case in hvx.items() if "packets" in case}
    gains = {name: scalar[name]["packets"] / case["packets"] for name, case in hvx.items()}
    models = [case.name for folder in ("models", "gpu") for case in (CASES / folder).iterdir()]
    rows = [
        [
            f"`--no-hvx` over HVX, geometric mean of all {len(gains)}",
            f"{geometric_mean(gains.values()):.1f}",
        ],
        [
            f"The same of the {len(models)} in `models` and `gpu`",
            f"{geometric_mean(gains[name] for name in models):.1f}",
        ],
        ["The least", f"{min(gains.values()):.2f}"],
        ["Median code bytes", f"{median(case['text_bytes'] for case in hvx.values()):.0f}"],
        [
            "softmax_f32 with half of each row at `-inf`, over the unmasked",
            f"{masked / counts['softmax_f32']['default']:.2f}",
        ],
    ]
    return markdown(["default mode", ""], rows)


def ratios(counts, setting):
    return {
        name: peer["peer"][0] / counts[name][setting]
        for name, peer in PEERS.items()
        if "peer" in peer and name not in WEAK_PEERS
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
    figures[2:2] = count["warm"][0], count["cold"][0]
    share = f"{count['busiest'] / count['default']:.1%}"
    plain = f"{count['plain']}{'' if count['is_plain_right'] else ' (wrong)'}"
    return [name, *map(str, [*figures, share, known["floor"], plain]), *named, *leads]


def summary_row(counts, setting):
    leads = ratios(counts, setting)
    worst = min(leads, key=leads.get)
    return [
        f"`--math={setting}`",
        f"{geometric_mean(leads.values()):.2f}",
        f"{leads[worst]:.2f} ({worst})",
    ]


def tables(counts):
    header = [
        "case",
        "fast",
        "stalls",
        "warm cycles",
        "cold cycles",
        "code bytes",
        "default",
        "fast, misaligned",
    ]
    header += ["busiest of 4", "floor"]
    header += ["plain C", "best library", "peer", "peer / fast", "peer / default"]
    means = ["peer / trihex", "geometric mean", "worst"]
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


def record(counts, shapes, sections):
    lines = [
        f" {json.dumps(name)}: {json.dumps(count)}" for name, count in (counts | shapes).items()
    ]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    page = DOCS / "benchmarks.md"
    text = page.read_text()
    for mark, section in sections.items():
        text = re.sub(rf"(?s)(?<=<!-- {mark} -->\n).*(?=<!-- end of {mark} -->)", section, text)
    page.write_text(text)
    leads = {setting: ratios(counts, setting) for setting in ("fast", "default")}
    (DOCS / "benchmarks.svg").write_text(chart.bars(leads))


def regressions(counts):
    recorded = json.loads(RECORD.read_text())
    return [
        f"{name} ({setting}) takes {count[setting]} packets; {recorded[name][setting]} are recorded"
        for name, count in counts.items()
        for setting in SETTINGS
        if setting in count and count[setting] > recorded[name][setting] * ALLOWED_GROWTH
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("build", "llvm_bin", "sysroot"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--record", action="store_true", help="rewrite the record and the docs")
    options = parser.parse_args()
    options.trihex = options.build / "bin/trihex"
    counts, shapes = measure(options), measure_shapes(options.trihex)
    sections = {
        "figures": tables(counts),
        "prefetch": prefetch_text(counts),
        "shapes": shapes_text(counts | shapes),
        "kernels": kernels_text(options.trihex, counts),
    }
    print("\n".join(sections.values()))
    if options.record:
        record(counts, shapes, sections)
    sys.exit("\n".join(regressions(counts | shapes)) or None)


if __name__ == "__main__":
    main()
