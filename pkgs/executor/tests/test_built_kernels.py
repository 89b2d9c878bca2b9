"""Kernels made with the IR's builder, for transfers that the frontend does not emit. Each runs on both simulators."""

from collections.abc import Callable, Sequence

import numpy as np
import pytest
from attrs import evolve, frozen

from togsim_executor import run_kernel
from togsim_ir import Axis, Loop, Tile, build_tile
from togsim_ir.builder import KernelBuilder, build_kernel, tile_transfer
from togsim_ir.control import compute_tile, repeat
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.transfer import Direction, Tag, Transfer
from togsim_ir.vectors import Vec
from togsim_report import Timing
from togsim_target import DType, Error, load_target

TARGET = load_target("small8")
FILL = 77
VECTOR = 64


def run(body: Callable[[KernelBuilder], None], *arrays: np.ndarray) -> Timing:
    """Arguments are int32 arrays, and the last is the output."""
    with build_kernel(TARGET, [(DType.I32, array.size) for array in arrays], "built.py:1") as kernel:
        body(kernel)
        text = kernel.text()
    return run_kernel(text, arrays, TARGET).total


@frozen
class Staging:
    """A scratchpad buffer, with a tag for each of its parts."""

    kernel: KernelBuilder
    place: Place
    tag: Tag

    @staticmethod
    def of(kernel: KernelBuilder, tile: Tile, parts: int = 1) -> "Staging":
        place = kernel.buffer(tile.name, DType.I32, tile.elements // parts, parts)
        return Staging(kernel, place, Tag(Tag.declare(parts), Scalar(0)))

    def transfer(
        self, direction: Direction, tile: Tile, argument: int, at: dict[Loop, Scalar] | None = None
    ) -> Transfer:
        made = tile_transfer(direction, tile, self.kernel.arguments[argument], self.place, self.tag, at or {})
        return evolve(made, fill=FILL)

    def wait(self) -> None:
        for part in range(self.place.parts):
            Tag(self.tag.flags, Scalar(part)).wait()


def tile_of(name: str, axes: Sequence[Axis], lane: int, lane_stride: int = 1) -> Tile:
    """The lane axis is outermost in the scratchpad, so a piece of it is a part of the buffer."""
    names = [f"a{number}" for number in range(len(axes))]
    order = sorted(names, key=lambda each: each != names[lane])
    return build_tile(name, TARGET.lanes, dict(zip(names, axes, strict=True)), order, names[lane], lane_stride)


def numbers(*shape: int, below: int = 1000) -> np.ndarray:
    return np.random.default_rng(shape).integers(0, below, shape, np.int32)


def test_a_lane_stride_deals_runs_of_elements_to_each_lane() -> None:
    x, out = numbers(2, 43), np.zeros((2, 2, 3, 8), np.int32)

    def body(kernel: KernelBuilder) -> None:
        tile = tile_of("t", [Axis(2, 43), Axis(48, 1, valid=(0, 43))], lane=1, lane_stride=3)
        staging = Staging.of(kernel, tile, parts=2)
        evolve(staging.transfer(Direction.LOAD, tile, 0), sub_tile=(2, 24)).emit()
        staging.wait()
        # The raw scratchpad: rounds, then elements of a run, then rows, then lanes.
        raw = tile_of("raw", [Axis(tile.elements, 1)], lane=0)
        evolve(staging.transfer(Direction.STORE, raw, 1), sub_tile=(tile.elements // 2,)).emit()

    run(body, x, out)
    padded = np.pad(x, ((0, 0), (0, 5)), constant_values=FILL)
    np.testing.assert_array_equal(out.ravel(), padded.reshape(2, 2, 8, 3).transpose(1, 3, 0, 2).ravel())


def test_a_negative_step_walks_backwards_past_both_ends() -> None:
    x, out = numbers(50), np.zeros(23, np.int32)

    def body(kernel: KernelBuilder) -> None:
        loop = Loop("o", 23, 8)
        source = tile_of("t", [Axis(8, 1, loop * -3 + 56, step=-3, valid=(0, 50))], lane=0)
        staging = Staging.of(kernel, source)
        with repeat(loop.trips) as trip:
            staging.transfer(Direction.LOAD, source, 0, {loop: trip * 8}).emit()
            staging.wait()
            staging.transfer(Direction.STORE, tile_of("t", [Axis(8, 1, loop)], lane=0), 1, {loop: trip * 8}).emit()

    run(body, x, out)
    assert out.tolist() == [x[position] if 0 <= position < 50 else FILL for position in range(56, -13, -3)]


def test_sub_tiles_keep_their_clamps_offsets_and_accumulation() -> None:
    """out[places[r], c] += table[rows[r, c], c]. The last piece of the lane axis is empty."""
    table, rows, places, out = numbers(6, 13), numbers(3, 13, below=6), np.int32([4, 1, 4]), numbers(5, 13)
    expected = out.copy()
    np.add.at(expected, places, np.take_along_axis(table, rows, 0))

    def body(kernel: KernelBuilder) -> None:
        def tile(name: str, row_stride: int, column_stride: int) -> Tile:
            return tile_of(name, [Axis(4, row_stride, valid=(0, 3)), Axis(24, column_stride, valid=(0, 13))], lane=1)

        data = Staging.of(kernel, tile("data", 0, 1), parts=6)
        sources, targets = (Staging.of(kernel, tile(name, 0, 0)) for name in ("sources", "targets"))
        sources.transfer(Direction.LOAD, tile("sources", 13, 1), 1).emit()
        targets.transfer(Direction.LOAD, tile_of("targets", [Axis(3, 1), Axis(1, 0)], lane=1), 2).emit()
        sources.wait()
        targets.wait()
        gather, scatter = (
            data.transfer(Direction.LOAD, tile("data", 0, 1), 0),
            data.transfer(Direction.STORE, tile("data", 0, 1), 3),
        )
        evolve(gather, offsets=sources.place, offset_stride=13, sub_tile=(2, 8)).emit()
        data.wait()
        scatter = scatter.with_walk(1, evolve(scatter.walks[1], shares_offsets=True))
        evolve(scatter, offsets=targets.place, offset_stride=13, accumulate=True, sub_tile=(2, 8)).emit()

    timing = run(body, table, rows, places, out)
    np.testing.assert_array_equal(out, expected)
    assert timing.write_bytes >= rows.nbytes


@pytest.mark.parametrize("lane", [0, 5])
def test_peeled_axes_keep_their_masks(lane: int) -> None:
    x = numbers(1, 2, 3, 2, 3, 5)
    out = np.zeros([size + 2 for size in x.shape], np.int32)

    def body(kernel: KernelBuilder) -> None:
        shifted = [Loop("unit", 1, 1) - 1] * 6
        source = [Axis(n + 2, s // 4, at, valid=(0, n)) for n, s, at in zip(x.shape, x.strides, shifted, strict=True)]
        # The store leaves out the first position of every axis.
        target = [Axis(n, s // 4, valid=(1, n)) for n, s in zip(out.shape, out.strides, strict=True)]
        staging = Staging.of(kernel, tile_of("t", source, lane))
        staging.transfer(Direction.LOAD, tile_of("t", source, lane), 0).emit()
        staging.wait()
        staging.transfer(Direction.STORE, tile_of("t", target, lane), 1).emit()

    run(body, x, out)
    np.testing.assert_array_equal(out, np.pad(np.pad(x, (0, 1), constant_values=FILL), (1, 0)))


@pytest.mark.parametrize("awaited", [1, 0], ids=["the right piece", "the wrong piece"])
def test_a_missing_wait_is_caught_though_the_values_are_right(awaited: int) -> None:
    x, out = numbers(2 * VECTOR), np.zeros(VECTOR, np.int32)

    def body(kernel: KernelBuilder) -> None:
        both, one = tile_of("in", [Axis(2 * VECTOR, 1)], lane=0), tile_of("out", [Axis(VECTOR, 1)], lane=0)
        loaded, result = Staging.of(kernel, both, parts=2), Staging.of(kernel, one)
        evolve(loaded.transfer(Direction.LOAD, both, 0), sub_tile=(VECTOR,)).emit()
        Tag(loaded.tag.flags, Scalar(awaited)).wait()
        with compute_tile():
            (Vec.load(evolve(loaded.place, part=Scalar(1)), DType.I32, 2) + 1).store(result.place, DType.I32)
        result.transfer(Direction.STORE, one, 1).emit()

    if awaited == 1:
        assert run(body, x, out).read_bytes == x.nbytes
    else:
        with pytest.raises(Error, match=r"kernel kernel: missing wait: a tile reads .* wait for tag 1 first"):
            run(body, x, out)
    np.testing.assert_array_equal(out, x[VECTOR:] + 1)
