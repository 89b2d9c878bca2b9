"""From a group to a kernel: the tile search, mapping files, double buffering, vectorisation and sharing among cores."""

from togsim_codegen.generate_kernels import GenerateKernels
from togsim_codegen.generator import Decision, KernelGenerator, TilingProblem
from togsim_codegen.graph_pipeline import estimated_cycles, optimise
from togsim_codegen.mapping.file import mappings_text, read_mappings
from togsim_codegen.named_passes import GRAPH_PASS_NAMES, run_graph_passes_by_name
from togsim_codegen.search import Choice, Pins, best_of, searches
from togsim_codegen.size_class import SizeClass, plan_size_class
from togsim_codegen.space import Space

__all__ = [
    "GRAPH_PASS_NAMES",
    "Choice",
    "Decision",
    "GenerateKernels",
    "KernelGenerator",
    "Pins",
    "SizeClass",
    "Space",
    "TilingProblem",
    "best_of",
    "estimated_cycles",
    "mappings_text",
    "optimise",
    "plan_size_class",
    "read_mappings",
    "run_graph_passes_by_name",
    "searches",
]
