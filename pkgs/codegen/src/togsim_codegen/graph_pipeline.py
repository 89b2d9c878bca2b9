"""Runs the graph passes with the code generator as their estimator."""

from togsim_codegen.generator import KernelGenerator
from togsim_graph_ir import Graph, Group
from togsim_graph_passes.pipeline import optimising_passes, preparing_passes, run_graph_passes
from togsim_graph_passes.unroll_repeats import UnrollRepeats


def optimise(graph: Graph, generator: KernelGenerator) -> Graph:
    """The graph with one group for each kernel."""
    target = generator.target
    return run_graph_passes(graph, [*preparing_passes(target, generator), *optimising_passes(target, generator)])


def estimated_cycles(optimised: Graph, generator: KernelGenerator) -> float:
    graph = UnrollRepeats().run(optimised)
    groups = (step for step in graph.steps if isinstance(step, Group))
    return sum(generator.cycles(group, graph, group.spad_bytes or generator.target.spad_bytes) for group in groups)
