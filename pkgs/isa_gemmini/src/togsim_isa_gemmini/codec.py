"""Instruction words to and from their operands, and to text."""

from collections.abc import Mapping, Sequence

from attrs import frozen

from togsim_isa_gemmini.array_format import ArrayFormat
from togsim_isa_gemmini.instructions import (
    CONFIG_ARRAY,
    ELEMENT,
    FIRST,
    INPUT_PUSH,
    INSTRUCTIONS,
    POP,
    SLOT,
    WEIGHT_PUSH,
    WEIGHT_SIDE_PUSH,
    ArrayType,
    Instruction,
    special_function_name,
)
from togsim_target import Error


@frozen
class Decoded:
    """An instruction, and its operands by name."""

    instruction: Instruction
    operands: Mapping[str, int]


def encode(instruction: Instruction, **operands: int) -> int:
    """The 32-bit word. Every operand is required, and a register is given by its number."""
    names = [operand.name for operand in instruction.operands]
    if set(operands) != set(names):
        raise Error(f"{instruction.name} takes {', '.join(names)}; it was given {', '.join(operands) or 'nothing'}.")
    fields = (operand.field for operand in instruction.operands)
    return instruction.match | sum(field.place(operands[field.name], instruction.name) for field in fields)


def decode(word: int, added: Sequence[Instruction] = ()) -> Decoded:
    """The inverse of `encode`, for the table's instructions and those that plug-ins have `added`."""
    for instruction in (*INSTRUCTIONS, *added):
        if 0 <= word < 1 << 32 and word & instruction.mask == instruction.match:
            return Decoded(instruction, {operand.name: operand.field.extract(word) for operand in instruction.operands})
    raise Error(f"{word:#010x} is not an NPU instruction.")


def disassemble(word: int, added: Sequence[Instruction] = ()) -> str:
    """The word as text, such as `weight_push array=1, v8, bf16, slot=0, first`."""
    decoded = decode(word, added)
    instruction, values = decoded.instruction, decoded.operands
    if instruction == CONFIG_ARRAY:
        return f"{instruction.name} {ArrayFormat.of(word)}"
    immediate = values.get("immediate", 0)
    parts = [
        f"{operand.prefix or operand.name + '='}{values[operand.name]}"
        for operand in instruction.operands
        if operand.name != "immediate"
    ]
    if instruction in (INPUT_PUSH, WEIGHT_PUSH, POP):
        parts.append(ArrayType(ELEMENT.extract(immediate)).name.lower())
    if instruction in (INPUT_PUSH, WEIGHT_PUSH, WEIGHT_SIDE_PUSH):
        parts.append(f"slot={SLOT.extract(immediate)}")
    if instruction in (WEIGHT_PUSH, WEIGHT_SIDE_PUSH) and FIRST.extract(immediate):
        parts.append("first")
    return f"{special_function_name(instruction, immediate) or instruction.name} {', '.join(parts)}"
