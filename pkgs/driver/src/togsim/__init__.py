"""Compiles PyTorch programs for an NPU, runs the machine code for its values, and simulates it for its cycles.

Importing this package registers the `torch.compile` backend "togsim".
"""

from togsim.api import Result, Simulator, run
from togsim.backend import BACKEND as _BACKEND
from togsim.tile_op import custom_op
from togsim_report import Report
from togsim_runtime import replay_dram
from togsim_target import Error, Target, load_target

__all__ = ["Error", "Report", "Result", "Simulator", "Target", "custom_op", "load_target", "replay_dram", "run"]

_BACKEND.register()
