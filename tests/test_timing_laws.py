"""What must hold between cycle counts, whatever the latencies are."""

from collections.abc import Callable

import pytest
import torch
from support import assert_within_bounds, normal, whole

import togsim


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


def test_sub_tiles_let_a_product_start_early() -> None:
    whole_tiles, pieces = (
        timed(torch.mm, (512, 1024), (1024, 512), codegen_compiler_optimization=chosen) for chosen in ([], ["subtile"])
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
