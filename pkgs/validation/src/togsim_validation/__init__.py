"""Compares simulated times with a table of measured ones."""

from togsim_validation.programs import build
from togsim_validation.results import DECIMALS, Outcome, csv_text, plot, summary
from togsim_validation.table import Row, read_table

__all__ = ["DECIMALS", "Outcome", "Row", "build", "csv_text", "plot", "read_table", "summary"]
