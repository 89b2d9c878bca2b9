"""Compiler profiles: the choices in which one compiler differs from another."""

from collections.abc import Mapping
from typing import Literal

from attrs import frozen

Optimization = Literal[
    "fusion",
    "prologue",
    "reduction_epilogue",
    "reduction_reduction",
    "single_batch_conv",
    "multi_tile_conv",
    "subtile",
    "memory_spaces",
    "prefetch",
    "layouts",
    "weight_packing",
    "depth_first",
]


@frozen(kw_only=True)
class Profile:
    """The defaults give the best code that togsim can make. docs/validation.md has the evidence for XLA's choices."""

    # Optimisations that this compiler does not have, whatever the switches say.
    lacks: tuple[Optimization, ...] = ()
    # A cheap pointwise value with several users is computed again in each of them, and never stored.
    recomputes_pointwise: bool = False
    # A kernel ends with its reduction, so whatever visits the same elements again is another kernel.
    ends_kernels_at_reductions: bool = False
    # A reduction behind a matmul is fused whenever it fits, even where that is slower.
    always_fuses_reduction_epilogues: bool = False
    # A matmul's operands from outside the program are loaded whole before it starts, if there is room.
    preloads_operands: bool = False
    # A prefetch starts as late as leaves it time to arrive, and not as soon as DRAM is idle.
    prefetches_late: bool = False
    # A reduction over an input of the program keeps the input's last axis on the lanes.
    keeps_input_layouts: bool = False
    # The program's inputs lie in DRAM in tiles, so a matmul reads any of them as it would a packed weight.
    has_tiled_inputs: bool = False
    # The attention op overlaps neither its sequences, nor its softmax and its matmuls. Nothing is prefetched for it.
    has_plain_attention: bool = False
    # Attention neither fetches nor computes the tiles of keys that a mask of positions rules out.
    skips_masked_keys: bool = True
    # Convolutions and the attention op have layouts of their own, to which the program's inputs and outputs are copied.
    copies_at_boundaries: bool = False
    # Matmuls and convolutions get the tiles of Gemmini's greedy rules, and a convolution keeps its spatial axes apart.
    tiles_as_gemmini: bool = False
    # The scratchpad that is set aside for each kernel's tiles. Preloaded operands and intermediates have the rest.
    working_set_bytes: int | None = None


PROFILES: Mapping[str, Profile] = {
    "default": Profile(),
    "xla": Profile(
        lacks=("reduction_reduction", "multi_tile_conv", "subtile", "depth_first"),
        recomputes_pointwise=True,
        ends_kernels_at_reductions=True,
        always_fuses_reduction_epilogues=True,
        preloads_operands=True,
        prefetches_late=True,
        keeps_input_layouts=True,
        has_tiled_inputs=True,
        has_plain_attention=True,
        skips_masked_keys=False,
        copies_at_boundaries=True,
        working_set_bytes=32 << 20,
    ),
    "gemmini": Profile(
        lacks=("prologue", "multi_tile_conv", "memory_spaces", "prefetch", "weight_packing", "depth_first"),
        tiles_as_gemmini=True,
    ),
}
