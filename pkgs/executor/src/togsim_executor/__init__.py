"""Compiles graphs, and runs them on Spike and on the timing engine. It works on NumPy arrays, and needs no PyTorch."""

from togsim_executor.call_site import CallSite
from togsim_executor.compiler import ClassEnds
from togsim_executor.design import Design
from togsim_executor.host_memory import require_memory
from togsim_executor.joining import joined
from togsim_executor.memory import Allocation, Binding, Bindings
from togsim_executor.mode import Mode
from togsim_executor.observer import Observer, Observers, all_of
from togsim_executor.program import Offsets, Program
from togsim_executor.recording import RecordedBinding, RecordedCall, Recording, time_recording
from togsim_executor.simulation import Simulation
from togsim_executor.single_kernel import run_kernel

__all__ = [
    "Allocation",
    "Binding",
    "Bindings",
    "CallSite",
    "ClassEnds",
    "Design",
    "Mode",
    "Observer",
    "Observers",
    "Offsets",
    "Program",
    "RecordedBinding",
    "RecordedCall",
    "Recording",
    "Simulation",
    "all_of",
    "joined",
    "require_memory",
    "run_kernel",
    "time_recording",
]
