"""PyTorch models and Triton kernels on Hexagon HVX, by way of the `trihex` command."""

from trihex.ahead import compile_kernel
from trihex.command import Error
from trihex.exporting import export
from trihex.inductor import HostOpWarning
from trihex.kernel import ScalarWarning
from trihex.launch import Counts
from trihex.loading import Entry
from trihex.measurements import Measurement
from trihex.quantizing import quantize
from trihex.recording import record
from trihex.report import MismatchWarning, Report
from trihex.selection import nms
from trihex.simulation import Simulation, simulate

__all__ = [
    "Counts",
    "Entry",
    "Error",
    "HostOpWarning",
    "Measurement",
    "MismatchWarning",
    "Report",
    "ScalarWarning",
    "Simulation",
    "compile_kernel",
    "export",
    "nms",
    "quantize",
    "record",
    "simulate",
]
