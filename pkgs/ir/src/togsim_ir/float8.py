"""Conversions between fp32 and the 8-bit floats, in integer instructions. They give PyTorch's bits."""

from __future__ import annotations

from typing import TYPE_CHECKING

from togsim_target import DType, float8

if TYPE_CHECKING:
    from togsim_ir.vectors import Vec

_FRACTION_BITS, _BIAS, _INFINITY = 23, 127, 0x7F80_0000
_HALF_FRACTION_BITS, _HALF_BIAS = 10, 15


def widened(codes: Vec) -> Vec:
    """The signed formats are an fp16 with its fields moved down, which scales normal and subnormal numbers alike."""
    kind = float8.FORMATS[codes.dtype.value]
    if codes.dtype is DType.E8M0:
        exponent = codes.bitcast(DType.U8).cast(DType.I32)
        # The least code is a subnormal, and the greatest a NaN. Both have the first bit of the fraction.
        is_end = ((exponent + 1) & kind.largest).compare("eq", 0)
        return is_end.select(exponent << _FRACTION_BITS | 1 << _FRACTION_BITS - 1, exponent << _FRACTION_BITS).bitcast(
            DType.F32
        )
    shifted = codes.bits().cast(DType.I16) << _HALF_FRACTION_BITS - kind.fraction_bits
    if codes.dtype is DType.E5M2:
        return shifted.bitcast(DType.F16).cast(DType.F32)
    number = (shifted & ~0x4000).bitcast(DType.F16).cast(DType.F32) * 2.0 ** (_HALF_BIAS - kind.bias)
    return (
        (codes.bits() & kind.nan).compare("ne", kind.nan).select(number, (number.bits() | _INFINITY).bitcast(DType.F32))
    )


def narrowed(numbers: Vec, dtype: DType) -> Vec:
    kind, magnitude = float8.FORMATS[dtype.value], numbers.bits() & 0x7FFF_FFFF
    dropped = _FRACTION_BITS - kind.fraction_bits
    if dtype is DType.E8M0:
        half = (magnitude < 1 << _FRACTION_BITS).select(magnitude.like((1 << dropped - 1) - 1), 1 << dropped - 1)
        return ((magnitude.minimum(_INFINITY) + half) >> dropped).cast(DType.U8).bitcast(dtype)
    bias = ((1 << dropped - 1) - 1) - ((_BIAS - kind.bias) << _FRACTION_BITS)
    normal = ((magnitude + bias + (magnitude >> dropped & 1)) >> dropped).minimum(kind.overflow)
    # Beside this number, fp32's last bit is worth the least subnormal, so the addition rounds.
    anchor = 2.0 ** (dropped + 1 - kind.bias)
    subnormal = (abs(numbers) + anchor).bits() - DType.F32.bits_of(anchor)
    code = (magnitude < DType.F32.bits_of(2.0 ** (1 - kind.bias))).select(subnormal, normal)
    code = (magnitude > _INFINITY).select(code.like(kind.nan), code)
    return (code | numbers.bits() >> 24 & 0x80).cast(DType.U8).bitcast(dtype)
