"""Compares simulated times with a table of measured ones."""
