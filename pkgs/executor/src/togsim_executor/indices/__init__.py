"""Finds the offsets of gathers and scatters in timing mode, without computing the rest of the model."""
