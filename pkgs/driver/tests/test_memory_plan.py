"""DRAM addresses: live buffers never overlap, and dead ones make room."""

import itertools
import random

import pytest
import torch

from togsim_frontend.memory_plan import plan_memory
from togsim_frontend.program import Buffer, Launch, Program, View
from togsim_target import load_target


def program_of(sizes: list[int], reads: list[list[int]]) -> Program:
    """Buffer 0 is the input, launch i writes buffer i + 1, and the last buffer is the result."""
    launches = tuple(
        Launch("k", "", "", (*map(str, read), str(written)), frozenset({str(written)}), (), "")
        for written, read in enumerate(reads, 1)
    )
    buffers = {str(index): Buffer(str(index), torch.uint8, size) for index, size in enumerate(sizes)}
    return Program(buffers, ("0",), {}, launches, (View(str(len(reads)), torch.uint8, (sizes[-1],), (1,)),))


def test_a_chain_needs_its_input_and_two_more_buffers() -> None:
    plan = plan_memory(program_of([4096] * 11, [[index] for index in range(10)]), load_target())
    assert plan.size_bytes == 3 * 4096


@pytest.mark.parametrize("seed", range(5))
def test_buffers_in_use_together_are_disjoint(seed: int) -> None:
    rng = random.Random(seed)
    sizes = [rng.randrange(1, 5000) for _ in range(41)]
    reads = [[rng.randrange(index + 1), index] for index in range(40)]
    addresses = plan_memory(program_of(sizes, reads), load_target()).addresses
    assert all(address % 256 == 0 for address in addresses.values())
    for step in range(40):
        live = {0, step + 1} | {index for later in reads[step:] for index in later if index <= step}
        spans = sorted((addresses[str(index)], addresses[str(index)] + sizes[index]) for index in live)
        assert all(end <= start for (_, end), (start, _) in itertools.pairwise(spans))
