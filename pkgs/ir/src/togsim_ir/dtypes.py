"""Element types as MLIR has them. Its integers have no sign, so a `DType` travels beside each value."""

from mlir import ir

from togsim_ir.operations import unstubbed
from togsim_target import DType


def memory_type(dtype: DType) -> ir.Type:
    """RVV has no 8-bit floats, so they are bytes."""
    if dtype.is_float and not dtype.is_float8:
        return ir.Type.parse(dtype.name.lower())
    return ir.IntegerType.get_signless(dtype.bits)


def register_type(dtype: DType) -> ir.Type:
    """A bool is a byte in memory, and a mask bit in a register."""
    return ir.IntegerType.get_signless(1) if dtype is DType.BOOL else memory_type(dtype)


def element_bytes(element: ir.Type) -> int:
    """The size of an MLIR integer or float type."""
    return int((ir.IntegerType if ir.IntegerType.isinstance(element) else unstubbed(ir).FloatType)(element).width) // 8
