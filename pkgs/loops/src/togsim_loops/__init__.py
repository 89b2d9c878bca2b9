"""The loops of a kernel: double buffering, sharing among cores and vector loops, for templates and tile kernels."""

__all__ = [
    "arguments",
    "block_stores",
    "emission",
    "frame",
    "geometry",
    "moves",
    "pipeline",
    "priming",
    "shape_arguments",
    "software_pipeline",
    "steps",
    "vector_loop",
]
