"""What a simulation found: the data model, and its views."""

from togsim_report.model import HostSeconds, Kernel, Report, Timing, Utilisation
from togsim_report.terminal import print_report

__all__ = ["HostSeconds", "Kernel", "Report", "Timing", "Utilisation", "print_report"]
