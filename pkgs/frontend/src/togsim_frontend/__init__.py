"""From a PyTorch graph to kernels in the togsim IR: fusion, templates, tile choice and the memory plan.

The driver, `togsim`, is its one user. It exports nothing of its own.
"""
