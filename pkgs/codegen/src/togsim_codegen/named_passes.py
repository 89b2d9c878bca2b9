"""Runs graph passes by name on a graph's text, as `togsim opt` does."""

from collections.abc import Callable, Mapping, Sequence

from togsim_codegen.generate_kernels import GenerateKernels
from togsim_codegen.generator import KernelGenerator
from togsim_codegen.mapping.file import read_mappings
from togsim_graph_ir import parse_graph, print_graph
from togsim_graph_passes.assign_layouts import AssignLayouts
from togsim_graph_passes.assign_memory_spaces import AssignMemorySpaces
from togsim_graph_passes.base import GraphPass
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
from togsim_graph_passes.pipeline import run_graph_passes
from togsim_graph_passes.plan_memory import PlanMemory
from togsim_graph_passes.prefetch_weights import PrefetchWeights
from togsim_graph_passes.recognise_attention import RecogniseAttention
from togsim_graph_passes.recompute_pointwise import RecomputePointwise
from togsim_graph_passes.simplify import Simplify
from togsim_graph_passes.split_k import SplitK
from togsim_graph_passes.split_keys import SplitKeys
from togsim_graph_passes.split_sequences import SplitSequences
from togsim_graph_passes.stage_on_chip import StageOnChip
from togsim_graph_passes.unroll_repeats import UnrollRepeats
from togsim_target import Error, Target, suggestion

# In the order of the pipeline. The generator is the estimator of those that weigh costs.
_MAKERS: Mapping[str, Callable[[Target, KernelGenerator], GraphPass]] = {
    ExpandOperators.name: lambda target, _: ExpandOperators(target),
    CopyAliasedInputs.name: lambda *_: CopyAliasedInputs(),
    Simplify.name: lambda *_: Simplify(),
    NarrowOperands.name: NarrowOperands,
    LegalizeMatmuls.name: lambda target, _: LegalizeMatmuls(target),
    FuseSmallAttention.name: FuseSmallAttention,
    RecomputePointwise.name: lambda target, _: RecomputePointwise(target),
    Fuse.name: Fuse,
    RecogniseAttention.name: RecogniseAttention,
    InlineMasks.name: lambda *_: InlineMasks(),
    AssignLayouts.name: AssignLayouts,
    StageOnChip.name: StageOnChip,
    FusePageGathers.name: FusePageGathers,
    FusePrologues.name: FusePrologues,
    FuseReductionEpilogues.name: FuseReductionEpilogues,
    CopyAtBoundaries.name: lambda target, _: CopyAtBoundaries(target),
    SplitSequences.name: lambda *_: SplitSequences(),
    BlockWindows.name: BlockWindows,
    MultiplyOnVectorUnit.name: MultiplyOnVectorUnit,
    SplitK.name: SplitK,
    SplitKeys.name: SplitKeys,
    DepthFirst.name: DepthFirst,
    ChoosePackedWeights.name: lambda target, _: ChoosePackedWeights(target),
    AssignMemorySpaces.name: AssignMemorySpaces,
    FindRepeats.name: lambda *_: FindRepeats(),
    GenerateKernels.name: lambda _, generator: GenerateKernels(generator),
    UnrollRepeats.name: lambda *_: UnrollRepeats(),
    PrefetchWeights.name: lambda _, generator: PrefetchWeights(generator.target),
    PlanMemory.name: lambda target, _: PlanMemory(target),
}
GRAPH_PASS_NAMES = tuple(_MAKERS)


def run_graph_passes_by_name(text: str, names: Sequence[str], target: Target, *, file: str = "<graph>") -> str:
    """Verifies a graph's text, runs the named passes on it, and returns the new text. Errors name `file`."""
    if isinstance(names, str):
        raise Error(f"the passes are a list of names; write [{names!r}]")
    for name in names:
        if name not in _MAKERS:
            raise Error(
                f"there is no graph pass {name!r}.{suggestion(name, _MAKERS)} The passes are {', '.join(_MAKERS)}"
            )
    generator = KernelGenerator(target.for_compiler, read_mappings(target))
    return print_graph(run_graph_passes(parse_graph(text, file), (_MAKERS[name](target, generator) for name in names)))
