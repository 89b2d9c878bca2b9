"""What a simulation found: the data model, and its views."""

from togsim_report.kernel import Kernel
from togsim_report.model import HostSeconds, Report
from togsim_report.requests import Request, Stream
from togsim_report.terminal import print_report
from togsim_report.timing import Timing, Track, UnitTime, Utilisation

__all__ = [
    "HostSeconds",
    "Kernel",
    "Report",
    "Request",
    "Stream",
    "Timing",
    "Track",
    "UnitTime",
    "Utilisation",
    "print_report",
]
