"""`togsim.lookup`: an index from a table of constants, where scalar code would take long to work it out."""

from mlir import ir

from togsim_ir.operations import emit_value, index_type
from togsim_ir.scalars import Scalar

LOOKUP = "togsim.lookup"
MOST_ENTRIES = 4096


def look_up(table: ir.Attribute, position: Scalar) -> Scalar:
    """`table` is an array of numbers that fit an int32, and the position must lie within it."""
    return Scalar(emit_value(LOOKUP, [position.value], index_type(), {"table": table}))
