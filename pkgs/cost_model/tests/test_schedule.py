"""The order of a vector loop's instructions."""

import random

import pytest

from togsim_cost_model.schedule import Stage, registers_needed, scheduled

LOAD, STORE = Stage("l", (), 1, 1, access="load"), Stage("l", (1,), 0, 1, access="store")
EXPONENTIAL = (LOAD, Stage("s", (0,), 1, 1), STORE)


def test_later_vectors_fill_the_cycles_in_which_earlier_ones_wait():
    assert scheduled(EXPONENTIAL, 8, 1, 28).cycles < 8 * scheduled(EXPONENTIAL, 1, 1, 28).cycles / 3


def test_with_no_register_to_spare_vectors_go_one_by_one():
    trip = scheduled(EXPONENTIAL, 3, 1, registers_needed(EXPONENTIAL, 1))
    assert trip.order == [(stage, vector) for vector in range(3) for stage in range(3)]


@pytest.mark.parametrize("seed", range(30))
def test_every_order_keeps_the_dependences(seed):
    draw, stages = random.Random(seed), [LOAD, LOAD]
    for _ in range(draw.randint(1, 8)):
        operands = tuple(draw.sample(range(len(stages)), 2))
        stages.append(Stage(draw.choice("amsd"), operands, 2, 2, carries=draw.random() < 0.2))
    stages.append(Stage("l", (len(stages) - 1,), 0, 1, access="store"))
    order = scheduled(tuple(stages), 4, draw.choice((1, 2)), draw.randint(4, 28)).order
    when = {item: place for place, item in enumerate(order)}
    assert len(order) == len(when) == 4 * len(stages)
    for (number, vector), place in when.items():
        stage = stages[number]
        earlier = [(each, vector) for each in (*stage.operands, *((0, 1) if stage.access == "store" else ()))]
        earlier += [(number, vector - 1)] * (stage.carries and vector > 0)
        assert all(when[each] < place for each in earlier)
