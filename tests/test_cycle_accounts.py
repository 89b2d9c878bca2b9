"""Where a kernel's cycles go: to the cycle for a tiny product, and unit by unit for any kernel."""

import math

import pytest
import torch
from support import normal, whole

import togsim
from togsim_executor import Mode, Observer
from togsim_spike import cost_scalar_code, cost_tiles
from togsim_target import ArrayPort


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"kernel_launch_cycles": 7, "tile_call_cycles": 1, "dma_issue_cycles": 19, "dma_setup_cycles": 3},
        {"dram_latency": 211, "icnt_latency_cycles": 2, "icnt_injection_ports_per_core": 2},
        {"sa_dataflow": "output_stationary"},
    ],
)
def test_a_tiny_product_on_ideal_memory_takes_the_formula_of_the_docs(settings: dict) -> None:
    n, t = 8, togsim.load_target("small8", {"dram_type": "simple", "num_systolic_array_per_core": 1, **settings})
    binaries = []

    class Keeper(Observer):
        def loaded(self, imported, optimised, program) -> None:
            binaries.extend(program.binaries)

    session = togsim.Session(t, Mode.TIMING, observers=[Keeper()])
    session.call(torch.mm, (normal(n, n), normal(n, n, seed=1)), (__file__, 1))
    (binary,) = binaries
    *_, push, pop, write = cost_tiles(t, binary.executable, binary.tiles)
    (weights, inputs, *_), (results,) = push.traffic, pop.traffic
    assert (weights.port, results.port, write.traffic) == (ArrayPort.WEIGHTS, ArrayPort.RESULTS, ())

    requests = n * n * 4 / t.dram_req_size_byte
    data = math.ceil(max(requests / t.icnt_injection_ports_per_core, n / t.dma_spad_rows_per_cycle))
    transfer = t.dma_setup_cycles + data + 2 * t.icnt_latency_cycles + t.dram_latency
    array = n // t.sa_weight_rows_per_cycle + (n - 1) + (t.sa_rows + t.sa_cols - 1)
    pushing = weights.first_cycle
    if t.is_output_stationary:
        array, pushing = n + (t.sa_rows + t.sa_cols - 2) + (n - 1), inputs.last_cycle + 1
    code = 2 * t.tile_call_cycles + pushing + (pop.cycles - results.last_cycle) + write.cycles
    *before, _hidden_by_the_array, before_write, before_store = cost_scalar_code(
        t, binary.executable, binary.tiles, [0] * 3
    )
    code += sum(before) + before_write + before_store
    assert session.report().cycles == t.kernel_launch_cycles + 3 * t.dma_issue_cycles + 2 * transfer + array + code


@pytest.mark.parametrize("cores", [1, 3])
def test_busy_stalled_and_idle_cycles_sum_to_the_total_for_every_unit(cores: int) -> None:
    def model(x, w, rows):
        return torch.zeros(40, 70).index_add(0, rows, (x @ w).softmax(1))

    target = togsim.load_target("small8", {"num_cores": cores})
    inputs = normal(100, 50), normal(50, 70), whole(0, 40, 100)
    report = togsim.run(model, *inputs, target=target, mode="timing").report.to_dict()
    assert len(report["units"]) == cores * 4
    for span in (report, *report["kernels"]):
        for unit in span["units"]:
            parts = [unit["busy"], *unit["stalled"].values(), unit["idle"]]
            assert min(parts) >= 0 and sum(parts) == span["cycles"]
    for kernel in report["kernels"]:
        # The last core to finish is busy or stalled throughout.
        assert min(unit["idle"] for unit in kernel["units"] if unit["unit"] == "vector") == 0
    arrays = [unit["busy"] for unit in report["units"] if unit["unit"].startswith("array")]
    used = report["utilisation"]
    assert used["array_occupancy"] == sum(arrays) / (len(arrays) * report["cycles"]) > used["array"]
    assert used["array"] == 100 * 50 * 70 / (cores * 2 * 8 * 8 * report["cycles"])
