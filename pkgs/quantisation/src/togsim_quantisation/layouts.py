"""Decides which digits of N lie on the lanes, and which digits of K the arrays sum over."""

import math
from collections.abc import Sequence

from togsim_graph_ir import Dim, Expr, Index, Load, linear, postorder
from togsim_quantisation.digits import MOST_PLACES, joined, stride_of
from togsim_quantisation.factoring import Factored
from togsim_quantisation.matmul import Axes, size_of, strides_in
from togsim_target import Core

# Scaling the partial sums of shorter groups would cost more than scaling the weights.
_LEAST_GROUP = 8


def code_loads(value: Expr, codes: str) -> list[Load]:
    return [node for node in postorder([value]) if isinstance(node, Load) and node.buffer == codes]


def columns_of(digits: Sequence[Dim], loads: Sequence[Load]) -> tuple[list[Dim], dict[Dim, Index]]:
    """Joins the digits of N that the weights' loads walk as one. The longest run comes last."""
    runs = [[digits[0]]]
    for digit in digits[1:]:
        if all(stride_of([runs[-1][-1], digit], load.index) for load in loads):
            runs[-1].append(digit)
        else:
            runs.append([digit])
    pairs = [joined(run) for run in sorted(runs, key=size_of)]
    return [dim for dim, _ in pairs], {digit: index for _, each in pairs for digit, index in each.items()}


def _stored_order(digits: Sequence[Dim], w: Factored, loads: Sequence[Load]) -> list[Dim]:
    """The places within a word come last, as they do in memory."""
    if w.source:
        strides = strides_in(w.source.index)
        return sorted(digits, key=lambda digit: math.inf if digit == w.place else -strides[digit])
    return sorted(
        digits, key=lambda digit: digit.extent <= MOST_PLACES and all(digit not in each.dims for each in loads)
    )


def laid_out(
    axes: Axes, x: Factored, w: Factored, digits: Sequence[Dim], loads: Sequence[Load], target: Core
) -> tuple[Factored, Factored, list[Dim], list[Dim]] | None:
    """The operands, perhaps with one digit cut in two; the digits that the arrays sum over; and the others."""
    outer, depth, varies = _stored_order(digits, w, loads), list[Dim](), x.varies | w.varies
    # Rows for several groups are free only while the array would wait for its weights anyway.
    most_groups = 2 * target.pass_depth // size_of([window.dim for window in axes.work.windows])
    while outer:
        digit, stored = outer[-1], [each for each in (outer[-1], *depth) if each != w.place]
        if w.source and stride_of(stored, w.source.index) is None:
            break
        if digit in varies and digit != w.place:
            room = min(target.pass_depth // size_of(depth), most_groups // size_of(varies.intersection(depth)))
            taken = max(count for count in range(1, max(1, room) + 1) if digit.extent % count == 0)
            if 1 < taken < digit.extent:
                outer[-1], inner = Dim.fresh(digit.extent // taken), Dim.fresh(taken)
                x, w = (each.rewritten({digit: linear([(outer[-1], taken), (inner, 1)])}) for each in (x, w))
                depth.insert(0, inner)
            if taken < digit.extent:
                break
        depth.insert(0, outer.pop())
    group = size_of([digit for digit in depth if digit not in x.varies | w.varies])
    is_split = bool(outer) or group < size_of(depth)
    if is_split and (group < min(_LEAST_GROUP, target.pass_depth) or not axes.work.is_matrix):
        return None
    return x, w, depth, outer
