"""Runs kernels on Spike for their values, and costs compute tiles from their machine code."""

from togsim_spike.cost import cost_scalar_code, cost_tiles
from togsim_spike.executable import Executable
from togsim_spike.machine import Blank, IndexTrap, Machine, Region

__all__ = ["Blank", "Executable", "IndexTrap", "Machine", "Region", "cost_scalar_code", "cost_tiles"]
