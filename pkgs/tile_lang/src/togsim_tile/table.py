"""The ops of the language."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from togsim_target import ARITHMETIC_DTYPES, DType
from togsim_tile.definition import Op, TypeRule, registry

_ALL = frozenset(ARITHMETIC_DTYPES)
_FLOATS = frozenset(dtype for dtype in ARITHMETIC_DTYPES if dtype.is_float)
_WHOLE = _ALL - _FLOATS

_ANY = TypeRule("any", _ALL)
_NUMBERS = TypeRule("numbers", _ALL - {DType.BOOL})
_REAL = TypeRule("floats; others become `f32`", _FLOATS, dict.fromkeys(_WHOLE, DType.F32))
_BITS = TypeRule("integers, `bool`", _WHOLE)
_INTEGERS = TypeRule("integers", _WHOLE - {DType.BOOL})
_ORDER = TypeRule("any; gives `bool`", _ALL, gives=DType.BOOL)
_CHOICE = TypeRule("a `bool` mask, then any", _ALL, masks=1)
_SUM = TypeRule("floats, `u64`; others become `i64`", _ALL, dict.fromkeys(_WHOLE - {DType.U64}, DType.I64))


def _op(
    name: str, spelling: str, rule: TypeRule, reference: Callable[..., Any], primitive: str = "", **more: Any
) -> Op:
    arity = 1 + rule.masks + (" b" in spelling)
    return Op(name, spelling, arity, rule, reference, primitive or name, **more)


def _erf(x: Any) -> Any:
    return np.vectorize(math.erf, otypes=[np.float64])(x)


def _sum(x: Any, axis: int) -> Any:
    return np.sum(x, axis, dtype=np.float64 if x.dtype.kind == "f" else x.dtype)


OPS = registry(
    _op("add", "a + b", _ANY, np.add),
    _op("sub", "a - b", _NUMBERS, np.subtract),
    _op("mul", "a * b", _ANY, np.multiply),
    _op("div", "a / b", _REAL, np.divide, "truediv"),
    _op("floordiv", "a // b", _NUMBERS, np.floor_divide),
    _op("rem", "a % b", _NUMBERS, np.remainder, "remainder"),
    _op("neg", "-a", _NUMBERS, np.negative),
    _op("abs", "abs(a)", _NUMBERS, np.abs),
    _op("and", "a & b", _BITS, np.bitwise_and),
    _op("or", "a | b", _BITS, np.bitwise_or),
    _op("xor", "a ^ b", _BITS, np.bitwise_xor),
    _op("not", "~a", _BITS, np.invert),
    _op("shl", "a << b", _INTEGERS, np.left_shift, "shift_left"),
    _op("shr", "a >> b", _INTEGERS, np.right_shift, "shift_right"),
    _op("eq", "a == b", _ORDER, np.equal),
    _op("ne", "a != b", _ORDER, np.not_equal),
    _op("lt", "a < b", _ORDER, np.less),
    _op("le", "a <= b", _ORDER, np.less_equal),
    _op("gt", "a > b", _ORDER, np.greater),
    _op("ge", "a >= b", _ORDER, np.greater_equal),
    _op("where", "tl.where(mask, a, b)", _CHOICE, np.where),
    _op("maximum", "tl.maximum(a, b)", _ANY, np.maximum),
    _op("minimum", "tl.minimum(a, b)", _ANY, np.minimum),
    _op("exp", "tl.exp(a)", _REAL, np.exp),
    _op("log", "tl.log(a)", _REAL, np.log),
    _op("sqrt", "tl.sqrt(a)", _REAL, np.sqrt),
    _op("rsqrt", "tl.rsqrt(a)", _REAL, lambda x: 1 / np.sqrt(x)),
    _op("pow", "a ** b", _REAL, np.power),
    _op("sin", "tl.sin(a)", _REAL, np.sin),
    _op("cos", "tl.cos(a)", _REAL, np.cos),
    _op("tanh", "tl.tanh(a)", _REAL, np.tanh),
    _op("erf", "tl.erf(a)", _REAL, _erf),
    _op("sum", "a.sum(axis)", _SUM, _sum, "add", identity=lambda dtype: 0),
    _op("max", "a.max(axis)", _ANY, np.max, "maximum", identity=lambda dtype: dtype.limits[0]),
    _op("min", "a.min(axis)", _ANY, np.min, "minimum", identity=lambda dtype: dtype.limits[1]),
)
