# Each folder is one unit of the harness. `machine` gives values, `costing` gives cycles, and `bindings` exports both.
