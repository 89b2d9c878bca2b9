"""The one table of element types."""

import math
from enum import Enum
from typing import Any, Literal, Self

import numpy as np

from togsim_target import float8

type Number = int | float | bool
type Kind = Literal["bool", "signed", "unsigned", "float"]


class DType(Enum):
    """An element type. Its value is PyTorch's name for it, and `bits` is its width in memory."""

    _value_: str
    kind: Kind
    bits: int

    BOOL = "bool", "bool", 8
    I8 = "int8", "signed", 8
    I16 = "int16", "signed", 16
    I32 = "int32", "signed", 32
    I64 = "int64", "signed", 64
    U8 = "uint8", "unsigned", 8
    U16 = "uint16", "unsigned", 16
    U32 = "uint32", "unsigned", 32
    U64 = "uint64", "unsigned", 64
    F16 = "float16", "float", 16
    BF16 = "bfloat16", "float", 16
    F32 = "float32", "float", 32
    F64 = "float64", "float", 64
    E4M3 = "float8_e4m3fn", "float", 8
    E5M2 = "float8_e5m2", "float", 8
    # A power of two with no sign, which is the scale of an MX block.
    E8M0 = "float8_e8m0fnu", "float", 8
    # Pairs of 4-bit numbers, the first in the low bits. Only the arrays see them as numbers. PyTorch has just the last.
    I4X2 = "int4x2", "unsigned", 8
    U4X2 = "uint4x2", "unsigned", 8
    E2M1X2 = "float4_e2m1fn_x2", "unsigned", 8

    def __new__(cls, name: str, *row: Any) -> Self:
        member = object.__new__(cls)
        member._value_, member.kind, member.bits = name, *row
        return member

    @property
    def bytes(self) -> int:
        return self.bits // 8

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_signed(self) -> bool:
        """Whether this is a signed integer."""
        return self.kind == "signed"

    @property
    def significand_bits(self) -> int:
        """The precision of a float, with its implicit bit."""
        if self.is_float8:
            return float8.FORMATS[self.value].fraction_bits + 1
        return {DType.BF16: 8, DType.F16: 11, DType.F32: 24, DType.F64: 53}[self]

    @property
    def is_float8(self) -> bool:
        return self.is_float and self.bits == 8

    @property
    def is_pair(self) -> bool:
        return self.name.endswith("X2")

    @property
    def computed_as(self) -> "DType":
        """The type of the arithmetic: narrower floats than fp32 are widened as they are loaded."""
        return DType.F32 if self.is_float and self.bits < 32 else self

    @property
    def limits(self) -> tuple[Number, Number]:
        """The least and the greatest value."""
        if self.is_float:
            return -math.inf, math.inf
        if self is DType.BOOL:
            return False, True
        span = 1 << self.bits
        return (-span // 2, span // 2 - 1) if self.is_signed else (0, span - 1)

    def bits_of(self, value: Number) -> int:
        """The unsigned bit pattern of the value in memory. Floats round to nearest even, and integers wrap."""
        if self is DType.BOOL:
            return int(bool(value))
        if not self.is_float:
            return int(value) % (1 << self.bits)
        if self.is_float8:
            return int(float8.encode(np.array(float(value)), self.value))
        if self is DType.BF16:
            wide = DType.F32.bits_of(value)
            return 0x7FC0 if math.isnan(value) else (wide + 0x7FFF + ((wide >> 16) & 1)) >> 16
        with np.errstate(over="ignore"):
            return int.from_bytes(np.array(float(value)).astype(self.value).tobytes(), "little")


# The types that PyTorch computes with. It only stores and converts the others.
ARITHMETIC_DTYPES = tuple(dtype for dtype in DType if not dtype.is_float8 and not dtype.is_pair)


def signed(bits: int, width_bytes: int) -> int:
    """The two's-complement reading of an unsigned bit pattern."""
    return int.from_bytes(bits.to_bytes(width_bytes, "little"), "little", signed=True)
