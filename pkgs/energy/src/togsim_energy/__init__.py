"""Counts of events to joules, and a chip to its area, by a table that users can change."""

from togsim_energy.area import Area
from togsim_energy.meter import Counts, Energy, Meter
from togsim_energy.prices import InstructionCost, Prices
from togsim_energy.table import Entries, read_replacements

__all__ = ["Area", "Counts", "Energy", "Entries", "InstructionCost", "Meter", "Prices", "read_replacements"]
