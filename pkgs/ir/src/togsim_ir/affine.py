"""Index expressions, from sympy to MLIR's affine maps."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import product
from typing import Any

import sympy
from mlir import ir

from togsim_ir.operations import emit_value, unstubbed
from togsim_ir.scalars import Scalar
from togsim_target import Error

# RISC-V gives all ones for a division by zero, and the dividend as its remainder.
_BINARY: Sequence[tuple[Any, Callable[[int, int], int]]] = (
    (ir.AffineAddExpr, operator.add),
    (ir.AffineMulExpr, operator.mul),
    (ir.AffineModExpr, lambda x, y: x % y if y else x),
    (ir.AffineFloorDivExpr, lambda x, y: x // y if y else -1),
    (ir.AffineCeilDivExpr, lambda x, y: -(-x // y) if y else -1),
)


def _convert(expression: sympy.Expr, symbols: Sequence[sympy.Symbol]) -> ir.AffineExpr:
    if expression.is_Integer:
        return ir.AffineExpr.get_constant(int(expression))
    if expression in symbols:
        return ir.AffineExpr.get_dim(symbols.index(expression))
    if isinstance(expression, sympy.Add):
        terms = [_convert(term, symbols) for term in expression.as_ordered_terms()]
        return reduce(ir.AffineExpr.get_add, terms)
    if isinstance(expression, sympy.Mul):
        factor, rest = expression.as_coeff_Mul()
        if factor.is_Integer and factor != 1:
            return ir.AffineExpr.get_mul(_convert(rest, symbols), _convert(factor, symbols))
    if isinstance(expression, (sympy.floor, sympy.ceiling)):
        numerator, denominator = expression.args[0].as_numer_denom()
        if denominator.is_Integer:
            divide = ir.AffineExpr.get_floor_div if isinstance(expression, sympy.floor) else ir.AffineExpr.get_ceil_div
            return divide(_convert(numerator, symbols), _convert(denominator, symbols))
    if isinstance(expression, sympy.Mod) and expression.args[1].is_Integer:
        return ir.AffineExpr.get_mod(*(_convert(argument, symbols) for argument in expression.args))
    raise Error(f"the index {expression} is not affine in {', '.join(map(str, symbols)) or 'constants'}")


def affine_map(expressions: Sequence[sympy.Expr], symbols: Sequence[sympy.Symbol]) -> ir.Attribute:
    results = [_convert(sympy.sympify(expression), symbols) for expression in expressions]
    return ir.AffineMapAttr.get(ir.AffineMap.get(len(symbols), 0, results))


def apply_map(mapping: ir.Attribute, arguments: Sequence[Scalar], op: str = "affine.apply") -> Scalar:
    return Scalar(emit_value(op, [argument.value for argument in arguments], ir.IndexType.get(), {"map": mapping}))


def evaluate(expression: sympy.Expr, values: Mapping[sympy.Symbol, Scalar]) -> Scalar:
    """Emits an affine expression, or the least or greatest of several."""
    known = {symbol: sympy.Integer(value.known) for symbol, value in values.items() if value.known is not None}
    expression = expression.xreplace(known)
    if expression.is_Integer:
        return Scalar(int(expression))
    symbols = [symbol for symbol in values if symbol in expression.free_symbols]
    op, parts = "affine.apply", [expression]
    if isinstance(expression, (sympy.Min, sympy.Max)):
        op = "affine.min" if isinstance(expression, sympy.Min) else "affine.max"
        parts = sorted(expression.args, key=sympy.default_sort_key)
    return apply_map(affine_map(parts, symbols), [values[symbol] for symbol in symbols], op)


def values_of(attribute: ir.Attribute, extents: Sequence[int]) -> list[int]:
    """A map's one result at each point of a nest of these extents, in order."""
    points = list(product(*map(range, extents)))

    def values(expression: ir.AffineExpr) -> list[int]:
        if ir.AffineConstantExpr.isinstance(expression):
            return [ir.AffineConstantExpr(expression).value] * len(points)
        if ir.AffineDimExpr.isinstance(expression):
            return list(map(operator.itemgetter(ir.AffineDimExpr(expression).position), points))
        binary = ir.AffineBinaryExpr(expression)
        function = next(function for kind, function in _BINARY if kind.isinstance(expression))
        return list(map(function, values(binary.lhs), values(binary.rhs)))

    return values(unstubbed(ir.AffineMapAttr(attribute)).value.results[0])


def greatest_of(attribute: ir.Attribute, extents: Sequence[int]) -> float:
    """A bound on a map's one result over a nest of these extents. It is infinite if the result might be negative."""

    def bound(expression: ir.AffineExpr) -> float:
        if ir.AffineConstantExpr.isinstance(expression):
            return value if (value := ir.AffineConstantExpr(expression).value) >= 0 else math.inf
        if ir.AffineDimExpr.isinstance(expression):
            return extents[ir.AffineDimExpr(expression).position] - 1
        binary = ir.AffineBinaryExpr(expression)
        left, right = bound(binary.lhs), bound(binary.rhs)
        if math.isinf(left + right) or ir.AffineAddExpr.isinstance(expression):
            return left + right
        if ir.AffineMulExpr.isinstance(expression):
            return left * right
        return right - 1 if ir.AffineModExpr.isinstance(expression) else left

    return bound(unstubbed(ir.AffineMapAttr(attribute)).value.results[0])
