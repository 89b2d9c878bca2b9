"""Sees an index as a constant plus multiples of other values."""

from collections.abc import Iterable

from attrs import define, field, frozen
from mlir import ir

from togsim_ir.operations import producer_of, read_int

type Terms = tuple[tuple[ir.Value, int], ...]


@frozen
class LinearForm:
    """The terms keep the order in which they were added, so that every process makes the same code of them."""

    terms: Terms = ()
    constant: int = 0

    def factor_of(self, value: ir.Value) -> int:
        return dict(self.terms).get(value, 0)

    def given(self, value: ir.Value, number: int) -> "LinearForm":
        """What is left once this value is known."""
        others = tuple(term for term in self.terms if term[0] != value)
        return LinearForm(others, self.constant + self.factor_of(value) * number)


def weighted_sum(parts: Iterable[tuple[LinearForm, int]]) -> LinearForm:
    factors, constant = dict[ir.Value, int](), 0
    for form, weight in parts:
        constant += form.constant * weight
        for value, factor in form.terms:
            factors[value] = factors.get(value, 0) + factor * weight
    return LinearForm(tuple(term for term in factors.items() if term[1]), constant)


@define
class LinearForms:
    """Looks through sums and products with constants. Any other value is a term of its own."""

    _known: dict[ir.Value, LinearForm] = field(factory=dict)

    def of(self, value: ir.Value) -> LinearForm:
        # Chains of arithmetic can be longer than Python's stack is deep.
        waiting = [value]
        while value not in self._known:
            op = producer_of(last := waiting[-1])
            if op is None or (name := op.name) not in ("arith.addi", "arith.subi", "arith.muli"):
                is_constant = op is not None and name == "arith.constant"
                form = LinearForm(constant=read_int(op, "value")) if op and is_constant else None
            elif missing := [each for each in (op.operands[0], op.operands[1]) if each not in self._known]:
                waiting += missing
                continue
            else:
                form = _combined(name, self._known[op.operands[0]], self._known[op.operands[1]])
            self._known[waiting.pop()] = form or LinearForm(((last, 1),))
        return self._known[value]


def _combined(name: str, left: LinearForm, right: LinearForm) -> LinearForm | None:
    if name != "arith.muli":
        return weighted_sum([(left, 1), (right, 1 if name == "arith.addi" else -1)])
    if left.terms and right.terms:
        return None
    return weighted_sum([(left, right.constant) if left.terms else (right, left.constant)])
