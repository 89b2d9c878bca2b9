"""What a simulation found: the data model, and its views."""

from togsim_report.diff import Summary, print_diff
from togsim_report.kernel import Kernel, cell_cycles
from togsim_report.kernel_table import to_csv
from togsim_report.links import LinkUse, busiest_links, network_notes
from togsim_report.model import HostSeconds, Report
from togsim_report.page import Listing, to_html
from togsim_report.page.front import front_to_html
from togsim_report.perfetto import to_perfetto
from togsim_report.placement import ScratchpadUse, Tensor
from togsim_report.requests import Request, Stream
from togsim_report.subtotals import Subtotal
from togsim_report.terminal import print_report
from togsim_report.timing import Timing, Track, UnitTime, Utilisation
from togsim_report.verdict import Verdict

__all__ = [
    "HostSeconds",
    "Kernel",
    "LinkUse",
    "Listing",
    "Report",
    "Request",
    "ScratchpadUse",
    "Stream",
    "Subtotal",
    "Summary",
    "Tensor",
    "Timing",
    "Track",
    "UnitTime",
    "Utilisation",
    "Verdict",
    "busiest_links",
    "cell_cycles",
    "front_to_html",
    "network_notes",
    "print_diff",
    "print_report",
    "to_csv",
    "to_html",
    "to_perfetto",
]
