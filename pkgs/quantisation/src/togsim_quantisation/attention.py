"""Lets attention read quantised queries, keys and values as they are."""

from attrs import evolve

from togsim_graph_ir import Attention, Contraction, ContractionDim, Expr, Group, Operand, TemplateResult, linear, true
from togsim_quantisation.factoring import Factoring, product
from togsim_quantisation.matmul import strides_in
from togsim_quantisation.producers import Producers
from togsim_target import Core, DType


def _narrowed(
    work: Contraction, role: str, number: int, producers: Producers, target: Core
) -> tuple[Contraction, tuple[Expr, ...]]:
    """With the scales that its result then needs. Only bytes whose scales stay the same along K are taken."""
    operand, dtype = getattr(work, role), getattr(work.format, role)
    if not (found := operand and producers.narrow(operand.buffer, dtype, number)):
        return work, ()
    value = found.at(linear(work.strides_of(role), operand.offset), true())
    own = Factoring(found.codes, dtype, DType.F32, producers.graph.constants).factored(value)
    if own is None or own.source is None or own.place or own.addend or work.k.dim in own.varies:
        return work, ()
    strides, operand = strides_in(own.source.index), Operand(own.source.buffer, own.source.index.constant)

    def moved(part: ContractionDim) -> ContractionDim:
        stride = strides[part.dim]
        return evolve(part, input_stride=stride) if role == "inputs" else evolve(part, weight_stride=stride)

    new = evolve(work, batches=tuple(map(moved, work.batches)), n=moved(work.n), k=moved(work.k))
    if role == "inputs":
        windows = tuple(evolve(window, input_stride=strides[window.dim]) for window in work.windows)
        new = evolve(new, inputs=operand, dtype=own.dtype, weight_dtype=work.format.weights, windows=windows)
    else:
        new = evolve(new, weights=operand, weight_dtype=own.dtype)
    return (new, own.scales) if new.accumulator_dtype is DType.F32 and new.format.cell_type(target) else (work, ())


def narrowed_attention(group: Group, number: int, producers: Producers, target: Core) -> Group:
    """Of the step with this number."""
    work = group.template
    assert isinstance(work, Attention)
    matmuls, scales = {Attention.SCORES: work.scoring, 0: work.weighing}, dict[int, tuple[Expr, ...]]()
    for result in matmuls:
        for role in ("weights", "inputs"):
            matmuls[result], own = _narrowed(matmuls[result], role, number, producers, target)
            scales[result] = scales.get(result, ()) + own
    if (template := evolve(work, scoring=matmuls[Attention.SCORES], weighing=matmuls[0])) == work:
        return group

    def scaled(node: Expr) -> Expr:
        return product([node, *scales.get(node.number, ())]) if isinstance(node, TemplateResult) else node

    return evolve(group.rewritten({}, scaled), template=template)
