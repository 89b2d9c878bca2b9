"""Makes expressions, simplified as far as the ranges of their dimensions allow."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from attrs import evolve

from togsim_graph_ir.expr import (
    Apply,
    Cast,
    Checked,
    Const,
    Dim,
    Expr,
    InBoundsMask,
    Index,
    Load,
    Reduce,
    TemplateResult,
    intern,
    postorder,
)
from togsim_ir.primitives import PREDICATES
from togsim_target import DType, Number, signed

# Index arithmetic is exact, so it takes in only constants whose products stay far from wrapping.
_MODEST = 1 << 40


def const(value: Number, dtype: DType) -> Expr:
    dtype = dtype.computed_as
    if dtype.is_float:
        return intern(Const(dtype=dtype, value=float(value)))
    if dtype is DType.BOOL:
        return intern(Const(dtype=dtype, value=bool(value)))
    if not math.isfinite(value):
        value = dtype.limits[value > 0]
    bits = dtype.bits_of(value)
    number = signed(bits, dtype.bytes) if dtype.is_signed else bits
    return intern(Index(constant=number) if dtype is DType.I64 else Const(dtype=dtype, value=number))


def true() -> Expr:
    return const(True, DType.BOOL)


def value_of(node: Expr) -> Number | None:
    """The number that an expression is, if it is one."""
    if isinstance(node, Index) and not node.terms and node.is_affine:
        return node.constant
    return node.value if isinstance(node, Const) else None


def linear(parts: Iterable[tuple[Dim | Expr, int]], constant: int = 0) -> Index:
    """The weighted sum of dimensions and int64 expressions."""
    terms: dict[Dim, int] = {}
    others: dict[Expr, int] = {}
    for part, weight in parts:
        inner = part if isinstance(part, Index) else None
        constant += weight * inner.constant if inner else 0
        pairs: list[tuple[Dim | Expr, int]]
        pairs = [*inner.terms, *zip(inner.operands, inner.factors, strict=True)] if inner else [(part, 1)]
        for variable, factor in pairs:
            if isinstance(variable, Dim):
                terms[variable] = terms.get(variable, 0) + weight * factor
            else:
                others[variable] = others.get(variable, 0) + weight * factor
    others = {node: factor for node, factor in others.items() if factor}
    kept = tuple(sorted((dim, factor) for dim, factor in terms.items() if factor and dim.extent > 1))
    return intern(Index(terms=kept, operands=tuple(others), factors=tuple(others.values()), constant=constant))


def as_index(part: Dim | Expr) -> Index:
    return linear([(part, 1)])


def bounds(node: Expr) -> tuple[int, int] | None:
    """The least and greatest value of an int64 expression, where they follow from its form."""
    if isinstance(node, Index):
        low = high = node.constant
        ranges = [((0, dim.extent - 1), factor) for dim, factor in node.terms]
        for operand, factor in zip(node.operands, node.factors, strict=True):
            if (inner := bounds(operand)) is None:
                return None
            ranges.append((inner, factor))
        for (least, greatest), factor in ranges:
            low, high = low + min(least * factor, greatest * factor), high + max(least * factor, greatest * factor)
        return low, high
    if isinstance(node, Apply) and node.primitive in ("floordiv", "remainder") and node.dtype is DType.I64:
        divisor = int(value_of(node.operands[1]) or 0)
        if divisor > 0 and node.primitive == "remainder":
            return 0, divisor - 1
        if divisor > 0 and (inner := bounds(node.operands[0])):
            return inner[0] // divisor, inner[1] // divisor
    return None


def unsimplified(name: str, *operands: Expr) -> Apply:
    """A primitive on exactly these operands."""
    dtype = DType.BOOL if name in PREDICATES else operands[-1].dtype
    return intern(Apply(dtype=dtype, primitive=name, operands=operands))


def _divide(name: str, index: Index, divisor: int) -> Index:
    """Takes the multiples of the divisor out, and drops the division if what is left stays within one block."""
    parts: list[tuple[Dim | Expr, int]] = [*index.terms, *zip(index.operands, index.factors, strict=True)]
    whole = [(part, factor // divisor) for part, factor in parts if factor % divisor == 0]
    rest = linear([(part, factor) for part, factor in parts if factor % divisor], index.constant)
    span = bounds(rest)
    if span and span[0] // divisor == span[1] // divisor:
        block = span[0] // divisor
        return linear(whole, block) if name == "floordiv" else linear([(rest, 1)], -block * divisor)
    stuck = unsimplified(name, rest, const(divisor, DType.I64))
    return linear([*whole, (stuck, 1)]) if name == "floordiv" else as_index(stuck)


def at_least_zero(index: Index) -> Expr:
    """The one form that comparisons of indices take."""
    span = bounds(index)
    if span and (span[0] >= 0 or span[1] < 0):
        return const(span[0] >= 0, DType.BOOL)
    return unsimplified("ge", index, const(0, DType.I64))


def _on_indices(name: str, left: Index, right: Index) -> Expr | None:
    known_left, known_right = value_of(left), value_of(right)
    if name in ("add", "sub"):
        return linear([(left, 1), (right, 1 if name == "add" else -1)])
    if name == "mul" and (known_left is not None or known_right is not None):
        return linear([(right, left.constant) if known_left is not None else (left, right.constant)])
    if name in ("floordiv", "remainder") and known_right is not None and known_right > 0:
        return _divide(name, left, right.constant)
    if name in ("ge", "gt", "le", "lt"):
        sign = 1 if name[0] == "g" else -1
        return at_least_zero(linear([(left, sign), (right, -sign)], -(name[1] == "t")))
    return None


def _is_modest(node: Expr) -> bool:
    span = bounds(node) if isinstance(node, Index) else None
    return span is not None and max(map(abs, span)) < _MODEST


def apply(name: str, *operands: Expr) -> Expr:
    """A primitive on operands of one type; `where` takes a bool first."""
    match operands:
        case (Index() as left, Index() as right) if _is_modest(left) and _is_modest(right):
            if (simpler := _on_indices(name, left, right)) is not None:
                return simpler
        case (Index() as only,) if name == "neg" and _is_modest(only):
            return linear([(only, -1)])
        case (Const(value=chosen), if_true, if_false) if name == "where":
            return if_true if chosen else if_false
        case (Const(dtype=DType.BOOL) as known, other) | (other, Const(dtype=DType.BOOL) as known):
            if name in ("and", "or"):
                return other if known.value == (name == "and") else known
    return unsimplified(name, *operands)


def cast(node: Expr, to: DType) -> Expr:
    """Rounds to a narrow float, though the result is computed with as fp32."""
    held = node.stored if isinstance(node, Load) else node.to if isinstance(node, Cast) else None
    if to in (node.dtype, held):
        return node
    known = value_of(node)
    if known is not None and to.computed_as is to and not node.dtype.is_float:
        return const(known, to)
    if (
        to is DType.I64
        and isinstance(node, Cast)
        and not node.bitwise
        and not (node.to.is_float or node.source.is_float)
    ):
        span, (least, greatest) = bounds(node.operands[0]), node.to.limits
        if span and least <= span[0] and span[1] <= greatest:
            return node.operands[0]
    return intern(Cast(dtype=to.computed_as, source=node.dtype, to=to, operands=(node,)))


def bitcast(node: Expr, source: DType, to: DType) -> Expr:
    return intern(Cast(dtype=to.computed_as, source=source, to=to, bitwise=True, operands=(node,)))


def load(buffer: str, stored: DType, index: Expr, guard: Expr | None = None) -> Expr:
    if guard is not None and value_of(guard) is False:
        return const(0, stored)
    operands = (as_index(index), guard or true())
    return intern(Load(dtype=stored.computed_as, buffer=buffer, stored=stored, operands=operands))


def _unless_safe(node: Checked) -> Expr:
    span = bounds(node.operands[0])
    return node.operands[0] if span and span[0] >= 0 and span[1] < node.bound else intern(node)


def checked(node: Expr, guard: Expr, bound: int, wraps: bool, user: str) -> Expr:
    return _unless_safe(Checked(operands=(cast(node, DType.I64), guard), bound=bound, wraps=wraps, user=user))


def after(check: Expr, node: Expr) -> Expr:
    """The expression, once a check that it would not otherwise need has passed."""
    return apply("where", at_least_zero(as_index(check)), node, node) if isinstance(check, Checked) else node


def nonzero(divisor: Expr, guard: Expr, user: str) -> Expr:
    """The integer, checked wherever the guard holds."""
    if value_of(divisor):
        return divisor
    is_zero = cast(apply("eq", divisor, const(0, divisor.dtype)), DType.I64)
    check = Checked(operands=(is_zero, guard), bound=1, wraps=False, user=user, complaint="integer division by zero")
    return after(intern(check), divisor)


def reduction(primitive: str, node: Expr, over: Iterable[Dim]) -> Expr:
    dims = frozenset(dim for dim in over if dim.extent > 1)
    return intern(Reduce(dtype=node.dtype, primitive=primitive, over=dims, operands=(node,))) if dims else node


def template_result(dims: Iterable[Dim], dtype: DType, number: int = 0) -> Expr:
    """A template's result of this number. With no dimensions, a parameter of a function that a template applies."""
    varies = frozenset(dim for dim in dims if dim.extent > 1)
    return intern(TemplateResult(dtype=dtype.computed_as, number=number, varies=varies))


def padded(node: Expr, dim: Dim, fill: Number) -> Expr:
    """The expression, with `fill` wherever a tile reaches past the end of the dimension."""
    return apply("where", intern(InBoundsMask(varies=frozenset({dim}))), node, const(fill, node.dtype))


def identity_of(reduction: Reduce) -> Number:
    least, greatest = reduction.dtype.limits
    return {"maximum": least, "fmax": least, "minimum": greatest, "mul": 1}.get(reduction.primitive, 0)


def _rebuild(node: Expr, operands: Sequence[Expr], dims: Mapping[Dim, Index]) -> Expr:
    def renamed(old: frozenset[Dim]) -> frozenset[Dim]:
        return frozenset().union(*(dims[dim].dims if dim in dims else {dim} for dim in old))

    match node:
        case Index():
            terms = [(dims.get(dim, dim), factor) for dim, factor in node.terms]
            return linear([*terms, *zip(operands, node.factors, strict=True)], node.constant)
        case Apply():
            return apply(node.primitive, *operands)
        case Cast(bitwise=False):
            return cast(operands[0], node.to)
        case Load(fill=None):
            return load(node.buffer, node.stored, *operands)
        case Checked():
            return _unless_safe(evolve(node, operands=tuple(operands)))
        case Reduce():
            return reduction(node.primitive, operands[0], renamed(node.over))
        case TemplateResult():
            return intern(evolve(node, varies=renamed(node.varies)))
    return intern(evolve(node, operands=tuple(operands)))


def rewrite(
    roots: Sequence[Expr], dims: Mapping[Dim, Index], rule: Callable[[Expr], Expr] = lambda node: node
) -> list[Expr]:
    """Substitutes for dimensions, all at once, and applies a rule to each expression from the leaves up."""
    new: dict[Expr, Expr] = {}
    for node in postorder(roots):
        operands = tuple(new[operand] for operand in node.operands)
        untouched = operands == node.operands and not (dims and isinstance(node, Index | Reduce | TemplateResult))
        new[node] = rule(node if untouched else _rebuild(node, operands, dims))
    return [new[root] for root in roots]
