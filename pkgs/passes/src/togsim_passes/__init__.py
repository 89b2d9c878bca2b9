"""Compiler passes over the togsim IR, a module each. They need MLIR, and never torch.

Importing this package loads none of them: import `togsim_passes.NAME` for one pass, or `togsim_passes.pipeline` for
all of them in order. A pass is made from a target, and `run` changes a module in place.
"""
