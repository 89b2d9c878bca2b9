import itertools
import math
import random

import pytest

from togsim_ir import Axis, Loop, build_tile
from togsim_target import Error


def banked_strides(sizes: dict[str, int], order: list[str], lane: str, stride: int, lanes: int) -> dict[str, int]:
    """The banking formula, from the tile's logical strides."""
    logical = {name: math.prod(sizes[inner] for inner in order[order.index(name) + 1 :]) for name in order}
    rounds = math.ceil(sizes[lane] / (stride * lanes))
    return {name: s // sizes[lane] * stride * rounds if s > logical[lane] else s for name, s in logical.items()}


@pytest.mark.parametrize("stride", [1, 2, 3])
def test_tiles_follow_the_banking_formula(stride: int) -> None:
    choices = random.Random(stride)
    for _ in range(60):
        lanes, names = choices.choice((2, 4, 8)), list("abcd"[: choices.randint(1, 4)])
        lane, order = choices.choice(names), choices.sample(names, len(names))
        sizes = {name: choices.randint(2, 30) if name == lane else choices.randint(1, 4) for name in names}
        tile = build_tile("t", lanes, {name: Axis(size, 1) for name, size in sizes.items()}, order, lane, stride)
        expected = banked_strides(sizes, order, lane, stride, lanes)
        assert all(tile.slot_strides[name] == expected[name] for name in names if sizes[name] > 1)

        places = set()
        for point in itertools.product(*map(range, sizes.values())):
            c = dict(zip(names, point, strict=True))
            bank = c[lane] // stride % lanes
            c[lane] = c[lane] // (stride * lanes) * stride + c[lane] % stride
            places.add(sum(tile.slot_strides[name] * c[name] for name in names) * lanes + bank)
        assert len(places) == math.prod(sizes.values())
        assert max(places) < tile.elements


def test_a_unit_lane_axis_still_takes_a_whole_row() -> None:
    tile = build_tile("t", 8, {"m": Axis(3, 1), "n": Axis(1, 1)}, ("m", "n"), "n")
    assert (tile.slot_strides["m"], tile.slots, tile.elements) == (1, 3, 24)


def test_the_scratchpad_order_is_independent_of_the_declared_one() -> None:
    tile = build_tile("t", 8, {"m": Axis(5, 20), "k": Axis(20, 1)}, ("k", "m"), "k")
    assert list(tile.axes) == ["m", "k"]
    assert (tile.slot_strides, tile.slots) == ({"k": 5, "m": 1}, 15)


def test_only_loops_of_several_trips_move_a_tile() -> None:
    m, k = Loop("m", 20, 4), Loop("k", 8, 8)
    axes = {"m": Axis(4, 100, m * 2 - 1), "k": Axis(8, 1, k)}
    tile = build_tile("t", 8, axes, ("m", "k"), "k", dram_offset=7)
    assert tile.loops == {m}
    assert tile.dram_index == 200 * m.symbol - 93


@pytest.mark.parametrize(
    ("order", "lane", "stride", "message"),
    [
        (("m",), "k", 1, "sram_order .* must name each of the axes"),
        (("m", "k", "k"), "k", 1, "sram_order .* must name each of the axes"),
        (("m", "k"), "n", 1, "the lane axis 'n' is none of the axes"),
        (("m", "k"), "k", 0, "the lane stride must be positive, not 0"),
    ],
)
def test_a_bad_layout_is_refused(order: tuple[str, ...], lane: str, stride: int, message: str) -> None:
    with pytest.raises(Error, match=f"tile input: {message}"):
        build_tile("input", 8, {"m": Axis(4, 8), "k": Axis(8, 1)}, order, lane, stride)
