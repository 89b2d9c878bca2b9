"""Works out on the host what an expression gives for every value of one byte, and the ranges of integer expressions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from togsim_graph_ir import Apply, Cast, Checked, Const, Dim, Expr, Index, Load, bounds, postorder
from togsim_target import DType, float8

type Values = NDArray[Any]

# Those that unpacking is written with, and on which NumPy agrees with the vector unit.
_FUNCTIONS: Mapping[str, Callable[..., Values]] = {
    **{name: getattr(np, name) for name in ("add", "abs", "exp2", "maximum", "minimum", "where", "remainder")},
    **{name: getattr(np, f"bitwise_{name}") for name in ("and", "or", "xor", "not")},
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "pow": np.float_power,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "shift_left": np.left_shift,
    "shift_right": np.right_shift,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


class _Unknown(Exception):
    """The expression depends on more than was given, or may fail a check."""


def numbers_of(codes: Values, dtype: DType) -> Values:
    """The numbers that these unsigned bit patterns stand for, in the type that they are computed in."""
    if dtype.is_float8:
        return float8.decode(codes, dtype.value)
    if dtype is DType.BF16:
        return (codes.astype(np.uint32) << 16).view(np.float32)
    return codes.view("uint8" if dtype.is_pair else dtype.value).astype(_held_as(dtype))


def _held_as(dtype: DType) -> str:
    return "uint8" if dtype.is_pair else dtype.computed_as.value


def _codes_of(numbers: Values, dtype: DType) -> Values:
    if dtype.is_float8:
        return float8.encode(numbers, dtype.value)
    if dtype is DType.BF16:
        return np.array([dtype.bits_of(each) for each in numbers.flat], np.uint16).reshape(numbers.shape)
    if numbers.dtype.kind == "f" and not dtype.is_float and dtype is not DType.BOOL:
        if not np.isfinite(numbers).all():
            raise _Unknown
        numbers = numbers.astype(np.int64)
    return numbers.astype("uint8" if dtype.is_pair else dtype.value).view(f"u{dtype.bytes}")


def _value(
    node: Expr, operands: list[Values], dims: Mapping[Dim, Values], constants: Mapping[str, bytes | None]
) -> Any:
    match node:
        case Const():
            return np.array([node.value])
        case Index() if all(dim in dims for dim, _ in node.terms):
            parts = [*((dims[dim], by) for dim, by in node.terms), *zip(operands, node.factors, strict=True)]
            return sum((part * factor for part, factor in parts), np.array([node.constant]))
        case Apply() if node.primitive in _FUNCTIONS and (node.primitive != "pow" or node.dtype.is_float):
            return _FUNCTIONS[node.primitive](*operands)
        case Cast():
            return numbers_of(_codes_of(operands[0], node.source if node.bitwise else node.to), node.to)
        case Checked() if ((operands[0] >= 0) & (operands[0] < node.bound)).all():
            return operands[0]
        case Load() if (contents := constants.get(node.buffer)) and operands[1].all():
            return numbers_of(np.frombuffer(contents, f"u{node.stored.bytes}"), node.stored)[operands[0]]
    raise _Unknown


def table_of(root: Expr, byte: Load, place: Dim | None, constants: Mapping[str, bytes | None]) -> Values | None:
    """A row for each position of the `place`, with a column for each of the byte's 256 values."""
    dims = {place: np.arange(place.extent)[:, None]} if place else {}
    values: dict[Expr, Values] = {byte: numbers_of(np.arange(256, dtype=np.uint8), byte.stored)}
    with np.errstate(all="ignore"):
        for node in postorder([root], lambda node: node is byte):
            try:
                if node is not byte:
                    value = _value(node, [values[each] for each in node.operands], dims, constants)
                    values[node] = value.astype(_held_as(node.dtype))
            except _Unknown:
                return None
        return np.broadcast_to(values[root].astype(np.float64), (place.extent if place else 1, 256))


def range_of(root: Expr) -> tuple[int, int]:
    """Bounds on an integer expression."""
    ranges: dict[Expr, tuple[int, int]] = {}
    for node in postorder([root], lambda node: isinstance(node, Load) or node.dtype.is_float):
        if not node.dtype.is_float:
            least, greatest = map(int, node.dtype.limits)
            found = unwrapped_range(node, [ranges.get(each) for each in node.operands])
            ranges[node] = found if found and least <= found[0] and found[1] <= greatest else (least, greatest)
    return ranges[root]


def unwrapped_range(node: Expr, operands: list[tuple[int, int] | None]) -> tuple[int, int] | None:
    """What its result would be within if its type had no limits."""
    match node, operands:
        case Const(), _:
            return int(node.value), int(node.value)
        case Index(operands=(_,), factors=(1,), terms=()), [(low, high)]:
            return low + node.constant, high + node.constant
        case Index(), _:
            return bounds(node)
        case Cast(bitwise=False), [(low, high)]:
            return low, high
        case Apply(primitive="add"), [(low, high), (least, greatest)]:
            return low + least, high + greatest
        case Apply(primitive="sub"), [(low, high), (least, greatest)]:
            return low - greatest, high - least
        case Apply(primitive="and"), [(low, high), (least, greatest)] if max(low, least) >= 0:
            return 0, min(end for start, end in ((low, high), (least, greatest)) if start >= 0)
        case Apply(primitive="shift_right"), [(low, high), (least, _)]:
            return min(0, low >> max(0, least)), max(0, high >> max(0, least))
        case Apply(primitive="where"), [_, (low, high), (least, greatest)]:
            return min(low, least), max(high, greatest)
    return None
