import math

import pytest
from attrs import evolve

from togsim_ir import Axis, Loop, build_tile, verify
from togsim_ir.builder import build_kernel, tile_transfer
from togsim_ir.operations import find
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import TRANSFER, Direction, Tag, Transfer
from togsim_target import DType, Error, load_target

TARGET = load_target("small8")


@pytest.mark.parametrize(("position", "index", "clamp"), [(0, 1000, None), (8, 840, (0, 2))])
def test_a_transfer_follows_from_its_tile_and_reads_back(position: int, index: int, clamp: object) -> None:
    rows = Loop("m", 10, 4)
    axes = {"m": Axis(4, -20, rows), "n": Axis(16, 1, step=3)}
    tile = build_tile("t", TARGET.lanes, axes, ("n", "m"), "n", dram_offset=1000)
    with build_kernel(TARGET, [(DType.I64, 2000)], "model.py:3") as kernel:
        place, tag = kernel.buffer("t", DType.I64, tile.elements), Tag(Tag.declare(1), Scalar(0))
        made = tile_transfer(Direction.LOAD, tile, kernel.arguments[0], place, tag, {rows: Scalar(position)})
        evolve(made, fill=DType.I64.bits_of(-1)).emit()
        verify(kernel.module, TARGET)
        read = Transfer.read(*find(kernel.module.operation, TRANSFER))
        assert [(walk.extent, walk.dram_stride, walk.slot_stride) for walk in read.walks] == [(4, -20, 1), (16, 3, 4)]
        assert (read.dram_index.known, read.lane_axis, read.fill) == (index, 1, 2**64 - 1)
        assert (read.walks[0].clamp and tuple(bound.known for bound in read.walks[0].clamp)) == clamp
        assert '"model.py":3' in kernel.text(locations=True)
        assert "model.py" not in kernel.text()


def test_tiles_beyond_the_scratchpad_are_refused() -> None:
    message = "model.py:3: the tiles and the stack need .* 262144 bytes of scratchpad. The largest tile is scores"
    with pytest.raises(Error, match=message), build_kernel(TARGET, [], "model.py:3") as kernel:
        kernel.buffer("row", DType.F32, 256)
        kernel.buffer("scores", DType.F32, 128 * 256, parts=2)


def test_buffers_cannot_share_a_name() -> None:
    with build_kernel(TARGET, [], "model.py:3") as kernel:
        kernel.buffer("row", DType.F32, 8)
        with pytest.raises(Error, match="two scratchpad buffers are named 'row'"):
            kernel.buffer("row", DType.I8, 8)


@pytest.mark.parametrize(
    ("dtype", "value", "bits"),
    [
        (DType.F32, -math.inf, 0xFF80_0000),
        (DType.F64, 1.0, 0x3FF0_0000_0000_0000),
        (DType.F16, 1e6, 0x7C00),
        (DType.BF16, 1 + 2**-8, 0x3F80),
        (DType.BF16, 1 + 3 * 2**-8, 0x3F82),
        (DType.BF16, math.nan, 0x7FC0),
        (DType.I8, -128, 0x80),
        (DType.U8, 257, 1),
        (DType.BOOL, 2, 1),
    ],
)
def test_a_fill_is_the_bits_of_the_nearest_value(dtype: DType, value: float, bits: int) -> None:
    assert dtype.bits_of(value) == bits
