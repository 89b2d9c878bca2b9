"""`togsim.instruction`: a vector instruction that a plug-in adds, by its name."""

from togsim_ir.operations import emit_value
from togsim_ir.vectors import Vec

INSTRUCTION = "togsim.instruction"


def added_instruction(name: str, first: Vec, *others: Vec) -> Vec:
    """Emits the instruction of this name. Its operands and its result have one type."""
    operands = [source.value for source in (first, *others)]
    return Vec(emit_value(INSTRUCTION, operands, first.value.type, {"name": name}), first.dtype)
