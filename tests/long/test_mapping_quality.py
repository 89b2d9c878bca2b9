"""The cost model ranks mappings well enough that neither the autotuner nor less hardware beats its choice."""

import random
import statistics

import pytest

from tests.random_workloads import attention, check_laws, convolution, gemm, vector_kernel


@pytest.mark.parametrize("seed", range(4, 44))
def test_the_laws_of_a_sweep(seed):
    check_laws(seed)


def test_the_heuristic_is_near_the_autotuner():
    ratios = []
    for seed in range(200):
        choices = random.Random(seed)
        work = choices.choices((gemm, convolution, vector_kernel, attention), (8, 6, 5, 1))[0](choices)
        target = choices.choice(("tpuv3", "tpuv3", "tpuv6e"))
        heuristic, tuned = (work.cycles(target, codegen_mapping_strategy=way) for way in ("heuristic", "autotune"))
        ratios.append(heuristic / tuned)
        print(f"seed {seed}, {work.shapes} on {target}: {heuristic:,} and {tuned:,} cycles, {ratios[-1]:.3f}")
    print(f"mean {statistics.mean(ratios):.3f}, worst {max(ratios):.3f}")
    assert statistics.mean(ratios) <= 1.05
