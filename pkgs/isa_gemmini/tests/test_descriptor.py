import struct

import pytest

from togsim_isa_gemmini import DESCRIPTOR_BYTES, MAX_OFFSET_STRIDE, Descriptor, descriptor_offset
from togsim_target import Error

EVERY_FIELD = Descriptor(
    extents=(1, 2, 3, 4),
    lows=(-5, 6, 7, 8),
    highs=(9, 10, 11, 12),
    dram_strides=(-13, 14, 15, 1 << 40),
    spad_strides=(17, 18, 19, 20),
    element_bytes=2,
    lane_stride=21,
    lane_axis=1,
    channel=3,
    indirect=True,
    accumulate=True,
    as_bfloat=True,
    offset_address=22,
    offset_stride=MAX_OFFSET_STRIDE,
    offset_element_bytes=8,
    shared_axes=5,
    fill=(1 << 64) - 1,
)


def test_check_value():
    strides = (128, 64, 8, 1)
    store = Descriptor(extents=(1, 2, 8, 8), dram_strides=strides, spad_strides=strides, channel=3, masked=True)
    assert struct.unpack("<36I", store.pack())[28:30] == (65540, 131843)


def test_layout_matches_the_published_format():
    axes = (1, 2, 3, 4, -5, 6, 7, 8, 9, 10, 11, 12, -13, 14, 15, 1 << 40, 17, 18, 19, 20)
    expected = struct.pack("<4i4i4i4q4qHHBBHQHHB3xQ", *axes, 2, 21, 1, 3, 0b10101, 22, 65535, 8, 5, (1 << 64) - 1)
    assert EVERY_FIELD.pack() == expected
    assert len(expected) == DESCRIPTOR_BYTES
    assert [descriptor_offset(name) for name in ("lows", "highs", "offset_address")] == [16, 32, 120]


def test_unpack_inverts_pack():
    assert Descriptor.unpack(EVERY_FIELD.pack()) == EVERY_FIELD


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (Descriptor(offset_stride=65536).pack, "offset_stride is 65536, and its field holds 0 to 65535"),
        (Descriptor(extents=(1, 1, 1, 1 << 31)).pack, "holds -2147483648 to 2147483647"),
        (Descriptor(fill=-1).pack, "fill is -1"),
        (Descriptor(extents=(1, 2)).pack, "extents has 2 values, and its field holds 4"),
        (lambda: Descriptor.unpack(bytes(10)), "144 bytes, not 10"),
        (lambda: Descriptor.unpack(b"\xff" * 144), "only its low 5 bits"),
        (lambda: descriptor_offset("size"), "no field 'size'"),
    ],
)
def test_bad_input_is_refused(action, message):
    with pytest.raises(Error, match=message):
        action()
