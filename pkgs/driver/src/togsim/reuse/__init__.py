"""Work that need not be done again: calls that were lowered before, and layers that repeat."""
