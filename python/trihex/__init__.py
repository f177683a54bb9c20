"""PyTorch models and Triton kernels on Hexagon HVX, by way of the `trihex` command."""

from trihex.ahead import compile_kernel
from trihex.capture.loading import Entry
from trihex.check.measurements import Measurement
from trihex.check.report import MismatchWarning, Report
from trihex.codegen.inductor import HostOpWarning
from trihex.codegen.selection import nms
from trihex.driver.command import Error
from trihex.driver.kernel import ScalarWarning
from trihex.driver.launch import Counts
from trihex.exporting import export
from trihex.quantizing import quantize
from trihex.recording import record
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
