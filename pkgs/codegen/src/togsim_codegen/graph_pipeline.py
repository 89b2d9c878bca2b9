"""Runs the graph passes with the code generator as their estimator."""

from collections.abc import Callable

from togsim_codegen.generator import KernelGenerator
from togsim_codegen.mapping.dynamic import DynamicGraphState
from togsim_graph_ir import Graph, Group, Launch
from togsim_graph_passes.fuse import Fuse
from togsim_graph_passes.pipeline import optimising_passes, preparing_passes, run_graph_passes


def optimise(graph: Graph, generator: KernelGenerator) -> Graph:
    """The graph with one group for each kernel."""
    target = generator.target
    return run_graph_passes(graph, [*preparing_passes(target), *optimising_passes(target, generator)])


def optimise_for_dynamic_shapes(
    graph: Graph, generator: KernelGenerator, state: DynamicGraphState, probe: Callable[[], Graph | None]
) -> Graph:
    """Makes only the fusions that no size decides, and tells the generator what earlier calls have settled.

    `probe` gives the graph at other sizes. Without one, every dimension counts as dynamic.
    """
    target = generator.target
    fuse = Fuse(target, generator)

    def fused(prepared: Graph) -> Graph:
        return fuse.with_cuts(prepared, state.cuts) if target.optimizes("fusion") else prepared

    graph = run_graph_passes(graph, preparing_passes(target))
    if state.is_new:
        state.cuts.update(fuse.within_scratchpad(graph)[1])
        if (other := probe()) is not None:
            state.foresee(fused(run_graph_passes(other, preparing_passes(target))).steps)
    graph = fused(graph)
    generator.dynamic |= {step: state.of(at, step) for at, step in enumerate(graph.steps) if isinstance(step, Group)}
    return graph


def keep_mappings(optimised: Graph, generated: Graph, generator: KernelGenerator) -> None:
    """Makes later calls of a graph with dynamic shapes use the mappings that its kernels have now."""
    for group, launch in zip(optimised.steps, generated.steps, strict=True):
        if isinstance(group, Group) and isinstance(launch, Launch) and launch.mapping:
            generator.dynamic[group].mapping = launch.mapping.parameters
