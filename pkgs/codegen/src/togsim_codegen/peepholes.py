"""Rewrites of a group's expressions that save instructions. They come after a kernel has its key in mapping files."""

import math
from functools import partial

from attrs import evolve

from togsim_codegen.addressing import fill_for_select
from togsim_graph_ir import (
    Apply,
    Cast,
    Const,
    Expr,
    Group,
    Load,
    Stencil,
    TemplateResult,
    apply,
    bitcast,
    const,
    postorder,
)
from togsim_target import DType

_CLAMPS = ("relu", "maximum", "minimum")
_QUIET_BIT = 1 << 22


def with_peepholes(group: Group, generic: bool) -> Group:
    """The constants of a `generic` kernel are arguments, so their values may not change its code."""
    group = group.rewritten({}, lambda node: _with_one_scale(fill_for_select(node)))
    group = group if generic else group.rewritten({}, _without_division)
    stores = (evolve(store, value=_unrounded(store.value, store.dtype)) for store in group.stores)
    group = evolve(group, stores=tuple(stores))
    if generic:
        return group
    group = group.rewritten({}, _without_zero_addend) if isinstance(group.template, Stencil) else group
    return group.rewritten({}, partial(_clamped_as_integer, replaced={}))


def _with_one_scale(node: Expr) -> Expr:
    """A normalisation whose deviation and weight are both a channel's multiplies them once, as PyTorch does."""
    match node:
        case Apply(
            primitive="add",
            operands=(Apply(primitive="mul", operands=(Apply(primitive="mul", operands=(x, rate)), weight)), bias),
        ) if rate.dims == weight.dims < x.dims and node.dtype.is_float and _has_a_root(rate):
            return apply("fma", x, apply("mul", rate, weight), bias)
    return node


def _without_division(node: Expr) -> Expr:
    """Multiplies by the reciprocal of a power of two, which is exact.

    A 16-bit float is also multiplied by that of a constant that is itself rounded, such as a square root, which is
    within a rounding of the quotient in fp32. Any other constant can give a whole number, so it has to divide.
    """
    match node:
        case Apply(primitive="truediv", operands=(x, Const(value=divisor))) if 1e-30 < abs(divisor) < 1e30:
            fraction = abs(math.frexp(divisor)[0])
            held = x.stored if isinstance(x, Load) else x.to if isinstance(x, Cast) else None
            if fraction == 0.5 or (held in (DType.BF16, DType.F16) and not math.ldexp(fraction, 16).is_integer()):
                return apply("mul", x, const(1 / divisor, node.dtype))
    return node


def _has_a_root(node: Expr) -> bool:
    return any(isinstance(each, Apply) and each.primitive in ("sqrt", "rsqrt") for each in postorder([node]))


def _unrounded(value: Expr, stored: DType) -> Expr:
    """The store rounds to a 16-bit float anyway, and clamping to numbers of that type commutes with the rounding."""
    match value:
        case Cast(bitwise=False, source=DType.F32, to=to, operands=(inner,)) if to is stored and to is not value.dtype:
            return _unrounded(inner, stored)
        case Apply(primitive=primitive, operands=(inner, *limits)) if primitive in _CLAMPS and all(
            isinstance(each, Const) and each.value in range(-256, 257) and not stored.is_float8 for each in limits
        ):
            return apply(primitive, _unrounded(inner, stored), *limits)
    return value


def _without_zero_addend(node: Expr) -> Expr:
    """The first term of a filter's sum, to which adding zero could change only the sign of a sum of zeros."""
    match node:
        case Apply(primitive="fma", operands=(TemplateResult() as x, y, Const(value=0))):
            return apply("mul", x, y)
    return node


def _has_only_canonical_nans(node: Expr) -> bool:
    """RISC-V's arithmetic and conversions make one NaN, which is positive. With a constant, LLVM may drop them."""
    match node:
        case Apply(primitive="add" | "sub" | "mul" | "fma", operands=operands):
            return all(each.dims for each in operands)
        case Cast(bitwise=False, source=DType.F32, to=DType.BF16 | DType.F16):
            return True
    return False


def _limit_of(node: Expr) -> tuple[str, int] | None:
    """Of a clamp to a number that is finite and not negative: `maximum` or `minimum`, and that number's bits."""
    match node:
        case Apply(primitive="relu", dtype=DType.F32):
            return "maximum", 0
        case Apply(primitive="maximum" | "minimum", dtype=DType.F32, operands=(_, Const(value=limit))):
            bits = DType.F32.bits_of(limit)
            return (node.primitive, bits) if 0 <= bits < DType.F32.bits_of(math.inf) else None
    return None


def _clamped_as_integer(node: Expr, replaced: dict[Expr, tuple[Expr, int]]) -> Expr:
    """A clamp that keeps NaNs is a comparison and a select, and the core would wait for the mask between them.

    Against such a limit, floats are ordered as their bits are, and the NaN is the largest. Adding to the bits wraps the
    NaN round for a minimum, and -0 for a maximum with 0, so that they pass. `replaced` has the results so far, each as
    its bits with some number added, and that number.
    """
    if (limit := _limit_of(node)) is None or not ((x := node.operands[0]) in replaced or _has_only_canonical_nans(x)):
        return node
    (primitive, bound), (bits, added) = limit, replaced.get(x) or (bitcast(x, DType.F32, DType.I32), 0)
    wanted = _QUIET_BIT if primitive == "minimum" else -(bound == 0)
    clamped = apply(primitive, _plus(bits, wanted - added), const(bound + wanted, DType.I32))
    result = bitcast(_plus(clamped, -wanted), DType.I32, DType.F32)
    replaced[result] = clamped, wanted
    return result


def _plus(bits: Expr, number: int) -> Expr:
    return apply("add", bits, const(number, DType.I32)) if number else bits
