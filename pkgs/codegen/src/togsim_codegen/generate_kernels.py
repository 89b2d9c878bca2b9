"""The graph pass that turns groups into launches."""

from collections.abc import Mapping

from attrs import evolve, field, frozen

from togsim_codegen.generator import Decision, KernelGenerator, TilingProblem
from togsim_graph_ir import Graph, Group, Launch
from togsim_graph_passes.base import GraphPass
from togsim_ir import shared_mlir_context


@frozen
class GenerateKernels(GraphPass):
    """Afterwards every group is the launch of a kernel. `tuned` has the autotuner's mappings, if it has run."""

    name = "generate_kernels"
    generator: KernelGenerator
    tuned: Mapping[TilingProblem, Decision] = field(factory=dict)

    def rewrite(self, graph: Graph) -> Graph:
        steps = (self._launch(step, graph) if isinstance(step, Group) else step for step in graph.steps)
        with shared_mlir_context():
            return evolve(graph, steps=tuple(steps))

    def _launch(self, group: Group, graph: Graph) -> Launch:
        generator = self.generator
        tuned = None if generator.is_mapped(group, graph) else self.tuned.get(generator.problem(group, graph))
        return generator.launch(group, graph, tuned)
