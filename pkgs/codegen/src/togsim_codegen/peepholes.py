"""Rewrites of a group's expressions that save instructions. They come after a kernel has its key in mapping files."""

import math

from attrs import evolve

from togsim_codegen.addressing import fill_for_select
from togsim_graph_ir import Apply, Cast, Const, Expr, Group, Load, apply, const, postorder
from togsim_target import DType

_CLAMPS = ("relu", "maximum", "minimum")


def with_peepholes(group: Group, generic: bool) -> Group:
    """The constants of a `generic` kernel are arguments, so their values may not change its code."""
    group = group.rewritten({}, lambda node: _with_one_scale(fill_for_select(node)))
    group = group if generic else group.rewritten({}, _without_division)
    stores = (evolve(store, value=_unrounded(store.value, store.dtype)) for store in group.stores)
    return evolve(group, stores=tuple(stores))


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
