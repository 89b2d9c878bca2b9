"""The hardware description that every other package takes as an argument, and the base error."""

from togsim_target.error import Error
from togsim_target.load import load_target
from togsim_target.presets import PRESET_NAMES
from togsim_target.target import Target
from togsim_target.tile_cost import ArrayPort, ArrayTraffic, TileCost

VERSION = "0.1.0"

__all__ = ["PRESET_NAMES", "VERSION", "ArrayPort", "ArrayTraffic", "Error", "Target", "TileCost", "load_target"]
