"""Ops written with simpler PyTorch ops. Each module has a table, `RULES`, from an op to the function that replaces it.

A rule runs while the graph is captured, on fake tensors. One that returns NotImplemented leaves its op as it is.
"""

__all__ = [
    "attention",
    "bits",
    "common",
    "convolution",
    "embedding_bag",
    "gradients",
    "grouped",
    "indexing",
    "lists",
    "optimisers",
    "order",
    "pooling",
    "products",
    "quantised",
    "random",
    "resampling",
    "sampling",
    "searching",
    "sparse",
    "special",
]
