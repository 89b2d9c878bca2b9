"""Indices that are affine in the digits of one dimension, such as `8 * (k // 64) + k % 2`."""

from itertools import pairwise

from togsim_graph_ir import Apply, Dim, Index, value_of


def digit_strides(index: Index, dim: Dim) -> dict[int, int] | None:
    """The stride of each digit by its weight, from 1 up, if the index is affine in those and in other dimensions.

    Only digits that do not move the index may be cut short by the dimension's end.
    """
    factors = {1: dict(index.terms).get(dim, 0)}
    for operand, factor in zip(index.operands, index.factors, strict=True):
        match operand:
            case Apply(primitive="floordiv" | "remainder", operands=(Index() as inner, by)):
                weight = int(value_of(by) or 0)
                if inner.terms != ((dim, 1),) or inner.operands or inner.constant or not 1 < weight < dim.extent:
                    return None
                if operand.primitive == "remainder":
                    factors[1], factor = factors[1] + factor, -weight * factor
                factors[weight] = factors.get(weight, 0) + factor
            case _:
                return None
    weights = sorted(factors)
    if any(above % weight for weight, above in pairwise(weights)):
        return None
    strides = {weight: sum(factors[each] * weight // each for each in weights if each <= weight) for weight in weights}
    return None if dim.extent % weights[-1] and any(strides[each] for each in weights[:-1]) else strides
