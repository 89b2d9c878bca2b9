"""The timing engine: runs a kernel's trace against a target's core and memory system, for its cycles."""

from togsim_runtime.engine import ON_CHIP_BASE, Copy, Engine, Job, Staging
from togsim_runtime.replay import replay_dram
from togsim_runtime.timing import KernelTiming
from togsim_runtime.trace import Trace, trace_header

__all__ = ["ON_CHIP_BASE", "Copy", "Engine", "Job", "KernelTiming", "Staging", "Trace", "replay_dram", "trace_header"]
