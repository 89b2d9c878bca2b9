"""The loops of a kernel: double buffering, sharing among cores and vector loops, for templates and tile kernels."""

__all__ = [
    "arguments",
    "block_stores",
    "emission",
    "frame",
    "geometry",
    "moves",
    "pipeline",
    "shape_arguments",
    "steps",
    "vector_loop",
]
