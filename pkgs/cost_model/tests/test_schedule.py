"""The order of a vector loop's instructions."""

import random

import pytest

from togsim_cost_model.list_scheduling import overlapped, unrolled
from togsim_cost_model.modulo_scheduling import modulo
from togsim_cost_model.stages import Stage, delay, registers_needed
from togsim_cost_model.vector_loop import Body, Unrolled

LOAD, STORE = Stage("l", (), 1, 1, access="load"), Stage("l", (1,), 0, 1, access="store")
EXPONENTIAL = (LOAD, Stage("s", (0,), 1, 1), STORE)


@pytest.mark.parametrize("method", [modulo, overlapped])
def test_with_enough_registers_the_special_function_unit_sets_the_pace(method):
    schedule = method(EXPONENTIAL, 1, 28)
    assert schedule.period_cycles == schedule.period
    assert unrolled(EXPONENTIAL, 1, 28).cycles(1) == 12


def test_with_no_register_to_spare_vectors_go_one_by_one():
    schedule = overlapped(EXPONENTIAL, 1, registers_needed(EXPONENTIAL, 1))
    order = schedule.order([*schedule.prologue, *schedule.rest(0, 3)], 3)
    assert order == [(stage, vector) for vector in range(3) for stage in range(3)]


def test_a_store_waits_until_a_slower_producer_will_stay_ahead_of_it():
    """The last of four registers leaves the divider after 16 + 9 cycles, and the store needs it in its fourth."""
    assert delay(Stage("d", (), 4, 4), Stage("l", (0,), 0, 4, access="store")) == 22


@pytest.mark.parametrize("seed", range(60))
def test_a_loop_does_each_stage_once_in_a_valid_order_and_within_its_registers(seed):
    draw, stages = random.Random(seed), [LOAD, Stage("l", (), 1, 1, shared=True, access="load")]
    for _ in range(draw.randint(1, 8)):
        operands = (len(stages) - 1, draw.randrange(len(stages) - 1))
        stages.append(Stage(draw.choice(["a", "m", "s", "d", "c", "ka"]), operands, 2, 2, carries=draw.random() < 0.2))
    stages = (*stages, Stage("l", (len(stages) - 1,), 0, 1, access="store"))
    together, count = draw.choice((1, 2, 3)), draw.randint(1, 60)
    registers = registers_needed(stages, together) + draw.randint(0, 20)
    for schedule in filter(None, (method(stages, together, registers) for method in (modulo, overlapped, unrolled))):
        assert schedule.registers <= registers
        loop = Unrolled.of(Body(stages, (), frozenset(), registers, together), schedule, count)
        prologue, trip, epilogue = loop.parts()
        order = [*prologue, *((at, each + n * loop.vectors) for n in range(loop.trips) for at, each in trip)]
        order += [(at, each + loop.trips * loop.vectors) for at, each in epilogue]
        when = {item: place for place, item in enumerate(order)}
        steps = [together if stage.shared else 1 for stage in stages]
        assert sorted(order) == [(at, each) for at, step in enumerate(steps) for each in range(0, count, step)]
        for (number, vector), place in when.items():
            stage = stages[number]
            needed = (*stage.operands, *((0, 1) if stage.access == "store" else ()))
            earlier = [(each, vector - vector % steps[each]) for each in needed]
            earlier += [(number, vector - 1)] * (stage.carries and vector > 0)
            assert all(when[each] < place for each in earlier)
