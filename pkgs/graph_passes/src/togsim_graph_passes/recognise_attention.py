"""The pass that finds attention which is written out as two matmuls and a softmax."""

import math
from collections import Counter
from collections.abc import Collection

from attrs import evolve, frozen

from togsim_graph_ir import (
    Apply,
    Attention,
    Cast,
    Const,
    Contraction,
    Dim,
    Expr,
    Graph,
    Group,
    Reduce,
    Step,
    TemplateResult,
    View,
    Workspace,
    apply,
    attention_template,
    const,
    linear,
    postorder,
    rewrite,
    template_result,
    value_of,
)
from togsim_graph_passes.base import CostDrivenPass
from togsim_graph_passes.fusion import fused_pair
from togsim_target import CompilerTarget, DType


@frozen
class RecogniseAttention(CostDrivenPass):
    """Afterwards a matmul, a softmax of any function of its result, and a matmul with that are one attention kernel.

    It takes only those whose scores and probabilities have no other use, and only where it is faster.
    """

    name = "recognise_attention"
    only_if_faster: bool = True

    def rewrite(self, graph: Graph) -> Graph:
        readers, writers = (
            Counter(name for step in graph.steps for name in getattr(step, use)) for use in ("reads", "writes")
        )
        private = {name for name in writers if (readers[name], writers[name]) == (1, 1)} - graph.live_out
        steps, producer = dict[int, Step](), dict[str, int]()

        def source(step: Step | None, names: Collection[str]) -> int | None:
            """The position of the group that writes nothing but these inputs of the step."""
            positions = [producer[name] for name in names if name in private]
            return next(
                (
                    at
                    for at in positions
                    if step and at in steps and set(steps[at].writes) <= private.intersection(step.reads)
                ),
                None,
            )

        for index, step in enumerate(graph.steps):
            steps[index], work = step, step.template if isinstance(step, Group) else None
            middle = source(step, [work.inputs.buffer]) if isinstance(work, Contraction) and work.inputs else None
            first = None if middle is None else source(steps[middle], steps[middle].reads)
            if first is not None and middle is not None:
                three = [each for each in (steps[first], steps[middle], step) if isinstance(each, Group)]
                between = {name for each in graph.steps[first + 1 : index + 1] for name in each.writes} - private
                if (
                    len(three) == 3
                    and all(between.isdisjoint(each.reads) for each in three)
                    and (fused := self._fused(three, graph))
                ):
                    del steps[first], steps[middle]
                    steps[index] = fused
            producer |= dict.fromkeys(step.writes, index)
        used = {name for step in steps.values() for name in (*step.reads, *step.writes)}
        buffers = {name: buffer for name, buffer in graph.buffers.items() if name in used or name not in private}
        return evolve(graph, buffers=buffers, steps=tuple(steps.values()))

    def _fused(self, three: list[Group], graph: Graph) -> Group | None:
        scoring, softmax, weighing = three
        if not (_is_matmul(scoring) and _is_matmul(weighing) and softmax.reduced and len(softmax.stores) == 1):
            return None
        joined = fused_pair(scoring, softmax, self.target)
        fused = joined and _attention(joined, weighing, self.target)
        if fused is None or fused.overlapping_reads or any(self.estimator.is_pinned(each, graph) for each in three):
            return None
        limit = self.cycles(graph, *three) if self.only_if_faster else math.inf
        return fused if self.cycles(graph, fused) < limit else None


def _is_matmul(group: Group) -> bool:
    work = group.template
    if not isinstance(work, Contraction) or work.routing or group.feeds or group.reduced:
        return False
    return work.dtype.is_float and len(work.batches) <= 1 == len(work.windows) and work.windows[0].is_plain


def _unrounded(node: Expr) -> Expr:
    """As in any fused attention, the scores stay in fp32, and their scale is a factor."""
    match node:
        case Cast(bitwise=False, source=DType.F32, to=DType.BF16 | DType.F16, operands=(inner,)) if inner.dims:
            return inner
        case Apply(primitive="truediv", operands=(inner, Const(value=divisor))) if 1 <= divisor < math.inf:
            return apply("mul", inner, const(1 / divisor, node.dtype))
    return node


def _uncast(value: Expr) -> Expr:
    while isinstance(value, Cast) and value.to.is_float and not value.bitwise:
        value = value.operands[0]
    return value


def _unguarded(value: Expr) -> Expr | None:
    """The softmax, if the value is one that gives zeros to a query that sees no key."""
    match _uncast(value):
        case Apply(primitive="where", operands=(Apply(primitive="eq", operands=(top, least)), zero, inner)) if (
            isinstance(top, Reduce) and top.primitive == "maximum" and top.operands == (_softmax_of(inner),)
        ):
            return inner if (value_of(least), value_of(zero)) == (-math.inf, 0) else None
    return None


def _softmax_of(value: Expr) -> Expr | None:
    match _uncast(value):
        case Apply(
            primitive="truediv",
            operands=(
                Apply(
                    primitive="exp",
                    operands=(Apply(primitive="sub", operands=(score, Reduce(primitive="maximum") as top)),),
                ) as weight,
                Reduce(primitive="add") as total,
            ),
        ) if (top.operands, total.operands, score.dtype) == ((score,), (weight,), DType.F32):
            return None if any(isinstance(node, Reduce) for node in postorder([score])) else score
    return None


def _attention(scores: Group, weighing: Group, target: CompilerTarget) -> Group | None:
    first, second, store = scores.template, weighing.template, scores.stores[-1]
    assert isinstance(first, Contraction) and isinstance(second, Contraction)
    assert first.inputs and first.weights and second.inputs and second.weights
    guarded = _unguarded(store.value)
    score, ours = (
        _softmax_of(guarded or store.value),
        [(dim, stride) for dim, stride in second.strides_of("inputs") if dim.extent > 1],
    )
    if score is None or scores.reduced != (first.n.dim,) or first.dtype is not second.dtype:
        return None
    pairs = list(zip(first.output_dims, (dim for dim, _ in second.strides_of("inputs")), strict=False))
    same = len(first.batches) == len(second.batches) and all(one.extent == other.extent for one, other in pairs)
    strides, written = dict(ours), dict(store.index.terms)
    if (
        not same
        or store.index.constant != second.inputs.offset
        or any(written.get(one) != strides.get(other) for one, other in pairs)
    ):
        return None
    if any(store.buffer == each.buffer for each in weighing.loads) or store.buffer == second.weights.buffer:
        return None
    batch = first.batches[0].dim if first.batches else Dim.fresh(1)
    (rows,), one, two = first.windows, first.batches, second.batches
    q = View(
        first.inputs.buffer,
        first.dtype,
        (),
        (sum(each.input_stride for each in one), 0, rows.input_stride, first.k.input_stride),
        first.inputs.offset,
    )
    k = View(
        first.weights.buffer,
        first.dtype,
        (),
        (sum(each.weight_stride for each in one), 0, first.n.weight_stride, first.k.weight_stride),
        first.weights.offset,
    )
    v = View(
        second.weights.buffer,
        first.dtype,
        (),
        (sum(each.weight_stride for each in two), 0, second.k.weight_stride, second.n.weight_stride),
        second.weights.offset,
    )
    dims = [batch, Dim.fresh(1), Dim.fresh(1), rows.dim, first.n.dim, first.k.dim, second.n.dim]
    work = attention_template(dims, False, Workspace(target, {}, dynamic=False), q, k, v)
    raw = template_result(work.scoring.output_dims, DType.F32, Attention.SCORES)
    total = template_result(work.rows, DType.F32, 1)
    share, zero = apply("reciprocal", total), const(0, DType.F32)
    share = apply("where", apply("eq", total, zero), zero, share) if guarded else share
    mean = apply("mul", template_result(work.weighing.output_dims, DType.F32), share)
    (fed,) = rewrite([score], {}, lambda node: raw if isinstance(node, TemplateResult) else _unrounded(node))
    renamed = {theirs: linear([(own, 1)]) for own, theirs in pairs}
    stores = weighing.rewritten(renamed, lambda node: mean if isinstance(node, TemplateResult) else node).stores
    return Group(work.weighing.output_dims, (), stores, work, (("scores", fed),), scores.origin + weighing.origin)
