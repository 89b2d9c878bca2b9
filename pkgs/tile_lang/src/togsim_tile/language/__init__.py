"""What a kernel is written with. Running it records a graph, and needs no target."""
