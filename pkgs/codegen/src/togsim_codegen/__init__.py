"""From a group to a kernel: choose tiles, plan their movement, and write the IR."""
