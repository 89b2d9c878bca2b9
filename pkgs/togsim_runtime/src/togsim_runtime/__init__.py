"""The timing engine: runs a kernel's trace against a target's core and memory system, for its cycles."""

from togsim_runtime.engine import Engine, Job
from togsim_runtime.replay import replay_dram
from togsim_runtime.timing import KernelTiming
from togsim_runtime.trace import Trace, trace_header

__all__ = ["Engine", "Job", "KernelTiming", "Trace", "replay_dram", "trace_header"]
