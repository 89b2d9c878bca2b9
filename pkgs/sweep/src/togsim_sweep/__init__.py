"""Times recorded calls on many designs: a grid, each resource doubled, or a search. None of it needs PyTorch."""

from togsim_sweep.explore import MOST_TRIALS, Exploration
from togsim_sweep.goals import Goals
from togsim_sweep.grid import MOST_POINTS, Grid, read_value
from togsim_sweep.points_file import read_points
from togsim_sweep.sensitivity import sensitivity
from togsim_sweep.sweep import Row, Sweep
from togsim_sweep.timer import RecordingFor, Timer

__all__ = [
    "MOST_POINTS",
    "MOST_TRIALS",
    "Exploration",
    "Goals",
    "Grid",
    "RecordingFor",
    "Row",
    "Sweep",
    "Timer",
    "read_points",
    "read_value",
    "sensitivity",
]
