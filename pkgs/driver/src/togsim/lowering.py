"""Lowers graphs for one target. Inductor is imported only when needed, so that a cached call does without it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from attrs import frozen

from togsim.binary import Builder
from togsim.measure import measure
from togsim_frontend.program import Program
from togsim_frontend.torch_private.capture_watch import HOST_OPS_HINT
from togsim_frontend.torch_private.graph import Graph
from togsim_target import Error, Target

if TYPE_CHECKING:
    from togsim_frontend.torch_private.capture_split import Split


@frozen
class Lowerer:
    target: Target
    builder: Builder
    allow_host_ops: bool

    def lower(self, graph: Graph) -> Program | Split:
        """The graph's program; or, if the host must and may run some of its ops, its pieces."""
        from togsim_frontend.compile import compile_graph
        from togsim_frontend.torch_private.capture_split import split_for_host

        target = self.target.for_tiling
        try:
            return compile_graph(
                graph.module, graph.example_inputs, target, partial(measure, target, self.builder), graph.family
            )
        except Error as error:
            split = split_for_host(graph, target)
            if split is None:
                raise
            if not self.allow_host_ops:
                raise Error(f"{error}\n  {HOST_OPS_HINT}") from error
            return split
