"""Estimates of transfers and vector loops, by which the compiler compares tilings. Reports do not use them."""

__all__ = ["cost", "dram_rate", "issue", "registers", "schedule", "vector_loop"]
