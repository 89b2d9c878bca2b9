"""The passes over the graph IR, a module each, and their order. docs/graph_ir.md lists them."""

from togsim_graph_ir import Lifetime, lifetimes_of
from togsim_graph_passes.base import CostDrivenPass, Estimator, GraphPass
from togsim_graph_passes.copy_aliased_inputs import CopyAliasedInputs
from togsim_graph_passes.expand_operators import ExpandOperators
from togsim_graph_passes.find_repeats import FindRepeats
from togsim_graph_passes.fuse import Fuse
from togsim_graph_passes.fuse_prologues import FusePrologues
from togsim_graph_passes.fuse_reduction_epilogues import FuseReductionEpilogues
from togsim_graph_passes.pipeline import optimising_passes, preparing_passes, run_graph_passes
from togsim_graph_passes.plan_memory import PlanMemory, padded_bytes
from togsim_graph_passes.recompute_pointwise import RecomputePointwise
from togsim_graph_passes.simplify import Simplify
from togsim_graph_passes.split_k import SplitK
from togsim_graph_passes.unroll_repeats import UnrollRepeats

__all__ = [
    "CopyAliasedInputs",
    "CostDrivenPass",
    "Estimator",
    "ExpandOperators",
    "FindRepeats",
    "Fuse",
    "FusePrologues",
    "FuseReductionEpilogues",
    "GraphPass",
    "Lifetime",
    "PlanMemory",
    "RecomputePointwise",
    "Simplify",
    "SplitK",
    "UnrollRepeats",
    "lifetimes_of",
    "optimising_passes",
    "padded_bytes",
    "preparing_passes",
    "run_graph_passes",
]
