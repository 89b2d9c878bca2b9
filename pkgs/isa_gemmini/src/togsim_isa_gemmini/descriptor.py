"""The DMA descriptor: its layout, and a value that packs into it."""

import struct
from typing import Any, Self

from attrs import frozen

from togsim_target import Error

DESCRIPTOR_BYTES = 144
RANK = 4
# In a kernel's machine code, descriptor N is the symbol `descriptor_N`.
SYMBOL_PREFIX = "descriptor_"

type PerAxis = tuple[int, int, int, int]


@frozen
class Field:
    """`count` little-endian integers from byte `offset`, each of the `struct` type `code`."""

    name: str
    offset: int
    code: str
    count: int
    meaning: str

    @property
    def bits(self) -> int:
        return 8 * struct.calcsize(f"<{self.code}")

    @property
    def signed(self) -> bool:
        return self.code.islower()

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value."""
        least = -(1 << (self.bits - 1)) if self.signed else 0
        return least, least + (1 << self.bits) - 1

    def write(self, image: bytearray, value: int | tuple[int, ...]) -> None:
        values = tuple(value) if isinstance(value, tuple | list) else (value,)
        if len(values) != self.count:
            raise Error(f"DMA descriptor: {self.name} has {len(values)} values, and its field holds {self.count}.")
        least, greatest = self.limits
        if not all(least <= each <= greatest for each in values):
            raise Error(f"DMA descriptor: {self.name} is {value}, and its field holds {least} to {greatest}.")
        struct.pack_into(f"<{self.count}{self.code}", image, self.offset, *values)

    def read(self, image: bytes) -> Any:
        values = struct.unpack_from(f"<{self.count}{self.code}", image, self.offset)
        return values if self.count > 1 else values[0]


FIELDS = (
    Field("extents", 0, "i", RANK, "The tile's size on each axis, outermost first"),
    Field("lows", 16, "i", RANK, "First valid position, if masked"),
    Field("highs", 32, "i", RANK, "One past the last valid position, if masked"),
    Field("dram_strides", 48, "q", RANK, "In elements; may be zero or negative"),
    Field("spad_strides", 80, "q", RANK, "In rows of lanes: P in the banking formula"),
    Field("element_bytes", 112, "H", 1, "1, 2, 4 or 8"),
    Field("lane_stride", 114, "H", 1, "Consecutive positions of the lane axis that share a lane"),
    Field("lane_axis", 116, "B", 1, "The axis spread over the lanes"),
    Field("channel", 117, "B", 1, "0 to 2 for a load, 3 for a store"),
    Field("flags", 118, "H", 1, "See below"),
    Field("offset_address", 120, "Q", 1, "Scratchpad address of the offset tile"),
    Field("offset_stride", 128, "H", 1, "DRAM elements for each unit of offset"),
    Field("offset_element_bytes", 130, "H", 1, "Width of an offset: 1, 2, 4 or 8"),
    Field("shared_axes", 132, "B", 1, "Bit i set: every position along axis i uses the offset at position 0"),
    Field("idle_lanes", 134, "H", 1, "The last lanes of every row that the lane axis passes over"),
    Field("fill", 136, "Q", 1, "Raw bits that a masked load writes outside the box"),
)

# In bit order.
FLAGS = {
    "indirect": "Add offset x `offset_stride` to each position's DRAM index",
    "masked": "Only positions within [low, high) on every axis reach DRAM",
    "accumulate": "A store adds to DRAM",
    "as_float": "That sum is of IEEE floats, not integers",
    "as_bfloat": "That sum is of bf16, whatever `as_float` says",
}

_BY_NAME = {field.name: field for field in FIELDS}

MAX_OFFSET_STRIDE = _BY_NAME["offset_stride"].limits[1]


def descriptor_offset(field_name: str) -> int:
    """The byte at which a field starts, for code that fills it in at run time."""
    if field_name not in _BY_NAME:
        raise Error(f"The DMA descriptor has no field {field_name!r}. It has {', '.join(_BY_NAME)}.")
    return _BY_NAME[field_name].offset


@frozen(kw_only=True)
class Descriptor:
    """One transfer's shape. Axes run outermost first, and a tile of lower rank is padded in front with extent 1."""

    extents: PerAxis = (1, 1, 1, 1)
    lows: PerAxis = (0, 0, 0, 0)
    highs: PerAxis = (0, 0, 0, 0)
    dram_strides: PerAxis = (0, 0, 0, 0)
    spad_strides: PerAxis = (0, 0, 0, 0)
    element_bytes: int = 4
    lane_stride: int = 1
    lane_axis: int = RANK - 1
    channel: int = 0
    indirect: bool = False
    masked: bool = False
    accumulate: bool = False
    as_float: bool = False
    as_bfloat: bool = False
    offset_address: int = 0
    offset_stride: int = 0
    offset_element_bytes: int = 0
    shared_axes: int = 0
    idle_lanes: int = 0
    fill: int = 0

    def pack(self) -> bytes:
        """The bytes that the DMA engine reads."""
        flags = sum(bool(getattr(self, name)) << bit for bit, name in enumerate(FLAGS))
        image = bytearray(DESCRIPTOR_BYTES)
        for field in FIELDS:
            field.write(image, flags if field.name == "flags" else getattr(self, field.name))
        return bytes(image)

    @classmethod
    def unpack(cls, image: bytes) -> Self:
        """The inverse of `pack`."""
        if len(image) != DESCRIPTOR_BYTES:
            raise Error(f"A DMA descriptor has {DESCRIPTOR_BYTES} bytes, not {len(image)}.")
        values = {field.name: field.read(image) for field in FIELDS}
        flags = values.pop("flags")
        if flags >> len(FLAGS):
            raise Error(f"DMA descriptor: flags is {flags:#x}, and only its low {len(FLAGS)} bits have a meaning.")
        values.update({name: bool(flags >> bit & 1) for bit, name in enumerate(FLAGS)})
        return cls(**values)
