"""The pass that writes out each iteration of a repeat."""

from collections.abc import Mapping

from attrs import evolve, frozen

from togsim_graph_ir import Graph, Group, Launch, Operand, Repeat, Step, fresh_name
from togsim_graph_passes.base import GraphPass


@frozen
class UnrollRepeats(GraphPass):
    """Afterwards there is no repeat, and each iteration has buffers of its own for those within the region."""

    name = "unroll_repeats"

    def rewrite(self, graph: Graph) -> Graph:
        buffers, constants, steps = dict(graph.buffers), dict(graph.constants), list[Step]()
        seeds, assertions = list(graph.seeds), set(graph.assertions)
        for step in graph.steps:
            if not isinstance(step, Repeat):
                steps.append(step)
                continue
            region = step.region
            for iteration in step.iterations:
                moves, paths = step.bindings(iteration), dict(zip(step.modules, iteration.modules, strict=True))
                for name in [name for name in region.buffers if name not in moves]:
                    moves[name] = Operand(fresh_name(f"{name}_", buffers))
                    buffers[moves[name].buffer] = region.buffers[name]
                constants |= {moves[name].buffer: contents for name, contents in region.constants.items()}
                seeds += (moves[name].buffer for name in region.seeds)
                assertions.update(moves[name].buffer for name in region.assertions)
                for inner in region.steps:
                    assert isinstance(inner, Group | Launch), "a region is unrolled before the graph that runs it"
                    origin = evolve(inner.origin, module=_module(inner.origin.module, paths))
                    steps.append(evolve(inner.relocated(moves), origin=origin))
        return evolve(
            graph,
            buffers=buffers,
            steps=tuple(steps),
            constants=constants,
            seeds=tuple(seeds),
            assertions=frozenset(assertions),
        )


def _module(path: str, paths: Mapping[str, str]) -> str:
    """The path, with its longest start that is among `paths` replaced."""
    start = path
    while start and start not in paths:
        start = start.rpartition(".")[0]
    return paths[start] + path[len(start) :] if start in paths and (start or not path) else path
