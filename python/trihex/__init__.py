"""PyTorch models and Triton kernels on Hexagon HVX, by way of the `trihex` command."""

from trihex.ahead import compile_kernel
from trihex.command import Error
from trihex.exporting import export
from trihex.inductor import HostOpWarning
from trihex.launch import Counts
from trihex.quantizing import quantize
from trihex.recording import record
from trihex.report import MismatchWarning, Report
from trihex.simulation import Simulation, simulate

__all__ = [
    "Counts",
    "Error",
    "HostOpWarning",
    "MismatchWarning",
    "Report",
    "Simulation",
    "compile_kernel",
    "export",
    "quantize",
    "record",
    "simulate",
]
