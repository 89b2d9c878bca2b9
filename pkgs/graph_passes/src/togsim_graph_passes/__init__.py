"""The passes over the graph IR, a module each, and their order in `pipeline`. docs/graph_ir.md lists them.

This module imports none of them, so a tool that needs one pass depends on no other.
"""

__all__ = [
    "base",
    "copy_aliased_inputs",
    "expand_operators",
    "find_repeats",
    "fuse",
    "fuse_prologues",
    "fuse_reduction_epilogues",
    "pipeline",
    "plan_memory",
    "recompute_pointwise",
    "simplify",
    "split_k",
    "unroll_repeats",
]
