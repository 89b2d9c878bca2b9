"""What must hold between cycle counts, whatever the latencies are."""

from collections.abc import Callable

import pytest
import torch
from support import assert_within_bounds, normal, whole

import togsim
from tests.random_workloads import check_laws


def timed(function: Callable[..., torch.Tensor], *shapes: tuple[int, ...], **settings: object) -> togsim.Report:
    inputs = [torch.empty(shape, device="meta") for shape in shapes]
    report = togsim.run(function, *inputs, target=togsim.load_target("tpuv3", settings), mode="timing").report
    assert_within_bounds(report)
    return report


def test_a_large_product_on_ideal_memory_nears_the_peak() -> None:
    report = timed(torch.mm, (4096, 4096), (4096, 4096), dram_type="simple")
    assert report.macs == 4096**3
    assert report.utilisation.array > 0.9


@pytest.mark.parametrize("channels", [4, 16])
def test_a_stream_moves_every_byte_and_is_bound_by_dram(channels: int) -> None:
    report = timed(torch.add, (2**21,), (2**21,), dram_channels=channels)
    assert (report.total.read_bytes, report.total.write_bytes) == (2 * 2**23, 2**23)
    assert report.kernels[0].bound(report.target) == "dram"


@pytest.mark.parametrize("k", [512, 1024])
def test_sub_tiles_let_a_product_start_early(k: int) -> None:
    whole_tiles, pieces = (
        timed(torch.mm, (512, k), (k, 512), codegen_compiler_optimization=chosen) for chosen in ([], ["subtile"])
    )
    assert pieces.cycles < whole_tiles.cycles


def test_a_second_weight_buffer_hides_the_loading_of_weights() -> None:
    single, double = (
        timed(torch.mm, (512, 1024), (1024, 1024), dram_type="simple", sa_weight_buffer_depth=depth) for depth in (1, 2)
    )
    assert double.cycles < single.cycles


def test_fusion_saves_kernels_traffic_and_cycles() -> None:
    apart, fused = (
        timed(lambda a, b: (a @ b).relu(), (512, 128), (128, 512), codegen_compiler_optimization=chosen)
        for chosen in ("none", ["fusion"])
    )
    assert (len(apart.kernels), len(fused.kernels)) == (2, 1)
    assert (apart.total.write_bytes, fused.total.write_bytes) == (2 * 2**20, 2**20)
    assert fused.total.read_bytes < apart.total.read_bytes
    assert fused.cycles < apart.cycles


def test_a_gather_waits_for_its_offsets() -> None:
    """Indices, rows and results cross DRAM one after another, where a copy has only two such steps."""

    def latencies_paid(function: Callable[..., torch.Tensor], *inputs: torch.Tensor) -> int:
        targets = (togsim.load_target("small8", {"dram_type": "simple", "dram_latency": n}) for n in (1000, 2000))
        near, far = (togsim.run(function, *inputs, target=target).report.cycles for target in targets)
        return round((far - near) / 1000)

    assert latencies_paid(lambda x, i: x[i], normal(9, 8), whole(0, 9, 4)) == 3
    assert latencies_paid(torch.neg, normal(4, 8)) == 2


def test_more_bandwidth_never_slows_a_stream() -> None:
    """A change of DRAM keeps the machine code, and so the mapping."""
    for sweep in (
        [{"dram_channels": channels} for channels in (1, 2, 3, 4, 8, 16, 32)],
        [{"dram_type": "simple", "dram_bandwidth_gbps_total": rate} for rate in (50, 100, 400, 401, 1600)],
    ):
        cycles = [timed(torch.add, (2**20,), (2**20,), **settings).cycles for settings in sweep]
        assert cycles == sorted(cycles, reverse=True)
        assert cycles[0] > 5 * cycles[-1]


def test_traffic_falls_towards_the_compulsory_bytes_as_the_scratchpad_grows() -> None:
    reports = [timed(torch.mm, (2048, 2048), (2048, 2048), vpu_spad_size_kb_per_lane=kb) for kb in (8, 32, 128, 1024)]
    traffic = [(report.total.read_bytes + report.total.write_bytes) / (3 * 4 * 2048**2) for report in reports]
    assert traffic == sorted(traffic, reverse=True)
    assert traffic[0] > 3 and 1 <= traffic[-1] < 1.4


def test_two_cores_with_twice_the_channels_nearly_halve_a_product() -> None:
    shapes = (2048, 2048), (2048, 2048)
    assert timed(torch.mm, *shapes).cycles >= 1.7 * timed(torch.mm, *shapes, num_cores=2, dram_channels=32).cycles


def test_a_graph_is_launched_once_however_many_kernels_it_has() -> None:
    free, paid = (
        timed(lambda a: a @ a @ a, (64, 64), dram_type="simple", graph_launch_cycles=cycles) for cycles in (0, 5000)
    )
    assert (len(paid.kernels), paid.cycles - free.cycles) == (2, 5000)


def test_an_epilogue_hides_behind_the_arrays() -> None:
    shapes, ideal = ((2048, 1024), (1024, 2048)), {"dram_type": "simple"}
    plain, fused = timed(torch.mm, *shapes, **ideal), timed(lambda a, b: (a @ b).tanh(), *shapes, **ideal)
    added = fused.total.vector_busy_cycles - plain.total.vector_busy_cycles
    assert fused.cycles - plain.cycles < added / 4


def test_a_vector_bound_kernel_names_the_unit_that_it_waits_for() -> None:
    one, four = (
        timed(lambda x: x / (x / (x / (x + 1) + 1) + 1), (2**20,), dram_type="simple", vpu_div_units=units).kernels[0]
        for units in (1, 4)
    )
    assert one.vector_limit == "div_units"
    assert four.vector_cycles.get("div_units", 0) < one.vector_cycles["div_units"] / 4
    assert 0.95 * one.timing.vector_busy_cycles < sum(one.vector_cycles.values()) <= one.timing.vector_busy_cycles


@pytest.mark.parametrize("seed", range(4))
def test_the_laws_of_a_sweep(seed: int) -> None:
    check_laws(seed)
