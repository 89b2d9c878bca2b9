"""The NPU's instruction set: encodings, the DMA descriptor and the core's memory map."""

from togsim_isa_gemmini.added import MOST_SOURCES, AddedInstruction, check_encodings
from togsim_isa_gemmini.array_format import MOST_PLANES, ArrayFormat, ByteFormat, Side
from togsim_isa_gemmini.codec import Decoded, decode, disassemble, encode
from togsim_isa_gemmini.descriptor import DESCRIPTOR_BYTES, MAX_OFFSET_STRIDE, Descriptor, descriptor_offset
from togsim_isa_gemmini.instructions import (
    COMPUTE,
    CONFIG_ARRAY,
    CONFIG_DESC,
    INPUT_PUSH,
    INPUT_SIDE_PUSH,
    MVIN,
    MVIN2,
    MVIN3,
    MVOUT,
    POP,
    SPECIAL_FUNCTIONS,
    WEIGHT_PUSH,
    WEIGHT_SIDE_PUSH,
    ArrayType,
    Instruction,
    SpecialFunction,
    pop_immediate,
    push_immediate,
)
from togsim_isa_gemmini.listing import label_descriptors
from togsim_isa_gemmini.memory_map import CODE_BASE, SPAD_BASE

__all__ = [
    "CODE_BASE",
    "COMPUTE",
    "CONFIG_ARRAY",
    "CONFIG_DESC",
    "DESCRIPTOR_BYTES",
    "INPUT_PUSH",
    "INPUT_SIDE_PUSH",
    "MAX_OFFSET_STRIDE",
    "MOST_PLANES",
    "MOST_SOURCES",
    "MVIN",
    "MVIN2",
    "MVIN3",
    "MVOUT",
    "POP",
    "SPAD_BASE",
    "SPECIAL_FUNCTIONS",
    "WEIGHT_PUSH",
    "WEIGHT_SIDE_PUSH",
    "AddedInstruction",
    "ArrayFormat",
    "ArrayType",
    "ByteFormat",
    "Decoded",
    "Descriptor",
    "Instruction",
    "Side",
    "SpecialFunction",
    "check_encodings",
    "decode",
    "descriptor",
    "descriptor_offset",
    "disassemble",
    "encode",
    "label_descriptors",
    "pop_immediate",
    "push_immediate",
]
