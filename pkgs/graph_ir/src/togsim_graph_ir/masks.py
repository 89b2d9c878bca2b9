"""Reads the masks in attention's scores that depend only on positions."""

import math
from collections.abc import Iterator

from togsim_graph_ir.algebra import apply, const, rewrite, true, value_of
from togsim_graph_ir.expr import Apply, Cast, Expr, Index
from togsim_graph_ir.guards import conjuncts
from togsim_graph_ir.templates import Attention


def _distance(condition: Expr, work: Attention) -> tuple[int, int] | None:
    """For `sign * (key - query) + constant >= 0`, the sign and the constant."""
    match condition:
        case Apply(primitive="ge", operands=(Index(operands=()) as index, zero)) if value_of(zero) == 0:
            terms = dict(index.terms)
            sign = terms.pop(work.keys, 0)
            if abs(sign) == 1 and terms == ({work.queries: -sign} if work.queries.extent > 1 else {}):
                return sign, index.constant
    return None


def _required(score: Expr) -> Iterator[Expr]:
    """Conditions without which a score is minus infinity."""
    match score:
        case Apply(primitive="where", operands=(condition, seen, hidden)) if _constant(hidden) == -math.inf:
            yield from (*conjuncts(condition), *_required(seen))
        case Apply(primitive="add", operands=operands) | Cast(bitwise=False, operands=operands):
            yield from (condition for operand in operands for condition in _required(operand))


def _constant(node: Expr) -> float | None:
    """Zero and the infinities survive any cast between floats."""
    while isinstance(node, Cast) and not node.bitwise and node.to.is_float:
        node = node.operands[0]
    return value if (value := value_of(node)) in (0, math.inf, -math.inf) else None


def band_of(score: Expr, work: Attention) -> tuple[int | None, int | None]:
    """How far behind its query, and how far ahead of it, a key can be seen."""
    distances = [each for condition in _required(score) if (each := _distance(condition, work))]
    behind, ahead = (min((reach for sign, reach in distances if sign == side), default=None) for side in (1, -1))
    return behind, ahead


def within_band(score: Expr, work: Attention) -> Expr:
    """The score of a key that is known to lie within the template's band."""

    def known(node: Expr) -> Expr:
        if distance := _distance(node, work):
            reach = work.behind if distance[0] == 1 else work.ahead
            return true() if reach is not None and reach <= distance[1] else node
        if isinstance(node, Apply) and node.primitive == "add" and _constant(node.operands[1]) == 0:
            return node.operands[0]
        return node

    return rewrite([score], {}, known)[0]


def without_scale(score: Expr) -> tuple[Expr, float]:
    """A positive factor does not change which score is largest, so it can be applied later."""
    match score:
        case Apply(primitive="mul", operands=(inner, factor)) if 0 < (scale := value_of(factor) or 0) < math.inf:
            return inner, scale
        case Apply(primitive="where", operands=(condition, seen, hidden)) if _constant(hidden) == -math.inf:
            inner, scale = without_scale(seen)
            return apply("where", condition, inner, const(-math.inf, score.dtype)), scale
    return score, 1
