"""The pass that finds attention which is written out as two matmuls and a softmax."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

from attrs import evolve, frozen

from togsim_graph_ir import (
    Apply,
    Attention,
    Cast,
    Const,
    Contraction,
    ContractionDim,
    Dim,
    Expr,
    Graph,
    Group,
    Operand,
    Step,
    TemplateResult,
    View,
    Workspace,
    align,
    apply,
    attention_template,
    const,
    linear,
    rewrite,
    template_result,
)
from togsim_graph_passes.base import CostDrivenPass
from togsim_graph_passes.fusion import fused_pair
from togsim_graph_passes.softmax import softmax_of
from togsim_target import CompilerTarget, DType

# The three kernels' estimate leaves out the room that their scores take, and is about this much too low.
_MARGIN = 1.25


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
        scoring, weighing = _with_heads_apart(scoring, softmax, weighing)
        joined = fused_pair(scoring, softmax, self.target)
        fused = joined and _attention(joined, weighing, self.target)
        if fused is None or fused.overlapping_reads or any(self.estimator.is_pinned(each, graph) for each in three):
            return None
        limit = _MARGIN * self.cycles(graph, *three) if self.only_if_faster else math.inf
        return fused if self.cycles(graph, fused) < limit else None


def _is_matmul(group: Group) -> bool:
    work = group.template
    if not isinstance(work, Contraction) or work.routing or group.feeds or group.reduced:
        return False
    is_float = work.dtype.is_float and not work.dtype.is_float8 and work.weight_dtype is None and work.side is None
    return is_float and len(work.batches) <= 1 == len(work.windows) and work.windows[0].is_plain


def _unrounded(node: Expr) -> Expr:
    """As in any fused attention, the scores stay in fp32, and their scale is a factor."""
    match node:
        case Cast(bitwise=False, source=DType.F32, to=DType.BF16 | DType.F16, operands=(inner,)) if inner.dims:
            return inner
        case Apply(primitive="truediv", operands=(inner, Const(value=divisor))) if 1 <= divisor < math.inf:
            return apply("mul", inner, const(1 / divisor, node.dtype))
    return node


def _with_heads_apart(scoring: Group, softmax: Group, weighing: Group) -> tuple[Group, Group]:
    """A BMM has sequences and heads as one batch, but a mask or a sink varies with only one of the two."""
    written = scoring.stores[0]
    reads = [load.index for load in softmax.loads if load.buffer == written.buffer and load.index.is_affine]
    cuts = reads and align(written.index.terms, reads[0].terms)
    works = [each.template for each in (scoring, weighing) if isinstance(each.template, Contraction)]
    batches = [batch for work in works for batch in work.batches]
    if not cuts or len(batches) != 2 or batches[0].dim.extent != batches[1].dim.extent:
        return scoring, weighing
    if list(cuts[0]) != [batches[0].dim] or len(parts := cuts[0][batches[0].dim].terms) != 2:
        return scoring, weighing
    steps = sorted(parts, key=lambda part: -part[1])

    def split(group: Group, work: Contraction, batch: ContractionDim) -> Group:
        own = [(Dim.fresh(dim.extent), step) for dim, step in steps]
        both = (ContractionDim(dim, step * batch.input_stride, step * batch.weight_stride) for dim, step in own)
        return evolve(group.substituted({batch.dim: linear(own)}), template=evolve(work, batches=tuple(both)))

    return split(scoring, works[0], batches[0]), split(weighing, works[1], batches[1])


def _matrix(operand: Operand, dtype: DType, batches: Sequence[int], rows: int, columns: int) -> View:
    """By its strides, as attention takes it: sequences, heads, positions and features."""
    return View(operand.buffer, dtype, (), (*[*batches, 0, 0][:2], rows, columns), operand.offset)


def _attention(scores: Group, weighing: Group, target: CompilerTarget) -> Group | None:
    first, second, store = scores.template, weighing.template, scores.stores[-1]
    assert isinstance(first, Contraction) and isinstance(second, Contraction)
    assert first.inputs and first.weights and second.inputs and second.weights
    ours = [(dim, stride) for dim, stride in second.strides_of("inputs") if dim.extent > 1]
    if scores.reduced != (first.n.dim,) or first.dtype is not second.dtype:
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
    (rows,), dtype = first.windows, first.dtype
    q = _matrix(first.inputs, dtype, [x.input_stride for x in first.batches], rows.input_stride, first.k.input_stride)
    k, v = (
        _matrix(weights, dtype, [x.weight_stride for x in work.batches], keys.weight_stride, features.weight_stride)
        for weights, work, keys, features in (
            (first.weights, first, first.n, first.k),
            (second.weights, second, second.k, second.n),
        )
    )
    batches = [*(each.dim for each in first.batches), *(Dim.fresh(1) for _ in range(3 - len(first.batches)))]
    dims = [*batches, rows.dim, first.n.dim, first.k.dim, second.n.dim]
    work = attention_template(dims, False, Workspace(target, {}, dynamic=False), q, k, v)
    total, top = (template_result(work.rows, DType.F32, number) for number in (1, 2))
    if (softmax := softmax_of(store.value, first.n.dim, top, total)) is None:
        return None
    raw = template_result(work.scoring.output_dims, DType.F32, Attention.SCORES)
    (fed,) = rewrite([softmax.score], {}, lambda node: raw if isinstance(node, TemplateResult) else _unrounded(node))
    (share,) = rewrite([softmax.share], {}, _unrounded)
    mean = apply("mul", template_result(work.weighing.output_dims, DType.F32), share)
    renamed = {theirs: linear([(own, 1)]) for own, theirs in pairs}
    stores = weighing.rewritten(renamed, lambda node: mean if isinstance(node, TemplateResult) else node).stores
    return Group(work.weighing.output_dims, (), stores, work, (("scores", fed),), scores.origin + weighing.origin)
