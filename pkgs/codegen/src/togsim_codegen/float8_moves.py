"""8-bit floats that are only moved stay bytes. That saves two long conversions, and keeps a NaN's bits."""

from attrs import evolve

from togsim_graph_ir import Apply, Cast, Const, Expr, Group, Load, Store, apply, bitcast, const, intern
from togsim_target import DType


def _codes(value: Expr, dtype: DType) -> Expr | None:
    """The bytes that the value has in this type, if they take no conversion."""
    match value:
        case Load(fill=None) if value.stored is dtype:
            return intern(evolve(value, dtype=DType.U8, stored=DType.U8))
        case Const():
            return const(dtype.bits_of(value.value), DType.U8)
        case Cast(bitwise=True, operands=(inner,)) if value.to is dtype:
            return _codes(inner, value.source) if value.source.is_float8 else bitcast(inner, value.source, DType.U8)
        case Cast(bitwise=False, operands=(inner,)) if value.to is dtype:
            return _codes(inner, dtype)
        case Apply(primitive="where", operands=(condition, *choices)):
            first, second = (_codes(each, dtype) for each in choices)
            return first and second and apply("where", condition, first, second)
    return None


def _bitcast(node: Expr) -> Expr:
    if isinstance(node, Cast) and node.bitwise and node.source.is_float8:
        (inner,) = node.operands
        if codes := _codes(inner, node.source):
            return bitcast(codes, DType.U8, node.to)
        # The bitcast rounds anyway.
        if isinstance(inner, Cast) and not inner.bitwise and inner.to is node.source and inner.source is DType.F32:
            return bitcast(inner.operands[0], node.source, node.to)
    return node


def _store(store: Store) -> Store:
    codes = _codes(store.value, store.dtype) if store.dtype.is_float8 else None
    return evolve(store, dtype=DType.U8, value=codes) if codes else store


def with_float8_as_bytes(group: Group) -> Group:
    group = group.rewritten({}, _bitcast)
    return evolve(group, stores=tuple(map(_store, group.stores)))
