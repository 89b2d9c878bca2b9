"""Chooses the kernels that serve a whole class of sizes of a graph with dynamic shapes.

Each call is lowered with its own plain sizes. A generic kernel takes all that follows from them as arguments, so with
the same mapping it has the same text, and is built once. Nothing here can make a value wrong: a kernel that does come
out different is simply built.
"""

import math
from collections.abc import Hashable, Iterator, Mapping

from attrs import define, evolve, field, frozen

from togsim_codegen.generator import GenericKernel, KernelGenerator, TilingProblem
from togsim_codegen.search import Choice, Pins, Search, appraise, best_of
from togsim_codegen.space import Space
from togsim_graph_ir import Graph, Group, Launch
from togsim_graph_passes.assign_memory_spaces import AssignMemorySpaces
from togsim_graph_passes.fuse import Fuse
from togsim_graph_passes.pipeline import preparing_passes, run_graph_passes

# A mapping is judged by this norm of its slowdowns at the two ends of the class, which is close to the larger one.
_NORM = 4


@frozen
class SizeClass:
    """`cuts` are the buffers that start kernels of their own, so that the tiles fit. `kernels` are by outline."""

    cuts: frozenset[str]
    kernels: Mapping[Hashable, GenericKernel] = field(factory=dict)

    def fused(self, graph: Graph, generator: KernelGenerator) -> Graph:
        """Makes only the fusions that no size decides."""
        target = generator.target
        graph = run_graph_passes(graph, preparing_passes(target, generator))
        return Fuse(target, generator).with_cuts(graph, self.cuts) if target.optimizes("fusion") else graph

    def optimise(self, graph: Graph, generator: KernelGenerator) -> Graph:
        """Also tells the generator which of the graph's groups are to be generic kernels.

        Tensors are placed for the call's own sizes, in the room that the class's tiles leave.
        """
        graph = self.fused(graph, generator)
        for outline, group in _outlined_groups(graph):
            if outline in self.kernels:
                generator.generic[group] = self.kernels[outline]
        generator.ignore_spaces, target = True, generator.target
        return AssignMemorySpaces(target, generator).run(graph) if target.optimizes("memory_spaces") else graph

    def mapped_as(self, optimised: Graph, generated: Graph) -> "SizeClass":
        """The class with the mappings that the groups of one of its graphs were given."""
        launches, kernels = dict(zip(map(id, optimised.steps), generated.steps, strict=True)), dict(self.kernels)
        for outline, group in _outlined_groups(optimised):
            if outline in kernels and isinstance(launch := launches[id(group)], Launch) and launch.mapping:
                kernels[outline] = evolve(kernels[outline], mapping=launch.mapping.parameters)
        return evolve(self, kernels=kernels)


def _outlined_groups(graph: Graph) -> Iterator[tuple[Hashable, Group]]:
    """Each group, with what it has in common with its counterpart at other sizes."""
    for position, group in enumerate(graph.steps):
        if isinstance(group, Group):
            kind = type(group.template).__name__
            yield (position, kind, len(group.parallel), len(group.every_dim), group.origin.ops), group


def plan_size_class(bottom: Graph, top: Graph, generator: KernelGenerator) -> SizeClass:
    """Takes the graph at the least and at the greatest sizes of the class."""
    target = generator.target
    size_class = SizeClass(
        Fuse(target, generator).within_scratchpad(run_graph_passes(top, preparing_passes(target, generator)))[1]
    )
    bottom, top = (size_class.fused(graph, generator) for graph in (bottom, top))
    small_groups, kernels = dict(_outlined_groups(bottom)), {}
    for outline, large in _outlined_groups(top):
        small = small_groups.get(outline)
        if small is None or small.canonical == large.canonical:
            continue
        pairs = enumerate(zip(small.every_dim, large.every_dim, strict=True))
        kernel = GenericKernel(frozenset(number for number, (low, high) in pairs if low.extent != high.extent))
        generator.generic |= {small: kernel, large: kernel}
        mapping = _compromise(generator.problem(small, bottom), generator.problem(large, top), generator)
        kernels[outline] = evolve(kernel, mapping=mapping)
    return evolve(size_class, kernels=kernels)


@define(kw_only=True)
class _SearchAtBothEnds(Search):
    """`small` is the same space at the bottom of the class, and `least` has the best cycles at its top and bottom."""

    small: Space
    least: tuple[float, float]

    def scored(self, choice: Choice) -> Choice:
        small = appraise(self.small, choice.schedule, choice.values, self.target, self.spad_bytes)
        ratios = (each.cycles / least for each, least in zip((choice, small), self.least, strict=True))
        return evolve(choice, cycles=sum(ratio**_NORM for ratio in ratios) ** (1 / _NORM))


def _compromise(small: TilingProblem, large: TilingProblem, generator: KernelGenerator) -> Pins:
    target, least = generator.target, (large.heuristic.cycles, small.heuristic.cycles)

    def twin(space: Space, problem: TilingProblem) -> Space | None:
        return next((other for other in problem.spaces if other.fixed == space.fixed), None)

    pairs = ((space, twin(space, small)) for space in large.spaces)
    chosen = [(space, other) for space, other in pairs if other and (space.preferred or other.preferred)]
    if not chosen or math.inf in least:
        return large.heuristic.mapping
    searches = [
        _SearchAtBothEnds(target, space, {}, target.spad_bytes, small=other, least=least) for space, other in chosen
    ]
    return best_of(searches).mapping
