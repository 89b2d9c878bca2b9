"""Finds which kernel makes a model wrong: `--check kernels` and `--sanitize`."""
