"""The pass that writes each operator as groups."""

from attrs import evolve, frozen

from togsim_graph_ir import Graph, Operator, Step, Workspace
from togsim_graph_passes.base import GraphPass
from togsim_target import CompilerTarget


@frozen
class ExpandOperators(GraphPass):
    """Afterwards every operator has become the groups that suit the target."""

    name = "expand_operators"
    refuses = ()
    target: CompilerTarget

    def rewrite(self, graph: Graph) -> Graph:
        workspace, steps = Workspace(self.target, dict(graph.buffers), graph.dynamic), list[Step]()
        for step in graph.steps:
            if isinstance(step, Operator):
                steps += (evolve(group, origin=step.origin + group.origin) for group in step.expand(workspace))
            else:
                steps.append(step)
        return evolve(graph, buffers=workspace.buffers, steps=tuple(steps))
