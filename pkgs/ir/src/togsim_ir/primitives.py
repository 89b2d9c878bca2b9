"""The meaning of every elementwise primitive, one rule each. Composite ones are written with the simpler ones."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import partial

from togsim_ir.operations import emit_value
from togsim_ir.vectors import Vec
from togsim_target import DType

SPECIAL = "togsim.special"
SPECIAL_FUNCTIONS = (
    *("erf", "erfc", "tanh", "sinh", "cosh", "asinh", "acosh", "atanh", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("exp", "exp2", "expm1", "log", "log2", "log1p"),
)
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
PREDICATES = frozenset({*COMPARISONS, "isnan", "isinf", "signbit"})


def _special(function: str, x: Vec) -> Vec:
    return Vec(emit_value(SPECIAL, [x.value], x.value.type, {"function": function}), x.dtype)


def _compare(relation: str, x: Vec, y: Vec) -> Vec:
    return x.compare(relation, y)


def _rounded(op: str, x: Vec) -> Vec:
    return x.apply(op) if x.dtype.is_float else x


def _isnan(x: Vec) -> Vec:
    return x.compare("ne", x)


def _isinf(x: Vec) -> Vec:
    return abs(x).compare("eq", math.inf) if x.dtype.is_float else _isnan(x)


def _signbit(x: Vec) -> Vec:
    return (x.bits() if x.dtype.is_float else x) < 0


def _sign(x: Vec) -> Vec:
    return x if x.dtype is DType.BOOL else (x > 0).cast(x.dtype) - (x < 0).cast(x.dtype)


def _copysign(x: Vec, y: Vec) -> Vec:
    return x.apply("math.copysign", y)


def _truncdiv(x: Vec, y: Vec) -> Vec:
    return _rounded("math.trunc", x / y)


def _fmod(x: Vec, y: Vec) -> Vec:
    """The remainder with the dividend's sign."""
    if not x.dtype.is_float:
        return x.apply("arith.remsi" if x.dtype.is_signed else "arith.remui", y)
    rest, divisor = abs(x).cast(DType.F64), abs(y).cast(DType.F64)
    # A fused multiply-add subtracts a multiple exactly. Each round strips 52 more bits of the quotient, which covers
    # every pair of fp32 values, and fp64 quotients below 2^312.
    for _ in range(6):
        rest = (-_truncdiv(rest, divisor)).apply("math.fma", divisor, rest)
    rest = (rest < 0).select(rest + divisor, rest)
    return (abs(x) < abs(y)).select(x, _copysign(rest.cast(x.dtype), x))


def _overshoots(rest: Vec, divisor: Vec) -> Vec:
    """Where a truncated quotient is one above the floored one."""
    return rest.compare("ne", 0) & ((rest < 0) ^ (divisor < 0))


def _remainder(x: Vec, y: Vec) -> Vec:
    rest = _fmod(x, y)
    return _overshoots(rest, y).select(rest + y, rest)


def _floordiv(x: Vec, y: Vec) -> Vec:
    rest = _fmod(x, y)
    if not x.dtype.is_float:
        return x / y - _overshoots(rest, y).cast(x.dtype)
    quotient = ((x - rest) / y).apply("math.roundeven") - _overshoots(rest, y).cast(x.dtype)
    return y.compare("eq", 0).select(x / y, quotient)


def _integer_pow(x: Vec, y: Vec) -> Vec:
    power, square, odd = x.like(1), x, (y & 1).compare("ne", 0)
    for bit in range(8 * x.dtype.bytes - x.dtype.is_signed):
        power = ((y >> bit) & 1).compare("ne", 0).select(power * square, power)
        square = square * square
    return (y < 0).select(abs(x).compare("eq", 1).select(odd.select(x, 1), 0), power)


def _pow(x: Vec, y: Vec) -> Vec:
    if not x.dtype.is_float:
        return _integer_pow(x, y)
    magnitude = _special("exp2", y * _special("log2", abs(x)))
    magnitude = (y.compare("eq", 0) | abs(x).compare("eq", 1) & ~_isnan(y)).select(x.like(1), magnitude)
    whole = y.apply("math.floor").compare("eq", y)
    odd = whole & (y * 0.5).apply("math.floor").compare("ne", y * 0.5)
    power = ((x < 0) & ~whole & ~_isinf(x)).select(x.like(math.nan), odd.select(_copysign(magnitude, x), magnitude))
    return x.compare("eq", 1).select(x, power)


def _atan2(y: Vec, x: Vec) -> Vec:
    diagonal = abs(x).compare("eq", abs(y))
    angle = _special("atan", diagonal.select(x.compare("ne", 0).cast(x.dtype), abs(y / x)))
    return _copysign(_signbit(x).select(x.like(math.pi) - angle, angle), y)


def _hypot(x: Vec, y: Vec) -> Vec:
    large, small = abs(x).maximum(abs(y)), abs(x).minimum(abs(y))
    ratio = large.compare("eq", 0).select(large, small / large)
    return (_isinf(x) | _isinf(y)).select(x.like(math.inf), large * (ratio * ratio + 1).apply("math.sqrt"))


def _nextafter(x: Vec, y: Vec) -> Vec:
    bits = x.bits()
    stepped = ((x < y) ^ _signbit(x)).select(bits + 1, bits - 1).bitcast(x.dtype)
    stepped = x.compare("eq", 0).select(_copysign(bits.like(1).bitcast(x.dtype), y), stepped)
    return (_isnan(x) | _isnan(y)).select(x + y, x.compare("eq", y).select(y, stepped))


def _too_far(count: Vec) -> Vec:
    return (count < 0) | (count >= 8 * count.dtype.bytes)


def _shift_left(x: Vec, count: Vec) -> Vec:
    return _too_far(count).select(x.like(0), x << count)


def _shift_right(x: Vec, count: Vec) -> Vec:
    return _too_far(count).select(x >> (8 * x.dtype.bytes - 1) if x.dtype.is_signed else x.like(0), x >> count)


def _threefry(key: Vec, counter: Vec) -> Vec:
    """Threefry-2x32 with 20 rounds (Salmon et al., SC 2011), on the halves of 64-bit integers, low half first."""
    keys = [key.cast(DType.U32), (key >> 32).cast(DType.U32)]
    keys.append(keys[0] ^ keys[1] ^ 0x1BD11BDA)
    low, high = counter.cast(DType.U32) + keys[0], (counter >> 32).cast(DType.U32) + keys[1]
    for block in range(1, 6):
        for turn in (13, 15, 26, 6) if block % 2 else (17, 29, 16, 24):
            low = low + high
            high = (high << turn | high >> (32 - turn)) ^ low
        low, high = low + keys[block % 3], high + keys[(block + 1) % 3] + block
    return low.cast(key.dtype) | high.cast(key.dtype) << 32


PRIMITIVES: Mapping[str, Callable[..., Vec]] = {
    **{function: partial(_special, function) for function in SPECIAL_FUNCTIONS},
    **{relation: partial(_compare, relation) for relation in COMPARISONS},
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "truediv": operator.truediv,
    "truncdiv": _truncdiv,
    "floordiv": _floordiv,
    "fmod": _fmod,
    "remainder": _remainder,
    "pow": _pow,
    "fma": lambda x, y, z: x.apply("math.fma", y, z) if x.dtype.is_float else x * y + z,
    "neg": operator.neg,
    "abs": abs,
    "sign": _sign,
    "square": lambda x: x * x,
    "reciprocal": lambda x: x.like(1) / x,
    "sqrt": lambda x: x.apply("math.sqrt"),
    "rsqrt": lambda x: x.like(1) / x.apply("math.sqrt"),
    "sigmoid": lambda x: x.like(1) / (_special("exp", -x) + 1),
    "log10": lambda x: _special("log2", x) * math.log10(2),
    "relu": lambda x: (x < 0).select(x.like(0), x),
    "maximum": Vec.maximum,
    "fmin": lambda x, y: x.apply("arith.minnumf", y) if x.dtype.is_float else x.minimum(y),
    "fmax": lambda x, y: x.apply("arith.maxnumf", y) if x.dtype.is_float else x.maximum(y),
    "minimum": Vec.minimum,
    "floor": partial(_rounded, "math.floor"),
    "ceil": partial(_rounded, "math.ceil"),
    "trunc": partial(_rounded, "math.trunc"),
    "round": partial(_rounded, "math.roundeven"),
    "copysign": _copysign,
    "atan2": _atan2,
    "hypot": _hypot,
    "nextafter": _nextafter,
    "isnan": _isnan,
    "isinf": _isinf,
    "signbit": _signbit,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "shift_left": _shift_left,
    "shift_right": _shift_right,
    "threefry": _threefry,
    "where": Vec.select,
}
