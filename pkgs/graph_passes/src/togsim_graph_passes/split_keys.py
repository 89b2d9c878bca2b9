"""The pass that shares a long context among several cores, where there are too few heads and queries to share."""

import math
from functools import partial, reduce

from attrs import evolve, frozen

from togsim_graph_ir import (
    Attention,
    Contraction,
    ContractionDim,
    Dim,
    Expr,
    Graph,
    Group,
    Step,
    TemplateResult,
    Workspace,
    apply,
    const,
    linear,
    rewrite,
    template_result,
)
from togsim_graph_passes.base import CostDrivenPass
from togsim_graph_passes.reshape import simplified
from togsim_target import DType

# Parts with fewer keys than this would cost more to join than they save.
_LEAST_KEYS = 128


@frozen
class SplitKeys(CostDrivenPass):
    """Afterwards attention is done on equal parts of its keys, which a second kernel joins, where that is faster."""

    name = "split_keys"

    def rewrite(self, graph: Graph) -> Graph:
        buffers, steps, cores = dict(graph.buffers), list[Step](), self.target.kernel_cores
        for step in graph.steps:
            work, best = step.template if isinstance(step, Group) else None, list[Step]([step])
            if isinstance(step, Group) and isinstance(work, Attention) and (work.behind, work.ahead) == (None, None):
                keys, heads = work.keys.extent, math.prod(batch.dim.extent for batch in work.scoring.batches)
                counts = [parts for parts in range(2, min(2 * cores, keys // _LEAST_KEYS) + 1) if keys % parts == 0]
                known, least = buffers, self.cycles(graph, step) if heads % cores else 0
                for parts in counts[-3:] if least and not self.estimator.is_pinned(step, graph) else ():
                    space = Workspace(self.target, dict(known), dynamic=False)
                    split = _split(step, work, parts, space)
                    if (cycles := self.cycles(graph, *split, new=space.buffers)) < least:
                        least, best, buffers = cycles, list(split), space.buffers
            steps += best
        return evolve(graph, buffers=buffers, steps=tuple(steps))


def _on_part(work: Contraction, old: Dim, part: Dim, new: Dim) -> Contraction:
    """The keys are its K, its N or its rows."""
    steps = [dict(work.strides_of(role)).get(old, 0) * new.extent for role in ("inputs", "weights")]
    work = work.relocated({dim: new if dim == old else dim for dim in work.dims}, {})
    windows = tuple(evolve(window, input_extent=window.dim.extent) for window in work.windows)
    return evolve(work, batches=(ContractionDim(part, *steps), *work.batches), windows=windows)


def _split(group: Group, work: Attention, parts: int, space: Workspace) -> tuple[Group, Group]:
    part, keys = Dim.fresh(parts), Dim.fresh(work.keys.extent // parts)
    shared = Attention(
        _on_part(work.scoring, work.keys, part, keys), _on_part(work.weighing, work.keys, part, keys), work.queries
    )
    fed = dict(group.feeds)
    feeds = zip(fed, rewrite(list(fed.values()), {work.keys: linear([(part, keys.extent), (keys, 1)])}), strict=True)
    shapes = shared.weighing.output_dims, shared.rows, shared.rows
    views = [space.temporary(DType.F32, [dim.extent for dim in dims]) for dims in shapes]
    stores = (
        view.store(dims, template_result(dims, DType.F32, number))
        for number, (view, dims) in enumerate(zip(views, shapes, strict=True))
    )
    first = Group(shapes[0], (), tuple(stores), shared, tuple(feeds), group.origin)

    sums, totals, tops = (
        [view.load([linear([], at), *dims[1:]]) for at in range(parts)]
        for view, dims in zip(views, shapes, strict=True)
    )
    top = reduce(partial(apply, "maximum"), tops)
    shift = apply("where", apply("eq", top, const(-math.inf, DType.F32)), const(0, DType.F32), top)
    weights = [apply("exp", apply("sub", each, shift)) for each in tops]
    results = [
        *(reduce(partial(apply, "add"), map(partial(apply, "mul"), each, weights)) for each in (sums, totals)),
        top,
    ]

    def joined(node: Expr) -> Expr:
        return results[node.number] if isinstance(node, TemplateResult) else node

    return first, simplified(evolve(evolve(group, feeds=()).rewritten({}, joined), template=None))
