import itertools
import random

import pytest
import sympy

from togsim_ir import Axis, Loop
from togsim_target import Error


def random_axis(choices: random.Random) -> tuple[Axis, list[Loop]]:
    loops = [Loop(name, choices.randint(1, 9), choices.randint(2, 5)) for name in "ok"]
    base = loops[0] * choices.choice((-2, -1, 1, 2, 3)) + loops[1] * choices.choice((-1, 1)) + choices.randint(-6, 6)
    start, step = choices.randint(-12, 4), choices.choice((-3, -2, -1, 1, 2, 3))
    return Axis(choices.randint(1, 6), 1, base, step, (start, start + choices.randint(1, 30))), loops


@pytest.mark.parametrize("seed", range(4))
def test_a_clamp_holds_exactly_the_valid_coordinates(seed: int) -> None:
    choices, unclamped = random.Random(seed), 0
    for _ in range(40):
        axis, loops = random_axis(choices)
        clamp, ever_cut = axis.clamp(), False
        for positions in itertools.product(*(range(0, loop.extent, loop.tile) for loop in loops)):
            at = dict(zip(loops, positions, strict=True))
            base = axis.base.constant + sum(at[loop] * factor for loop, factor in axis.base.terms)
            valid = [c for c in range(axis.size) if base + c * axis.step in range(*axis.valid)]
            values = {loop.symbol: sympy.Integer(position) for loop, position in at.items()}
            low, high = (int(bound.xreplace(values)) for bound in clamp) if clamp else (0, axis.size)
            assert list(range(low, high)) == valid, (axis, at)
            ever_cut |= len(valid) < axis.size
        assert (clamp is not None) == ever_cut, axis
        unclamped += clamp is None
    assert 0 < unclamped < 40


def test_a_loop_that_divides_needs_no_clamp() -> None:
    assert Axis(8, 1, Loop("m", 24, 8)).clamp() is None


def test_a_tail_is_clamped_from_above_only() -> None:
    loop = Loop("m", 21, 8)
    assert Axis(8, 1, loop).clamp() == (0, sympy.Min(8, 21 - loop.symbol))


def test_a_padded_tile_of_one_trip_has_a_constant_clamp() -> None:
    assert Axis(8, 1, Loop("m", 5, 8)).clamp() == (0, 5)


def test_a_strided_window_rounds_both_bounds_up() -> None:
    # Positions -3, -1, 1, 3, 5, 7, of which 1, 3 and 5 lie in [0, 6).
    assert Axis(6, 1, Loop("o", 6, 6) * 2 - 3, step=2, valid=(0, 6)).clamp() == (2, 5)


def test_a_position_is_valid_everywhere_unless_told() -> None:
    assert Axis(8, 1, Loop("m", 21, 8) - 3).clamp() is None


def test_a_position_knows_its_range() -> None:
    assert (Loop("o", 10, 4) * -2 + Loop("k", 3, 1) + 5).range == (-11, 7)


@pytest.mark.parametrize(("size", "step"), [(0, 1), (4, 0)])
def test_a_degenerate_axis_is_refused(size: int, step: int) -> None:
    with pytest.raises(Error, match=f"a positive size and a step other than 0, not {size} and {step}"):
        Axis(size, 1, step=step)


def test_a_loop_given_by_name_says_what_to_write() -> None:
    with pytest.raises(Error, match=r'write loop=Loop\("rows", extent=\.\.\., tile=4\)'):
        Axis(4, 1, loop="rows")
