"""Times one recorded call on every point of a grid of settings. Neither it nor its workers need PyTorch."""

from togsim_sweep.grid import MOST_POINTS, Grid
from togsim_sweep.sweep import Row, Sweep

__all__ = ["MOST_POINTS", "Grid", "Row", "Sweep"]
