"""Reads a softmax from the expression that stores its probabilities."""

import math
from collections.abc import Sequence
from functools import partial, reduce

from attrs import evolve, frozen

from togsim_graph_ir import Apply, Cast, Dim, Expr, Reduce, apply, const, intern, postorder, value_of
from togsim_target import DType


@frozen
class Softmax:
    """Each probability is `share` times the exponential of how far its `score` lies above the row's largest."""

    score: Expr
    share: Expr


class _NoSoftmax(Exception):
    """It has a reduction that flash attention does not keep."""


def softmax_of(value: Expr, keys: Dim, top: Expr, total: Expr) -> Softmax | None:
    """`top` stands for a row's largest score, and `total` for the sum of those exponentials.

    The scores may be shifted by anything that a row shares, and the divisor may have further terms, such as a sink's.
    """
    match _uncast(value):
        case Apply(primitive="where", operands=(Apply(primitive="eq", operands=(largest, least)), zero, inner)):
            # This form gives zeros to a query that sees no key.
            plain = softmax_of(inner, keys, top, total)
            is_guard = plain and _is_maximum(largest, plain.score) and plain.share is apply("reciprocal", total)
            if plain and is_guard and (value_of(least), value_of(zero)) == (-math.inf, 0):
                nothing = const(0, DType.F32)
                return evolve(plain, share=apply("where", apply("eq", total, nothing), nothing, plain.share))
        case Apply(primitive="truediv", operands=(Apply(primitive="exp", dtype=DType.F32) as weight, divisor)) if (
            keys not in divisor.dims and _has_a_reduction(divisor)
        ):
            try:
                return _of_quotient(weight, divisor, keys, top, total)
            except _NoSoftmax:
                return None
    return None


def _of_quotient(weight: Expr, divisor: Expr, keys: Dim, top: Expr, total: Expr) -> Softmax:
    # From the exponent inwards: each shifted score, and the shift that was last taken from it.
    score, shifted = _uncast(weight.operands[0]), list[tuple[Expr, Expr]]()
    while _has_a_reduction(score):
        if not (isinstance(score, Apply) and score.primitive == "sub" and keys not in score.operands[1].dims):
            raise _NoSoftmax
        shifted.append((score, score.operands[1]))
        score = _uncast(score.operands[0])
    if score.dtype is not DType.F32:
        raise _NoSoftmax
    if len(shifted) == 1 and _is_maximum(shifted[0][1], score) and _is_sum(divisor, weight):
        return Softmax(score, apply("reciprocal", total))

    def lowered(inner: Sequence[tuple[Expr, Expr]]) -> Expr:
        """The largest score, after these shifts."""
        return reduce(partial(apply, "sub"), (of_row(shift) for _, shift in reversed(inner)), top)

    def of_row(node: Expr) -> Expr:
        if _is_sum(node, weight):
            return apply("mul", total, apply("exp", lowered(shifted)))
        for at, each in enumerate([*(each for each, _ in shifted), score]):
            if _is_maximum(node, each):
                return lowered(shifted[at:])
        if not _has_a_reduction(node):
            return node
        if not isinstance(node, Apply | Cast):
            raise _NoSoftmax
        return intern(evolve(node, operands=tuple(map(of_row, node.operands))))

    return Softmax(score, apply("truediv", apply("exp", lowered(shifted)), of_row(divisor)))


def _is_maximum(node: Expr, of: Expr) -> bool:
    return isinstance(node, Reduce) and node.primitive == "maximum" and _uncast(node.operands[0]) is of


def _is_sum(node: Expr, of: Expr) -> bool:
    return isinstance(node, Reduce) and node.primitive == "add" and node.operands[0] is of


def _has_a_reduction(node: Expr) -> bool:
    return any(isinstance(each, Reduce) for each in postorder([node]))


def _uncast(value: Expr) -> Expr:
    """Without its roundings to 16 bits, which no fused attention makes."""
    while isinstance(value, Cast) and value.to in (DType.BF16, DType.F16) and value.source is DType.F32:
        if value.bitwise:
            break
        value = value.operands[0]
    return value
