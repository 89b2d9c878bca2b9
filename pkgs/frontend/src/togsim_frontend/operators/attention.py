"""Scaled dot-product attention."""

import math

from togsim_frontend.loops.algebra import apply, at_least_zero, cast, const, given, linear
from togsim_frontend.loops.expr import Dim, Expr
from togsim_frontend.loops.group import Group
from togsim_frontend.loops.templates import Attention, Contraction, Shared, Window
from togsim_frontend.operators.strided import Strided
from togsim_ir import DType


def attention(
    scale: float,
    causal: bool,
    out: Strided,
    log_sum: Strided,
    q: Strided,
    k: Strided,
    v: Strided,
    mask: Strided | None = None,
) -> list[Group]:
    """Tensors are batch x heads x positions x features; the mask is added to the scores, or if bool, selects them."""
    sharing = q.sizes[1] // k.sizes[1]
    extents = (q.sizes[0], k.sizes[1], sharing, q.sizes[2], k.sizes[2], q.sizes[3], v.sizes[3])
    batch, key_head, member, query, key, feature, column = map(Dim.fresh, extents)
    # The query heads that share a key head are more rows for the same weights.
    rows = (Window(member, q.strides[1], sharing), Window(query, q.strides[2], query.extent))
    rows = rows[::-1] if query.extent < sharing and not causal else rows

    def batches(weights: Strided) -> tuple[Shared, ...]:
        return Shared(batch, q.strides[0], weights.strides[0]), Shared(
            key_head, q.strides[1] * sharing, weights.strides[1]
        )

    depth = Shared(feature, q.strides[3], k.strides[3])
    scoring = Contraction(q.operand, k.operand, q.dtype, batches(k), rows, Shared(key, 0, k.strides[2]), depth)
    columns = Shared(column, 0, v.strides[3])
    weighing = Contraction(None, v.operand, q.dtype, batches(v), rows, columns, Shared(key, 0, v.strides[2]))
    place: list[Dim | Expr] = [batch, linear([(key_head, sharing), (member, 1)]), query]
    zero, hidden = const(0, DType.F32), const(-math.inf, DType.F32)
    score = apply("mul", given(scoring.output_dims, DType.F32, Attention.SCORES), const(scale, DType.F32))
    if mask is not None:
        entry = mask.load([*place, key])
        selects = mask.dtype is DType.BOOL
        score = apply("where", entry, score, hidden) if selects else apply("add", score, cast(entry, DType.F32))
    if causal:
        score = apply("where", at_least_zero(linear([(query, 1), (key, -1)])), score, hidden)
    total, top = (given(weighing.output_dims[:-1], DType.F32, number) for number in (1, 2))
    # As in PyTorch, a query that may see no key gives zeros.
    blind = apply("eq", total, zero)
    mean = apply("mul", given(weighing.output_dims, DType.F32), apply("where", blind, zero, apply("reciprocal", total)))
    stores = (
        out.store([*place, column], mean),
        log_sum.store(place, apply("where", blind, zero, apply("add", top, apply("log", total)))),
    )
    return [Group(weighing.output_dims, (), stores, Attention(scoring, weighing, causal), (("scores", score),))]
