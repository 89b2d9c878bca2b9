"""The table of NPU instructions, from which every other view of the encoding is derived."""

from collections.abc import Mapping
from enum import IntEnum
from types import MappingProxyType

from attrs import frozen

from togsim_isa_gemmini.bitfield import BitField
from togsim_target import Error

OPCODE = BitField("opcode", 0, 7)
RD = BitField("rd", 7, 5)
FUNCT3 = BitField("funct3", 12, 3)
RS1 = BitField("rs1", 15, 5)
RS2 = BitField("rs2", 20, 5)
FUNCT7 = BitField("funct7", 25, 7)

# Parts of the five-bit immediate of a push or a pop.
ELEMENT = BitField("element", 0, 2)
SLOT = BitField("slot", 2, 2)
FIRST = BitField("first", 4, 1)


@frozen
class Operand:
    """A register field as one instruction uses it. `prefix` is "x" or "v" for a register, and empty for a number."""

    name: str
    place: BitField
    prefix: str = ""

    @property
    def field(self) -> BitField:
        return BitField(self.name, self.place.shift, self.place.bits)


@frozen
class Instruction:
    """An instruction's encoding and meaning. Register fields that are not operands are zero."""

    name: str
    opcode: int
    funct3: int
    funct7: int
    operands: tuple[Operand, ...]
    meaning: str

    @property
    def match(self) -> int:
        """The word with every operand zero."""
        parts = ((OPCODE, self.opcode), (FUNCT3, self.funct3), (FUNCT7, self.funct7))
        return sum(field.place(value, self.name) for field, value in parts)

    @property
    def mask(self) -> int:
        """The bits that identify the instruction."""
        return 0xFFFF_FFFF - sum(operand.place.mask for operand in self.operands)

    @property
    def vcix_opcode(self) -> int:
        """The two bits of funct7 that the `sf.vc` mnemonics and LLVM's intrinsics take as their first operand."""
        return (self.funct7 >> 1) & 3


_DRAM, _SPAD = Operand("dram", RS1, "x"), Operand("spad", RS2, "x")
_SOURCE, _RESULT, _IMMEDIATE = Operand("source", RS2, "v"), Operand("result", RD, "v"), Operand("immediate", RS1)


def _dma(name: str, funct7: int, operands: tuple[Operand, ...], meaning: str) -> Instruction:
    return Instruction(name, 0x2B, 3, funct7, operands, meaning)


def _vcix(name: str, funct7: int, operands: tuple[Operand, ...], meaning: str) -> Instruction:
    return Instruction(name, 0x5B, 3, funct7, (*operands, _IMMEDIATE), meaning)


MVIN = _dma("mvin", 2, (_DRAM, _SPAD), "Load a tile on channel 0")
MVIN2 = _dma("mvin2", 1, (_DRAM, _SPAD), "Load a tile on channel 1")
MVIN3 = _dma("mvin3", 14, (_DRAM, _SPAD), "Load a tile on channel 2")
MVOUT = _dma("mvout", 3, (_DRAM, _SPAD), "Store a tile on channel 3")
CONFIG_DESC = _dma("config_desc", 7, (Operand("descriptor", RS1, "x"),), "Name the descriptor of later transfers")
INPUT_PUSH = _vcix("input_push", 0x11, (Operand("array", RD), _SOURCE), "Multiply rows by the weights in a slot")
WEIGHT_PUSH = _vcix("weight_push", 0x13, (Operand("array", RD), _SOURCE), "Append rows to the weights in a slot")
WEIGHT_SIDE_PUSH = _vcix(
    "weight_side_push", 0x15, (Operand("array", RD), _SOURCE), "Append rows to the indices or scales of a slot"
)
INPUT_SIDE_PUSH = _vcix("input_side_push", 0x17, (Operand("array", RD), _SOURCE), "Give the next input rows' scales")
CONFIG_ARRAY = _vcix(
    "config_array", 0x01, (Operand("inputs", RD), Operand("weights", RS2)), "Set the format of later pushes"
)
COMPUTE = _vcix("compute", 0x03, (Operand("array", RD),), "End a block of an output-stationary array's sums")
POP = _vcix("pop", 0x04, (_RESULT, Operand("array", RS2)), "Take the oldest result rows")

# A transfer's place here is its channel.
TRANSFERS = (MVIN, MVIN2, MVIN3, MVOUT)


@frozen
class SpecialFunction:
    """An elementwise function of 32-bit or 64-bit floats: an instruction, and the immediate that selects it."""

    instruction: Instruction
    immediate: int


_FAMILIES = {
    _vcix(names[0], funct7, (_RESULT, _SOURCE), f"A special function of the {names[0]} family"): names
    for funct7, names in (
        (0x10, ("erf", "erfc")),
        (0x12, ("tanh", "sinh", "cosh", "asinh", "acosh", "atanh")),
        (0x14, ("sin", "cos", "tan", "asin", "acos", "atan")),
        (0x16, ("exp", "exp2", "expm1", "log", "log2", "log1p")),
    )
}

SPECIAL_FUNCTIONS: Mapping[str, SpecialFunction] = MappingProxyType(
    {name: SpecialFunction(family, index) for family, names in _FAMILIES.items() for index, name in enumerate(names)}
)

PUSHES = (INPUT_PUSH, WEIGHT_PUSH, WEIGHT_SIDE_PUSH, INPUT_SIDE_PUSH)
INSTRUCTIONS = (*TRANSFERS, CONFIG_DESC, CONFIG_ARRAY, *PUSHES, COMPUTE, POP, *_FAMILIES)


class ArrayType(IntEnum):
    """The elements of a push. I8 stands for any byte, whose format `config_array` sets."""

    F32 = 0
    BF16 = 1
    F16 = 2
    I8 = 3


def push_immediate(element: ArrayType, slot: int, first: bool = False) -> int:
    """The unsigned immediate of a push. `first` makes a weight push empty the slot before it appends."""
    return ELEMENT.place(element, "push") | SLOT.place(slot, "push") | FIRST.place(first, "push")


def pop_immediate(element: ArrayType) -> int:
    """The unsigned immediate of a pop of rows that were pushed as `element`."""
    return ELEMENT.place(element, "pop")


def special_function_name(instruction: Instruction, immediate: int) -> str | None:
    """The function that the immediate selects, or None for an instruction that is no special function."""
    names = _FAMILIES.get(instruction)
    if names is None:
        return None
    if immediate >= len(names):
        raise Error(f"{instruction.name}: immediate {immediate} selects no function; 0 to {len(names) - 1} do.")
    return names[immediate]
