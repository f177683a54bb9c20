"""Writes a report as one page of HTML, which needs no network and runs no script."""

import inspect
import linecache
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trihex.check.measurements import Measurement
from trihex.check.report import Report
from trihex.driver.command import Target
from trihex.driver.kernel import Kernel
from trihex.driver.templating import fill

ALIAS = re.compile(r"^(#loc\d*) = loc\((.*)\)$", re.MULTILINE)
PLACE = re.compile(r'"([^"\n]*)":(\d+):\d+')


class Source:
    """The Python function that a kernel's TTIR came from; or the TTIR, if that file is gone."""

    def __init__(self, kernel: Kernel) -> None:
        self.ttir = kernel.object.with_name("kernel.ttir").read_text("utf-8").splitlines()
        self.aliases = dict(ALIAS.findall("\n".join(self.ttir)))
        header = next(line for line in self.ttir if "tt.func public" in line)
        self.file, start = next(iter(self.places(header)), ("", 1))
        text = linecache.getlines(self.file)[start - 1 :]
        while text and not text[0].lstrip().startswith("def "):
            text, start = text[1:], start + 1
        self.is_python = bool(text)
        self.lines = [x.rstrip() for x in inspect.getblock(text)] if text else self.ttir
        self.start = start if text else 1

    def places(self, text: str) -> list[tuple[str, int]]:
        found = [(file, int(line)) for file, line in PLACE.findall(text)]
        names = re.findall(r"#loc\d*", text)
        return found + [x for name in names for x in self.places(self.aliases.get(name, ""))]

    def line_for(self, ttir_line: int) -> int | None:
        """Counted from the function's start. An op with regions has its location at their end."""
        if not self.is_python:
            return ttir_line
        first = self.ttir[ttir_line - 1]
        indent = len(first) - len(first.lstrip())
        closing = (x for x in self.ttir[ttir_line:] if x.startswith(" " * indent + "}"))
        text = next(closing, first) if first.endswith("{") and "tt.func" not in first else first
        lines = (line - self.start + 1 for file, line in self.places(text) if file == self.file)
        return next((line for line in lines if 0 < line <= len(self.lines)), None)

    def located(self, messages: str) -> list[tuple[int | None, str]]:
        found = re.findall(r"^.*?kernel\.ttir(?::(\d+):\d+)?: (.*)$", messages, re.MULTILINE)
        return [(self.line_for(int(line)) if line else None, text) for line, text in found]


@dataclass
class Listing:
    """What the page shows of a kernel. The hot loop is that of its slowest launch."""

    symbol: str
    name: str
    steps: list[int]
    source: list[str]
    remarks: list[tuple[int | None, str]]
    hot_loop: str


def listings(launches: Sequence[Measurement]) -> list[Listing]:
    steps: dict[str, list[int]] = {}
    for step, launch in enumerate(launches):
        steps.setdefault(launch.kernel.symbol, []).append(step)
    found = []
    for symbol, own in steps.items():
        slowest = max((launches[step] for step in own), key=lambda launch: launch.packets)
        kernel, source = slowest.kernel, Source(slowest.kernel)
        remarks = list(dict.fromkeys(source.located(f"{kernel.warnings}\n{kernel.remarks}")))
        found.append(Listing(symbol, slowest.name, own, source.lines, remarks, slowest.hot_loop))
    return found


def shares(launch: Measurement) -> dict[str, float]:
    """Its estimated cycles from an empty L2, by what they go to."""
    warm, issued = launch.estimated_cycles, max(launch.packets + launch.stalls, 1)
    floor = min(launch.floor or 0, launch.packets)
    return {
        "floor": warm * floor / issued,
        "packets": warm * (launch.packets - floor) / issued,
        "stalls": warm * launch.stalls / issued,
        "memory": max((launch.estimated_cold_cycles or 0) - warm, 0),
    }


def write(report: Report, name: str, target: Target, folder: Path) -> Path:
    text = fill(
        "report.html",
        name=name,
        board=Path(target.board).stem,
        math=target.math,
        report=report,
        kernels=listings(report.launches),
        shares=shares,
    )
    path = folder / f"{name}.html"
    path.write_text(text, "utf-8", errors="backslashreplace")
    return path
