"""The memory plan's laws, on seeded programs."""

import random
from itertools import combinations

import pytest

from togsim_graph_ir import Buffer, Graph, Kernel, Launch, Operand, View, lifetimes_of
from togsim_graph_passes.plan_memory import PlanMemory
from togsim_target import DType, Error, load_target

TARGET = load_target("small8")


def program(sizes, reads):
    """Step n writes buffer n + 1, from the buffers `reads[n]`."""
    buffers = {f"b{number}": Buffer(DType.U8, size) for number, size in enumerate(sizes)}
    steps = tuple(
        Launch(
            name="step",
            kernel=Kernel("", ""),
            arguments=tuple(Operand(f"b{each}") for each in (*sources, number)),
            writes=(f"b{number}",),
        )
        for number, sources in enumerate(reads, 1)
    )
    result = View(f"b{len(reads)}", DType.U8, (sizes[-1],), (1,))
    return Graph(buffers=buffers, inputs=("b0",), steps=steps, outputs=(result,))


@pytest.mark.parametrize("seed", range(20))
def test_buffers_that_are_live_together_never_overlap(seed):
    draw = random.Random(seed)
    sizes = [draw.choice([0, 1, 255, 256, 257, 5000]) for _ in range(15)]
    graph = PlanMemory(TARGET).run(program(sizes, [draw.sample(range(n), min(n, 2)) for n in range(1, 15)]))
    lifetimes = lifetimes_of(graph)
    for (one, a), (other, b) in combinations(graph.buffers.items(), 2):
        assert a.address % 256 == 0
        if lifetimes[one].overlaps(lifetimes[other]):
            assert a.address + a.size_bytes <= b.address or b.address + b.size_bytes <= a.address


def test_a_chain_needs_room_for_its_input_and_two_more():
    graph = PlanMemory(TARGET).run(program([1024] * 10, [[n] for n in range(9)]))
    assert {buffer.address for buffer in graph.buffers.values()} == {0, 1024, 2048}


def test_a_program_larger_than_dram_is_refused():
    with pytest.raises(Error, match="raise dram_rows"):
        PlanMemory(TARGET).run(program([TARGET.dram_capacity_bytes, 1], [[0]]))
