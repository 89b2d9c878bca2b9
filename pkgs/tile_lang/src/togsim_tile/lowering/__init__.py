"""From a recorded graph to the togsim IR, for one target."""
