"""For each kind of group, the space of its mappings and the plan that each mapping gives."""
