"""Who decides a kernel's mapping, if not the heuristic: a user's file, or the autotuner."""
