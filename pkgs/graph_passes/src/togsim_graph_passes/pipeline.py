"""The order of the passes that come before code generation."""

from collections.abc import Iterable, Iterator

from togsim_graph_ir import Graph
from togsim_graph_passes.assign_layouts import AssignLayouts
from togsim_graph_passes.assign_memory_spaces import AssignMemorySpaces
from togsim_graph_passes.base import Estimator, GraphPass
from togsim_graph_passes.block_windows import BlockWindows
from togsim_graph_passes.choose_packed_weights import ChoosePackedWeights
from togsim_graph_passes.copy_aliased_inputs import CopyAliasedInputs
from togsim_graph_passes.copy_at_boundaries import CopyAtBoundaries
from togsim_graph_passes.depth_first import DepthFirst
from togsim_graph_passes.expand_operators import ExpandOperators
from togsim_graph_passes.find_repeats import FindRepeats
from togsim_graph_passes.fuse import Fuse
from togsim_graph_passes.fuse_page_gathers import FusePageGathers
from togsim_graph_passes.fuse_prologues import FusePrologues
from togsim_graph_passes.fuse_reduction_epilogues import FuseReductionEpilogues
from togsim_graph_passes.fuse_small_attention import FuseSmallAttention
from togsim_graph_passes.inline_masks import InlineMasks
from togsim_graph_passes.legalize_matmuls import LegalizeMatmuls
from togsim_graph_passes.multiply_on_vector_unit import MultiplyOnVectorUnit
from togsim_graph_passes.narrow_operands import NarrowOperands
from togsim_graph_passes.recognise_attention import RecogniseAttention
from togsim_graph_passes.recompute_pointwise import RecomputePointwise
from togsim_graph_passes.simplify import Simplify
from togsim_graph_passes.split_k import SplitK
from togsim_graph_passes.split_keys import SplitKeys
from togsim_graph_passes.split_sequences import SplitSequences
from togsim_graph_passes.stage_on_chip import StageOnChip
from togsim_target import CompilerTarget


def preparing_passes(target: CompilerTarget, estimator: Estimator) -> Iterator[GraphPass]:
    """Those that every graph needs, whatever its switches."""
    yield from (ExpandOperators(target), CopyAliasedInputs(), Simplify())
    yield from (NarrowOperands(target, estimator), LegalizeMatmuls(target))


def optimising_passes(target: CompilerTarget, estimator: Estimator) -> Iterator[GraphPass]:
    """Those that the target's switches and profile ask for, for a graph with static shapes."""
    if target.optimizes("fusion"):
        if target.profile.ends_kernels_at_reductions:
            yield FuseSmallAttention(target, estimator)
        if target.profile.recomputes_pointwise:
            yield RecomputePointwise(target)
        yield Fuse(target, estimator)
        if not target.profile.ends_kernels_at_reductions:
            yield RecogniseAttention(target, estimator)
        yield InlineMasks()
    if target.optimizes("layouts"):
        yield AssignLayouts(target, estimator)
    if target.optimizes("memory_spaces") and target.optimizes("depth_first") and target.optimizes("multi_tile_conv"):
        yield StageOnChip(target, estimator)
    if target.optimizes("fusion") and target.optimizes("prologue"):
        yield from (FusePrologues(target, estimator), FusePageGathers(target, estimator))
    if target.optimizes("fusion") and target.optimizes("reduction_epilogue"):
        yield FuseReductionEpilogues(target, estimator)
    if target.profile.copies_at_boundaries:
        yield CopyAtBoundaries(target)
    if target.profile.has_plain_attention:
        yield SplitSequences()
    if target.profile.skips_masked_keys:
        yield BlockWindows(target, estimator)
    yield from (MultiplyOnVectorUnit(target, estimator), SplitK(target, estimator), SplitKeys(target, estimator))
    if target.optimizes("memory_spaces") and target.optimizes("depth_first"):
        yield DepthFirst(target, estimator)
    if target.optimizes("weight_packing"):
        yield ChoosePackedWeights(target)
    if target.optimizes("memory_spaces"):
        yield AssignMemorySpaces(target, estimator)
    yield FindRepeats()


def run_graph_passes(graph: Graph, passes: Iterable[GraphPass]) -> Graph:
    for each in passes:
        graph = each.run(graph)
    return graph
