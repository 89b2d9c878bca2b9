"""Checks the NPU's values against eager PyTorch, and finds the kernel that makes a model wrong."""

from togsim_debugging.check import compare, named_tensors
from togsim_debugging.comparison import Tolerance, difference, tolerances
from togsim_debugging.finding import Finding
from togsim_debugging.kernel_check import KernelCheck
from togsim_debugging.reference import run_eagerly
from togsim_debugging.sanitizer import Sanitizer

__all__ = [
    "Finding",
    "KernelCheck",
    "Sanitizer",
    "Tolerance",
    "compare",
    "difference",
    "named_tensors",
    "run_eagerly",
    "tolerances",
]
