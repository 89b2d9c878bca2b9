"""The pass that decides which weights may be rearranged before the run."""

from collections import defaultdict
from collections.abc import Hashable

from attrs import evolve, frozen

from togsim_graph_ir import Graph, Group, Repeat
from togsim_graph_passes.base import GraphPass
from togsim_target import CompilerTarget


@frozen
class ChoosePackedWeights(GraphPass):
    """Afterwards a buffer is packable only if all of its uses are alike, so that one layout serves them.

    An input of a region is packable if every iteration binds it to the whole of such a buffer. The code generator
    chooses the layout, since that follows from the tiles.
    """

    name = "choose_packed_weights"
    target: CompilerTarget

    def run(self, graph: Graph) -> Graph:
        graph = super().run(graph)
        tiled = graph.inputs if self.target.profile.has_tiled_inputs else ()
        packable: dict[Graph, set[str]] = {
            graph: {name for name, each in graph.buffers.items() if each.packable or name in tiled}
        }
        for outer in reversed(list(graph.walk())):
            packable[outer] &= _used_alike(outer)
            for repeat in (step for step in outer.steps if isinstance(step, Repeat)):
                names = packable.setdefault(repeat.region, set(filter(None, repeat.region.inputs)))
                for name, bound in (pair for each in repeat.iterations for pair in repeat.bindings(each).items()):
                    is_whole = outer.buffers[bound.buffer].elements == repeat.region.buffers[name].elements
                    if bound.offset or not is_whole or bound.buffer not in packable[outer]:
                        names.discard(name)
        marks = iter([packable[each] for each in graph.walk()])

        def marked(each: Graph) -> Graph:
            names = next(marks)
            return evolve(
                each, buffers={name: evolve(buffer, packable=name in names) for name, buffer in each.buffers.items()}
            )

        return graph.transformed(marked)

    def rewrite(self, graph: Graph) -> Graph:
        return graph


def _used_alike(graph: Graph) -> set[str]:
    uses = defaultdict[str, set[Hashable]](set)
    for step in graph.steps:
        if isinstance(step, Repeat):
            for name, bound in (pair for each in step.iterations for pair in step.bindings(each).items()):
                uses[bound.buffer].add((step.region, name))
        else:
            for name in step.reads:
                uses[name].add(step.canonical if isinstance(step, Group) else id(step))
    return {name for name, kinds in uses.items() if len(kinds) == 1} - graph.written
