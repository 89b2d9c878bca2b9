"""A search of 150 trials comes near the front of a whole grid, and nearer than as many random points."""

import random
from itertools import pairwise

import numpy as np
import torch

import togsim
from togsim_sweep import Exploration, Goals, Grid, Timer
from togsim_target import load_variants

SPACE = {
    "vpu_num_lanes": [8, 16, 32, 64, 128],
    "num_systolic_array_per_core": [1, 2, 4],
    "core_spad_size_kb": [256, 512, 1024, 2048],
    "dram_channels": [1, 2, 4, 8, 16, 32],
    "icnt_injection_ports_per_core": [2, 8, 32],
}
GOALS = Goals(("time_ns", "energy_j", "area_mm2"))
MODEL, INPUTS = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.ReLU()), (torch.ones(128, 256),)


def front_of(rows):
    return np.array([GOALS.costs(rows[number]) for number in GOALS.front(rows)])


def hypervolume(points, reference):
    """Summed over slices along the first axis."""
    points = points[(points < reference).all(axis=1)]
    if len(reference) == 1:
        return reference[0] - points.min()
    slices = pairwise([*sorted(set(points[:, 0])), reference[0]])
    return sum((end - start) * hypervolume(points[points[:, 0] <= start, 1:], reference[1:]) for start, end in slices)


def test_the_hypervolume_of_two_boxes():
    assert hypervolume(np.array([[0, 1, 1], [1, 0, 1], [3, 0, 0]]), np.array([2, 2, 3])) == 3 * 2


def test_a_search_against_the_whole_grid():
    grid = togsim.sweep(MODEL, INPUTS, grid=SPACE, details=True)
    reference = 1.1 * front_of(grid).max(axis=0)

    def share(rows):
        return hypervolume(front_of(rows), reference) / hypervolume(front_of(grid), reference)

    model = togsim.record_call(MODEL, INPUTS, (__file__, 1), False)
    for seed in range(5):
        search = Exploration(Grid.checked(SPACE), GOALS, 150, seed)
        found = share(search.rows(Timer(load_variants("tpuv3"), None, None), model, lambda *_: None))
        by_chance = share(random.Random(seed).sample(grid, 150))
        print(f"seed {seed}: the search has {found:.1%} of the hypervolume, and random points {by_chance:.1%}")
        assert found >= 0.95 and found > by_chance
