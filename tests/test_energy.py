"""Energy and area of real runs: against published figures, a sum by hand, and themselves."""

import json
import re

import pytest
import torch

import togsim
from tests.manual import ROOT
from togsim_isa_gemmini import ArrayType
from togsim_target import DType


def timed(model, *inputs, target="small8", **settings):
    return togsim.run(model, *inputs, target=togsim.load_target(target, settings), mode="timing").report


def meta(*shape, dtype=torch.bfloat16):
    return torch.empty(shape, dtype=dtype, device="meta")


# Idle, and the least and the most in production, in watts; and the bound on the die. docs/energy.md has the sources.
@pytest.mark.parametrize(
    ("chip", "idle", "least", "most", "bound"), [("tpuv3_chip", 123, 175, 262, 700), ("tpuv4_chip", 90, 121, 192, 600)]
)
def test_whole_chips_are_near_their_published_power_and_area(chip, idle, least, most, bound):
    gemm = timed(torch.mm, meta(8192, 8192), meta(8192, 8192), target=chip)
    stream = timed(torch.add, meta(1 << 26), meta(1 << 26), target=chip)
    assert least < gemm.power_w < 1.5 * most
    assert idle < stream.power_w < gemm.power_w
    assert bound / 2 < gemm.area_mm2.total < bound
    assert gemm.counts["mac_bfloat16"] == 8192**3


def test_every_type_of_the_arrays_has_a_price_and_int8_is_counted_as_such():
    x = meta(32, 32, dtype=torch.int8)
    report = timed(torch._int_mm, x, x)
    assert {name: count for name, count in report.counts.items() if name.startswith("mac")} == {"mac_int8": 32**3}
    assert {f"mac_{DType[each.name].value}_pj" for each in ArrayType} <= report.prices.entries.keys()


def test_the_manuals_sum_by_hand():
    report = timed(torch.mm, torch.ones(8, 8), torch.ones(8, 8), num_systolic_array_per_core=1, process_nm=7)
    section = (
        (ROOT / "docs/energy.md").read_text(encoding="utf-8").partition("## A GEMM by hand")[2].partition("## ")[0]
    )
    rows = [[cell.strip(" `").replace(",", "") for cell in line.split("|")[1:5]] for line in section.splitlines()]
    *terms, total = [row for row in rows if row and re.fullmatch(r"[\d.]+", row[3])]
    assert {name: int(count) for name, count, _, _ in terms[:-2]} == report.counts
    products = [float(count) * float(each) for _, count, each, _ in terms]
    assert products == pytest.approx([float(row[3]) for row in terms], rel=1e-5)
    assert sum(products[:-2]) == pytest.approx(report.energy.dynamic_j * 1e12, rel=1e-5)
    assert [sum(products), float(total[3])] == pytest.approx([report.energy.total_j * 1e12] * 2, rel=1e-5)


def test_components_and_kernels_sum_to_the_total_also_where_layers_are_reused():
    model = torch.nn.Sequential(*(torch.nn.Linear(24, 24) for _ in range(8)))
    settings = {"kernel_launch_cycles": 100_000, "codegen_compiler_optimization": "fusion"}
    report, every = (timed(model, torch.ones(9, 24), **settings, reuse_layers=reuses) for reuses in (True, False))
    data = report.to_dict()
    energy, area = data["energy"], data["area_mm2"]
    sums = [
        sum(energy["by_component"].values()),
        energy["static_j"] + energy["dynamic_j"],
        sum(kernel["energy"]["total_j"] for kernel in data["kernels"]),
        sum(module["energy_j"] for module in data["by_module"].values()),
        data["power_w"] * data["time_ns"] / 1e9,
    ]
    assert sums == pytest.approx([energy["total_j"]] * 5, rel=1e-9)
    assert sum(area["by_component"].values()) == pytest.approx(area["total"])
    assert report.reused and report.counts["mac_float32"] == every.counts["mac_float32"] >= report.macs
    assert any("estimates" in sentence for sentence in report.provenance)


def test_each_core_counts_its_own_work_and_partitions_share_the_static_power():
    x = meta(1 << 16, dtype=torch.float32)
    one, two = (timed(torch.mul, x, x, num_cores=cores) for cores in (1, 2))
    # A ragged last tile is computed whole.
    assert two.kernels[0].cores == 2 and all(
        1 <= each.counts["vector_mul_float32"] / len(x) < 1.05 for each in (one, two)
    )
    settings = {"num_cores": 2, "num_partition": 2, "partition": {"core_0": 0, "core_1": 1}}
    with togsim.Simulator(togsim.load_target("small8", settings), mode="timing") as sim:
        for stream in (0, 1):
            sim.launch(torch.mul, x, x, stream=stream)
    report = sim.report
    assert 0.9 < sum(report.energy_of(each).total_j for each in report.kernels) / report.energy.total_j <= 1 + 1e-9


def test_a_stored_report_needs_no_file_and_can_be_priced_again(tmp_path):
    (table := tmp_path / "table.yml").write_text("dram_hbm2_byte_pj: 0\n")
    x = torch.ones(8, 8)
    plain, cheap = timed(torch.mm, x, x, process_nm=7), timed(torch.mm, x, x, energy_table=table)
    assert cheap.kernels_compiled == 0 and "dram_hbm2_byte_pj" in cheap.provenance[-1]
    table.unlink()
    stored = togsim.Report.from_dict(json.loads(cheap.to_json()))
    again = stored.repriced(energy_table="", process_nm=7)
    assert (stored.energy, again.energy, again.provenance) == (cheap.energy, plain.energy, plain.provenance)


def test_a_plugin_states_its_energy_and_area(tmp_path):
    (plugin := tmp_path / "plugin.py").write_text(
        "import togsim\n"
        "@togsim.instruction(funct7=1, latency_cycles=1, replaces=lambda x: x * x, energy_pj=1000, area_mm2=3)\n"
        "def square(x):\n    return x * x\n"
    )
    plain, plugged = (timed(lambda x: x * x, torch.ones(1024), plugins=files) for files in ([], [plugin]))
    assert plugged.counts["plugin_square"] == 1024 and "vector_mul_float32" not in plugged.counts
    assert plugged.energy.dynamic["vector"] == pytest.approx(1024e-9, rel=0.01)
    assert plugged.area_mm2.by_component["vector"] == pytest.approx(plain.area_mm2.by_component["vector"] + 3)
    plugin.write_text(plugin.read_text().replace("1000", "-1"))
    with pytest.raises(togsim.Error, match=r"plugin\.py:2: square: energy_pj must be a number from 0"):
        timed(torch.neg, torch.ones(8), plugins=plugin)
