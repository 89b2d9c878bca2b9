"""Element types. MLIR's integers have no sign, so it travels here, beside them."""

import math
from enum import Enum

import numpy as np
from mlir import ir

type Number = int | float | bool


class DType(Enum):
    """The value of each member is PyTorch's name for it."""

    BOOL = "bool"
    I8 = "int8"
    I16 = "int16"
    I32 = "int32"
    I64 = "int64"
    U8 = "uint8"
    U16 = "uint16"
    U32 = "uint32"
    U64 = "uint64"
    F16 = "float16"
    BF16 = "bfloat16"
    F32 = "float32"
    F64 = "float64"

    @property
    def bytes(self) -> int:
        """The size in memory, where a bool is a byte."""
        return 1 if self is DType.BOOL else int(self.name.lstrip("BFIU")) // 8

    @property
    def is_float(self) -> bool:
        return "F" in self.name

    @property
    def is_signed(self) -> bool:
        """Whether this is a signed integer."""
        return self.name[0] == "I"

    @property
    def computed_as(self) -> "DType":
        """The type of the arithmetic: 16-bit floats are widened as they are loaded."""
        return DType.F32 if self in (DType.F16, DType.BF16) else self

    @property
    def limits(self) -> tuple[Number, Number]:
        """The least and the greatest value."""
        if self.is_float:
            return -math.inf, math.inf
        if self is DType.BOOL:
            return False, True
        span = 1 << (8 * self.bytes)
        return (-span // 2, span // 2 - 1) if self.is_signed else (0, span - 1)

    def memory_type(self) -> ir.Type:
        if self.is_float:
            return ir.Type.parse(self.name.lower())
        return ir.IntegerType.get_signless(8 * self.bytes)

    def register_type(self) -> ir.Type:
        return ir.IntegerType.get_signless(1) if self is DType.BOOL else self.memory_type()

    def bits_of(self, value: Number) -> int:
        """The unsigned bit pattern of the value in memory. Floats round to nearest even, and integers wrap."""
        if self is DType.BOOL:
            return int(bool(value))
        if not self.is_float:
            return int(value) % (1 << (8 * self.bytes))
        if self is DType.BF16:
            wide = DType.F32.bits_of(value)
            return 0x7FC0 if math.isnan(value) else (wide + 0x7FFF + ((wide >> 16) & 1)) >> 16
        with np.errstate(over="ignore"):
            return int.from_bytes(np.array(float(value)).astype(self.value).tobytes(), "little")


def signed(bits: int, width_bytes: int) -> int:
    """The two's-complement reading of an unsigned bit pattern, which is how MLIR takes integer attributes."""
    return int.from_bytes(bits.to_bytes(width_bytes, "little"), "little", signed=True)


def element_bytes(element: ir.Type) -> int:
    """The size of an MLIR integer or float type."""
    return int(str(element).lstrip("bfi")) // 8
