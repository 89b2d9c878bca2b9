"""The pass that gives each block of queries just the keys of its sliding window."""

from collections.abc import Iterator, Mapping

from attrs import evolve, frozen

from togsim_graph_ir import Attention, Contraction, ContractionDim, Dim, Graph, Group, Operand, Step, linear
from togsim_graph_passes.base import CostDrivenPass

# Blocks of so many arrays' widths of queries are tried, if there are at least so many blocks.
_WIDTHS, _LEAST_BLOCKS = (1, 2), 4


@frozen
class BlockWindows(CostDrivenPass):
    """Afterwards attention within a window is a batch of blocks, whose keys overlap, where that is faster.

    A block's keys start where its window does and can be one tile, so that its softmax needs no correction. The queries
    whose windows reach past an end of the keys get a kernel of their own.
    """

    name = "block_windows"

    def rewrite(self, graph: Graph) -> Graph:
        steps: list[Step] = []
        for step in graph.steps:
            ways = list(self._ways(step, graph)) if isinstance(step, Group) else []
            best = min(ways, key=lambda way: self.cycles(graph, *way)) if len(ways) > 1 else None
            steps += best or [step]
        return evolve(graph, steps=tuple(steps))

    def _ways(self, group: Group, graph: Graph) -> Iterator[list[Group]]:
        yield [group]
        work = group.template
        if not isinstance(work, Attention) or work.behind is None or work.ahead is None or group.reduced:
            return
        if work.behind + work.ahead < 0 or self.estimator.is_pinned(group, graph):
            return
        queries, keys, side = work.queries.extent, work.keys.extent, self.target.sa_cols
        # A window of whole array tiles starts a little earlier.
        behind = work.behind + -(work.behind + work.ahead) % side
        start = max(0, behind)
        for size in (side * each for each in _WIDTHS):
            if (count := (min(queries, keys - work.ahead) - start) // size) >= _LEAST_BLOCKS:
                end, first = start + count * size, start - behind
                parts = [(range(start), range(max(1, start + work.ahead)), 1)] if start else []
                parts.append((range(start, start + size), range(first, start + size + work.ahead), count))
                parts += [(range(end, queries), range(min(end - behind, keys - 1), keys), 1)] if end < queries else []
                yield [_blocks(group, work, *part) for part in parts]


def _blocks(group: Group, work: Attention, queries: range, keys: range, count: int) -> Group:
    """Each further block has the following queries, and keys that are as much later."""
    assert work.behind is not None and work.ahead is not None
    block, step, shift = Dim.fresh(count), len(queries), queries.start - keys.start
    parts = {work.queries: (Dim.fresh(step), queries.start), work.keys: (Dim.fresh(len(keys)), keys.start)}
    scoring, weighing = (_on_blocks(each, block, step, parts) for each in (work.scoring, work.weighing))
    moved = group.rewritten({old: linear([(block, step), (new, 1)], first) for old, (new, first) in parts.items()})
    template = Attention(scoring, weighing, parts[work.queries][0], work.behind - shift, work.ahead + shift)
    return evolve(moved, parallel=weighing.output_dims, template=template)


def _on_blocks(work: Contraction, block: Dim, step: int, parts: Mapping[Dim, tuple[Dim, int]]) -> Contraction:
    """`parts` has each cut dimension's new one, and its first position."""
    operands, steps = {}, []
    for role, operand in (("inputs", work.inputs), ("weights", work.weights)):
        strides = {dim: stride for dim, stride in work.strides_of(role) if dim in parts}
        offset = sum(stride * parts[dim][1] for dim, stride in strides.items())
        operands[role] = operand and Operand(operand.buffer, operand.offset + offset)
        steps.append(step * sum(strides.values()) if operand else 0)
    work = work.relocated({dim: parts[dim][0] if dim in parts else dim for dim in work.dims}, {})
    return evolve(
        work,
        inputs=operands["inputs"],
        weights=operands["weights"],
        batches=(ContractionDim(block, *steps), *work.batches),
        windows=tuple(evolve(window, input_extent=window.dim.extent) for window in work.windows),
    )
