"""The value of one element, as a graph of expressions over the dimensions of a loop nest.

Expressions are interned, so two equal ones are one object. Make them with the functions of `algebra`.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakValueDictionary

from attrs import field, fields, frozen

from togsim_target import DType, Number

# Far above the numbers that a finished group gives its dimensions.
_serials = itertools.count(1 << 20)


class Dim(NamedTuple):  # It is the key of most mappings, and a tuple is hashed without running any Python.
    """A variable that runs from 0 up to `extent`. Other calls of the same kernel may give a `dynamic` one another."""

    serial: int
    extent: int
    dynamic: bool = False

    @staticmethod
    def fresh(extent: int, *, dynamic: bool = False) -> Dim:
        return Dim(next(_serials), extent, dynamic)


@frozen(eq=False, kw_only=True, repr=False)
class Expr:
    """`dtype` is the type of the arithmetic, and so never a float of fewer than 32 bits."""

    dtype: DType
    operands: tuple[Expr, ...] = ()

    @cached_property
    def dims(self) -> frozenset[Dim]:
        """The dimensions that the value varies with."""
        return self._varies_with(frozenset().union(*(operand.dims for operand in self.operands)))

    def _varies_with(self, inherited: frozenset[Dim]) -> frozenset[Dim]:
        return inherited


@frozen(eq=False, kw_only=True, repr=False)
class Const(Expr):
    """A number of any type but int64, whose constants are Index expressions."""

    value: Number


@frozen(eq=False, kw_only=True, repr=False)
class Index(Expr):
    """`constant`, plus each dimension times its coefficient, plus each operand times its factor."""

    dtype: DType = DType.I64
    terms: tuple[tuple[Dim, int], ...] = ()
    factors: tuple[int, ...] = ()
    constant: int = 0

    @property
    def is_affine(self) -> bool:
        return not self.operands

    def _varies_with(self, inherited: frozenset[Dim]) -> frozenset[Dim]:
        return inherited | {dim for dim, _ in self.terms}


@frozen(eq=False, kw_only=True, repr=False)
class Apply(Expr):
    """One of togsim_ir's primitives."""

    primitive: str


@frozen(eq=False, kw_only=True, repr=False)
class Cast(Expr):
    """The operand converted to `to`, or with `bitwise`, its bits in type `source` read as `to`."""

    source: DType
    to: DType
    bitwise: bool = False


@frozen(eq=False, kw_only=True, repr=False)
class Load(Expr):
    """An element of a DRAM buffer. Where the guard is false, the index means nothing and the value is unused.

    `fill` is set only just before code is made, for a guard that a DMA clamp can carry; the value there is then `fill`.
    """

    buffer: str
    stored: DType
    fill: Number | None = None

    @property
    def index(self) -> Index:
        assert isinstance(self.operands[0], Index)
        return self.operands[0]

    @property
    def guard(self) -> Expr:
        return self.operands[1]


@frozen(eq=False, kw_only=True, repr=False)
class Checked(Expr):
    """An index from data, which must lie in [0, bound) wherever the guard holds; with `wraps`, from -bound."""

    dtype: DType = DType.I64
    bound: int
    wraps: bool
    user: str
    complaint: str = "index {value} is out of bounds for a dimension of size {bound}"


@frozen(eq=False, kw_only=True, repr=False)
class Reduce(Expr):
    """The operand combined over the dimensions `over` by a primitive."""

    primitive: str
    over: frozenset[Dim]

    def _varies_with(self, inherited: frozenset[Dim]) -> frozenset[Dim]:
        return inherited - self.over


@frozen(eq=False, kw_only=True, repr=False)
class TemplateResult(Expr):
    """A value that the group's template leaves in the scratchpad, such as the product of a GEMM."""

    number: int = 0
    varies: frozenset[Dim] = field(factory=frozenset)

    def _varies_with(self, inherited: frozenset[Dim]) -> frozenset[Dim]:
        return self.varies


@frozen(eq=False, kw_only=True, repr=False)
class InBoundsMask(TemplateResult):
    """Whether an element of a padded tile lies within its tensor, along the dimensions that it varies with."""

    dtype: DType = DType.BOOL


_interned: WeakValueDictionary[tuple[object, ...], Expr] = WeakValueDictionary()


@cache
def _fields_of(kind: type[Expr]) -> Callable[[Expr], tuple[object, ...]]:
    return attrgetter(*(each.name for each in fields(kind)))


def intern[E: Expr](node: E) -> E:
    number = node.value if isinstance(node, Const) else node.fill if isinstance(node, Load) else None
    # By its bits, a float tells -0.0 from 0.0, and a NaN equals just those with its payload.
    bits = struct.pack("d", number) if isinstance(number, float) else None
    kind: type = type(node)
    parts = _fields_of(kind)(node)
    key = type(node), bits, *(parts if bits is None else (part for part in parts if part is not number))
    if (known := _interned.get(key)) is None:
        known = _interned.setdefault(key, node)
        node.dims  # noqa: B018 - settled from the leaves up, so that no later use recurses
    assert isinstance(known, type(node))
    return known


def postorder(roots: Iterable[Expr], is_leaf: Callable[[Expr], bool] = lambda _: False) -> list[Expr]:
    """Every expression under the roots once, each after its operands, not looking inside leaves."""
    order: list[Expr] = []
    seen: set[Expr] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            if not is_leaf(node):
                stack += [(operand, False) for operand in reversed(node.operands)]
    return order
