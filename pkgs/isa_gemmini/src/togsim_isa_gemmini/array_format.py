"""What `config_array` sets: how the arrays read the rows that are pushed from then on."""

from enum import IntEnum
from typing import Self

from attrs import frozen

from togsim_isa_gemmini.bitfield import BitField
from togsim_isa_gemmini.instructions import CONFIG_ARRAY, RD, RS1, RS2
from togsim_target import ARRAY_TYPES, Error

# Their places in the instruction's word.
INPUT_BYTES = BitField("input_bytes", RD.shift, 3)
SIDE = BitField("side", RD.shift + 3, 2)
WEIGHT_BYTES = BitField("weight_bytes", RS2.shift, 3)
EXTRA_PLANES = BitField("extra_planes", RS2.shift + 3, 2)
CELL_TYPE = BitField("cell_type", RS1.shift, 5)
FORMAT_FIELDS = (INPUT_BYTES, SIDE, WEIGHT_BYTES, EXTRA_PLANES, CELL_TYPE)

MOST_PLANES = 1 << EXTRA_PLANES.bits
CELL_TYPES = (None, *ARRAY_TYPES)


class ByteFormat(IntEnum):
    """The numbers in a pushed byte. They have the names of element types. The last three are pairs, low bits first."""

    I8 = 0
    U8 = 1
    E4M3 = 2
    E5M2 = 3
    I4X2 = 4
    U4X2 = 5
    E2M1X2 = 6


class Side(IntEnum):
    """What the side pushes carry: the positions of 2:4 sparse weights, or a scale for each block along K."""

    NONE = 0
    INDICES = 1
    E8M0_PER_32 = 2
    E4M3_PER_16 = 3


@frozen
class ArrayFormat:
    """A kernel starts with these defaults. Without a `cell_type`, the cells multiply in that of the pushed elements."""

    input_bytes: ByteFormat = ByteFormat.I8
    weight_bytes: ByteFormat = ByteFormat.I8
    side: Side = Side.NONE
    planes: int = 1
    cell_type: str | None = None

    @property
    def word(self) -> int:
        values = self.input_bytes, self.side, self.weight_bytes, self.planes - 1, CELL_TYPES.index(self.cell_type)
        pairs = zip(FORMAT_FIELDS, values, strict=True)
        return CONFIG_ARRAY.match | sum(field.place(value, CONFIG_ARRAY.name) for field, value in pairs)

    @classmethod
    def of(cls, word: int) -> Self:
        inputs, side, weights, extra_planes, cell_type = (field.extract(word) for field in FORMAT_FIELDS)
        if max(inputs, weights) > max(ByteFormat) or cell_type >= len(CELL_TYPES):
            raise Error(f"{CONFIG_ARRAY.name}: {word:#010x} names a format or a type that does not exist.")
        return cls(ByteFormat(inputs), ByteFormat(weights), Side(side), extra_planes + 1, CELL_TYPES[cell_type])

    def __str__(self) -> str:
        formats = f"inputs={self.input_bytes.name}, weights={self.weight_bytes.name}, side={self.side.name}".lower()
        return f"{formats}, planes={self.planes}, cells={self.cell_type or 'as pushed'}"
