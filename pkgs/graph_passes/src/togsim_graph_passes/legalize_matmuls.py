"""The pass that deals with the types that the target's arrays lack."""

import math
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from togsim_graph_ir import (
    Attention,
    Contraction,
    Dim,
    Expr,
    Graph,
    Group,
    Origin,
    Step,
    TemplateResult,
    Workspace,
    apply,
    as_reduction,
    cast,
    const,
    linear,
    load,
    postorder,
    reduction,
    rewrite,
)
from togsim_graph_passes.base import GraphPass
from togsim_graph_passes.reshape import simplified
from togsim_target import CompilerTarget, DType


@frozen
class LegalizeMatmuls(GraphPass):
    """Afterwards the arrays can multiply every template's operands, and the vector unit has the other matmuls.

    A group whose operands are widened, or that leaves the arrays, has a note that says so.
    """

    name = "legalize_matmuls"
    target: CompilerTarget

    def rewrite(self, graph: Graph) -> Graph:
        space, steps = Workspace(self.target, dict(graph.buffers), graph.dynamic), list[Step]()
        for step in graph.steps:
            work = step.template if isinstance(step, Group) else None
            if not isinstance(step, Group) or not isinstance(work, Contraction | Attention):
                steps.append(step)
                continue
            matmuls = [work] if isinstance(work, Contraction) else [work.scoring, work.weighing]
            if notes := tuple(dict.fromkeys(note for each in matmuls for note in each.format.notes(self.target))):
                step = evolve(step, origin=step.origin + Origin(notes=notes))
            if all(each.format.cell_type(self.target) for each in matmuls) or dict(step.feeds).keys() - {"scores"}:
                steps.append(step)
            else:
                steps += map(
                    simplified,
                    [_summed(step, work)] if isinstance(work, Contraction) else _written_out(step, work, space),
                )
        return evolve(graph, buffers=space.buffers, steps=tuple(steps))


def _with_results(group: Group, results: Sequence[Expr]) -> Group:
    bare = evolve(group, template=None, feeds=())
    return bare.rewritten({}, lambda node: results[node.number] if isinstance(node, TemplateResult) else node)


def _summed(group: Group, work: Contraction) -> Group:
    total, over = as_reduction(work)
    return evolve(_with_results(group, [total]), reduced=over, origin=group.origin + Origin(vector_macs=work.macs))


def _written_out(group: Group, work: Attention, space: Workspace) -> Iterator[Group]:
    """Attention as a group each for the scores, their largest, the probabilities, their total, and the results."""
    groups, rows, keys, weighing = list[Group](), work.rows, work.keys, work.weighing

    def stored(value: Expr, dims: Sequence[Dim], over: Sequence[Dim] = ()) -> Expr:
        view = space.temporary(DType.F32, [dim.extent for dim in dims])
        groups.append(Group(tuple(dims), tuple(over), (view.store(dims, value),), origin=group.origin))
        return view.load(dims)

    products, over = as_reduction(work.scoring)
    (score,) = rewrite(
        [dict(group.feeds)["scores"]], {}, lambda node: products if isinstance(node, TemplateResult) else node
    )
    scores = stored(score, (*rows, keys), over)
    top = stored(reduction("maximum", scores, [keys]), rows, [keys])
    shift = apply("where", apply("eq", top, const(-math.inf, DType.F32)), const(0, DType.F32), top)
    probabilities = stored(apply("exp", apply("sub", scores, shift)), (*rows, keys))
    total = stored(reduction("add", probabilities, [keys]), rows, [keys])
    role = "inputs" if weighing.inputs else "weights"
    (values,) = weighing.operands
    value = load(values.buffer, getattr(weighing.format, role), linear(weighing.strides_of(role), values.offset))
    weighed = reduction("add", apply("mul", probabilities, cast(value, DType.F32)), [keys])
    finish = _with_results(group, [weighed, total, top])
    for number, store in enumerate(finish.stores):
        is_weighed = weighed in postorder([store.value])
        origin = group.origin + Origin(vector_macs=0 if number else work.macs)
        groups.append(Group(tuple(sorted(store.index.dims)), (keys,) * is_weighed, (store,), origin=origin))
    return (each.relocated({}, {dim: Dim.fresh(dim.extent) for dim in each.dims}) for each in groups)
