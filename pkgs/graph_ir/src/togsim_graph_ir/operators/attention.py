"""Scaled dot-product attention."""

import math
from collections.abc import Sequence

from togsim_graph_ir.algebra import apply, at_least_zero, cast, const, linear, template_result
from togsim_graph_ir.expr import Dim, Expr
from togsim_graph_ir.group import Group
from togsim_graph_ir.operators.sliding import plain
from togsim_graph_ir.operators.workspace import Workspace
from togsim_graph_ir.templates import Attention, Contraction, ContractionDim
from togsim_graph_ir.view import View
from togsim_target import DType

# With the keys on the lanes, each query's softmax crosses them. That costs about as much as so many keys do otherwise.
_KEYS_PER_REDUCTION = 32


def _keys_on_lanes(dims: Sequence[Dim], causal: bool, q: View, k: View, v: View) -> Attention:
    """For few queries. The query heads that share a key head are more rows for the same weights."""
    batch, key_head, member, query, key, feature, column = dims
    rows = (plain(member, q.strides[1]), plain(query, q.strides[2]))
    rows = rows[::-1] if query.extent < member.extent else rows

    def batches(w: View) -> tuple[ContractionDim, ...]:
        return ContractionDim(batch, q.strides[0], w.strides[0]), ContractionDim(
            key_head, q.strides[1] * member.extent, w.strides[1]
        )

    features = ContractionDim(feature, q.strides[3], k.strides[3])
    scoring = Contraction(
        q.operand, k.operand, q.dtype, batches(k), rows, ContractionDim(key, 0, k.strides[2]), features
    )
    columns = ContractionDim(column, 0, v.strides[3])
    weighing = Contraction(None, v.operand, q.dtype, batches(v), rows, columns, ContractionDim(key, 0, v.strides[2]))
    return Attention(scoring, weighing, query, ahead=0 if causal else None)


def _queries_on_lanes(dims: Sequence[Dim], causal: bool, q: View, k: View, v: View) -> Attention:
    """Both matmuls transposed, so that each softmax stays within its lane."""
    batch, key_head, member, query, key, feature, column = dims

    def batches(x: View) -> tuple[ContractionDim, ...]:
        heads = (
            ContractionDim(key_head, x.strides[1], q.strides[1] * member.extent),
            ContractionDim(member, 0, q.strides[1]),
        )
        return ContractionDim(batch, x.strides[0], q.strides[0]), *heads

    queries, features = ContractionDim(query, 0, q.strides[2]), ContractionDim(feature, k.strides[3], q.strides[3])
    scoring = Contraction(k.operand, q.operand, q.dtype, batches(k), (plain(key, k.strides[2]),), queries, features)
    rows = (plain(column, v.strides[3]),)
    weighing = Contraction(v.operand, None, q.dtype, batches(v), rows, queries, ContractionDim(key, v.strides[2], 0))
    return Attention(scoring, weighing, query, ahead=0 if causal else None)


def attention_template(dims: Sequence[Dim], causal: bool, space: Workspace, q: View, k: View, v: View) -> Attention:
    """`dims` are the batch, key heads, query heads for each of those, queries, keys, features, and values' features."""
    enough = min(space.target.lanes // 4, dims[4].extent // _KEYS_PER_REDUCTION)
    transposes = dims[3].extent >= (2 if space.dynamic else max(8, enough))
    return (_queries_on_lanes if transposes else _keys_on_lanes)(dims, causal, q, k, v)


def attention(
    scale: float,
    causal: bool,
    space: Workspace,
    out: View,
    log_sum: View,
    q: View,
    k: View,
    v: View,
    mask: View | None = None,
) -> list[Group]:
    """Tensors are batch x heads x positions x features; the mask is added to the scores, or if bool, selects them."""
    sharing = q.sizes[1] // k.sizes[1]
    extents = (q.sizes[0], k.sizes[1], sharing, q.sizes[2], k.sizes[2], q.sizes[3], v.sizes[3])
    batch, key_head, member, query, key, _, column = dims = [Dim.fresh(extent) for extent in extents]
    work = attention_template(dims, causal, space, q, k, v)
    place: list[Dim | Expr] = [batch, linear([(key_head, sharing), (member, 1)]), query]
    zero, hidden = const(0, DType.F32), const(-math.inf, DType.F32)
    score = apply(
        "mul", template_result(work.scoring.output_dims, DType.F32, Attention.SCORES), const(scale, DType.F32)
    )
    if mask is not None:
        entry = mask.load([*place, key])
        selects = mask.dtype is DType.BOOL
        score = apply("where", entry, score, hidden) if selects else apply("add", score, cast(entry, DType.F32))
    if causal:
        score = apply("where", at_least_zero(linear([(query, 1), (key, -1)])), score, hidden)
    total, top = (template_result(work.rows, DType.F32, number) for number in (1, 2))
    # As in PyTorch, a query that may see no key gives zeros.
    blind = apply("eq", total, zero)
    mean = apply(
        "mul",
        template_result(work.weighing.output_dims, DType.F32),
        apply("where", blind, zero, apply("reciprocal", total)),
    )
    stores = (
        out.store([*place, column], mean),
        log_sum.store(place, apply("where", blind, zero, apply("add", top, apply("log", total)))),
    )
    return [Group(work.weighing.output_dims, (), stores, work, (("scores", score),))]
