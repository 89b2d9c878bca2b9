"""The pass for a compiler whose attention kernel finishes one sequence before it starts on the next."""

from collections.abc import Iterator

from attrs import evolve, frozen

from togsim_graph_ir import Attention, Contraction, Dim, Graph, Group, Operand, Step, linear
from togsim_graph_passes.base import GraphPass


@frozen
class SplitSequences(GraphPass):
    """Afterwards each group of the attention op has a batch of one."""

    name = "split_sequences"

    def rewrite(self, graph: Graph) -> Graph:
        return evolve(graph, steps=tuple(each for step in graph.steps for each in _by_sequence(step)))


def _by_sequence(step: Step) -> Iterator[Step]:
    if not (isinstance(step, Group) and step.is_attention_op and isinstance(work := step.template, Attention)):
        yield step
        return
    batch, one = work.scoring.batches[0].dim, Dim.fresh(1)
    for number in range(batch.extent):
        scoring, weighing = (_of_sequence(each, number, one) for each in (work.scoring, work.weighing))
        yield evolve(
            step.rewritten({batch: linear([], number)}),
            parallel=tuple(one if dim == batch else dim for dim in step.parallel),
            template=evolve(work, scoring=scoring, weighing=weighing),
        )


def _of_sequence(work: Contraction, number: int, one: Dim) -> Contraction:
    batch, *heads = work.batches

    def moved(operand: Operand | None, stride: int) -> Operand | None:
        return operand and Operand(operand.buffer, operand.offset + number * stride)

    inputs, weights = moved(work.inputs, batch.input_stride), moved(work.weights, batch.weight_stride)
    return evolve(work, inputs=inputs, weights=weights, batches=(evolve(batch, dim=one), *heads))
