"""Cuts a dimension into digits, in which packed values and the scales of groups have affine indices."""

import math
import operator
from collections.abc import Mapping, Sequence
from itertools import pairwise

from attrs import frozen

from togsim_graph_ir import Apply, Dim, Expr, Index, Load, apply, as_index, const, linear, postorder, rewrite, value_of
from togsim_target import DType

# No word holds more values than this, as far as togsim looks.
MOST_PLACES = 8
_RELATIONS = {"eq": operator.eq, "ne": operator.ne}


@frozen
class Digits:
    """Some expressions, and the digits, outermost first, in which they have each of the original dimensions."""

    roots: Sequence[Expr]
    of: Mapping[Dim, Sequence[Dim]]

    @classmethod
    def cutting(cls, roots: Sequence[Expr], dims: Sequence[Dim]) -> "Digits":
        """Afterwards a choice that the place in a word makes has just that digit in its condition."""
        digits = cls(roots, {dim: [dim] for dim in dims})
        while cut := _next_cut(digits.roots, {digit for each in digits.of.values() for digit in each}):
            digits, _ = digits.cut(*cut)
        places = [digit for each in digits.of.values() for digit in each if digit.extent <= MOST_PLACES]
        return cls(rewrite(digits.roots, {}, lambda node: _by_place(node, places)), digits.of)

    def cut(self, digit: Dim, inner: int) -> tuple["Digits", tuple[Dim, Dim]]:
        parts = Dim.fresh(digit.extent // inner), Dim.fresh(inner)
        of = {dim: [new for old in each for new in (parts if old == digit else [old])] for dim, each in self.of.items()}
        return Digits(rewrite(self.roots, {digit: linear([(parts[0], inner), (parts[1], 1)])}), of), parts

    def reversing(self, digit: Dim) -> "Digits":
        return Digits(rewrite(self.roots, {digit: linear([(digit, -1)], digit.extent - 1)}), self.of)


def _next_cut(roots: Sequence[Expr], digits: set[Dim]) -> tuple[Dim, int] | None:
    """One that makes a division exact, or a comparison one of a small digit."""
    for node in postorder(roots):
        match node:
            case Apply(primitive="floordiv" | "remainder", operands=(Index() as index, by)) if value_of(by):
                cuts = [(dim, int(value_of(by) or 0) / abs(factor)) for dim, factor in index.terms]
            case Apply(primitive="ge", operands=(Index(terms=((dim, factor),), operands=()) as index, _)):
                edge = -index.constant / factor + (factor < 0)
                cuts = [(dim, edge)] if edge * MOST_PLACES >= dim.extent else []
            case _:
                continue
        for dim, inner in cuts:
            if dim in digits and inner.is_integer() and 1 < inner < dim.extent and dim.extent % inner == 0:
                return dim, int(inner)
    return None


def _folded(node: Expr) -> Expr:
    if isinstance(node, Apply) and None not in (numbers := [value_of(each) for each in node.operands]):
        if node.primitive in _RELATIONS:
            return const(_RELATIONS[node.primitive](*numbers), DType.BOOL)
        if node.primitive == "not" and node.dtype is DType.BOOL:
            return const(not numbers[0], DType.BOOL)
    return node


def _by_place(node: Expr, places: Sequence[Dim]) -> Expr:
    if not (isinstance(node, Apply) and node.primitive == "where"):
        return node
    condition = node.operands[0]
    if any(isinstance(each, Load) for each in postorder([condition])):
        return node
    for place in (each for each in places if each in condition.dims):
        cases = [rewrite([condition, node], {place: linear([], at)}, _folded) for at in range(place.extent)]
        if all(value_of(known) is not None for known, _ in cases):
            chosen = cases[-1][1]
            for at in reversed(range(place.extent - 1)):
                chosen = apply("where", apply("eq", as_index(place), linear([], at)), cases[at][1], chosen)
            return chosen
    return node


def joined(digits: Sequence[Dim]) -> tuple[Dim, dict[Dim, Index]]:
    """One dimension for these digits, and each of them in terms of it. What walks them as one stays affine."""
    if len(digits) == 1:
        return digits[0], {}
    whole = Dim.fresh(math.prod(digit.extent for digit in digits))
    weights = (math.prod(digit.extent for digit in digits[at:]) for at in range(len(digits) + 1))
    quotients = [apply("floordiv", as_index(whole), const(weight, DType.I64)) for weight in weights]
    pairs = zip(digits, pairwise(quotients), strict=True)
    return whole, {digit: linear([(own, 1), (above, -digit.extent)]) for digit, (above, own) in pairs}


def stride_of(digits: Sequence[Dim], index: Index) -> int | None:
    """The stride with which an index walks these digits as one, if it does."""
    strides, digits = dict(index.terms), [digit for digit in digits if digit.extent > 1]
    if any(strides.get(outer, 0) != strides.get(inner, 0) * inner.extent for outer, inner in pairwise(digits)):
        return None
    return strides.get(digits[-1], 0) if digits else 0
