"""The type that an op works in, by PyTorch's rules."""

from collections.abc import Sequence
from functools import reduce
from numbers import Integral, Real

import numpy as np

from togsim_target import DType, Number
from togsim_tile.definition import Op
from togsim_tile.language.recording import refusal


def spelled(dtype: DType) -> str:
    return f"tl.{dtype.name.lower()}"


def as_dtype(dtype: object) -> DType:
    """One of ours, or PyTorch's of the same name."""
    if type(dtype).__module__ == "torch" and (name := str(dtype).removeprefix("torch.")) in DType:
        dtype = DType(name)
    if not isinstance(dtype, DType) or dtype.is_pair:
        listed = ", ".join(spelled(each) for each in DType if not each.is_pair)
        raise refusal(f"{dtype!r:.60} is no element type; use one of {listed}")
    return dtype


def as_number(value: object) -> Number:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    hint = {
        "Tensor": "; a tensor must be an argument of the kernel, and indexing it loads a tile",
        "Out": "; indexing an output loads a tile",
        "Span": "; tl.iota(span) is the tile of its positions",
    }.get(type(value).__name__, "")
    raise refusal(f"an operand must be a tile or a number, and this is a {type(value).__name__}{hint}")


def _kind(dtype: DType) -> int:
    return 2 if dtype.is_float else int(dtype is not DType.BOOL)


def natural_type(number: Number) -> DType:
    if isinstance(number, bool | float):
        return DType.BOOL if isinstance(number, bool) else DType.F32
    return next((dtype for dtype in (DType.I32, DType.I64) if holds(dtype, number)), DType.U64)


def holds(dtype: DType, number: Number) -> bool:
    low, high = dtype.limits
    return dtype.is_float or (low <= number <= high and number == int(number))


def _joined(one: DType, other: DType) -> DType:
    if _kind(one) != _kind(other):
        return max(one, other, key=_kind)
    if one.is_float:
        return DType.F32 if {one, other} == {DType.F16, DType.BF16} else max(one, other, key=lambda each: each.bytes)
    joined = DType(np.promote_types(one.value, other.value).name)
    if joined.is_float:
        raise refusal(f"no integer type holds both {one.value} and {other.value}; cast one with .astype(tl.i64)")
    return joined


def working_type(op: Op, tiles: Sequence[DType], numbers: Sequence[Number]) -> DType:
    """A number takes the tiles' type, unless it is of a higher kind: a float among integers, say."""
    naturals = [natural_type(number) for number in numbers]
    for each in (each for each in tiles if each.is_float8):
        raise refusal(
            f"{op.name} ({op.spelling}) does not take {each.value}, which is for storage. Cast with .astype(tl.f32)"
        )
    dtype = reduce(_joined, tiles or naturals)
    for natural in naturals:
        if _kind(natural) > _kind(dtype):
            dtype = natural
    dtype = op.rule.promotes.get(dtype, dtype)
    if dtype not in op.rule.takes:
        preferred = sorted(op.rule.takes, key=lambda each: (each is not DType.I32, each.value))[0]
        raise refusal(
            f"{op.name} ({op.spelling}) does not take {dtype.value}; it takes {op.rule.text.replace('`', '')}. "
            f"Cast with .astype({spelled(preferred)})"
        )
    return dtype
