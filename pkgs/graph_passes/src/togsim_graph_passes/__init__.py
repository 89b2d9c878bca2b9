"""The passes over the graph IR, a module each, and their order in `pipeline`. docs/graph_ir.md lists them.

This module imports none of them, so a tool that needs one pass depends on no other.
"""

__all__ = [
    "assign_layouts",
    "assign_memory_spaces",
    "base",
    "block_windows",
    "choose_packed_weights",
    "copy_aliased_inputs",
    "copy_at_boundaries",
    "depth_first",
    "expand_operators",
    "find_repeats",
    "fuse",
    "fuse_page_gathers",
    "fuse_prologues",
    "fuse_reduction_epilogues",
    "fuse_small_attention",
    "inline_masks",
    "legalize_matmuls",
    "multiply_on_vector_unit",
    "narrow_operands",
    "pipeline",
    "plan_memory",
    "prefetch_weights",
    "recognise_attention",
    "recompute_pointwise",
    "simplify",
    "split_k",
    "split_keys",
    "split_sequences",
    "stage_on_chip",
    "unroll_repeats",
]
