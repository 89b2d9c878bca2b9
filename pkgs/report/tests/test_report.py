import io
import json

import pytest
from attrs import evolve

from togsim_report import HostSeconds, Kernel, Report, Timing, print_report
from togsim_target import Error, load_target

# 64 MACs and 10 bytes a cycle, and a cycle a nanosecond.
TARGET = load_target(
    "small8",
    {"core_freq_mhz": 1000, "num_systolic_array_per_core": 1, "dram_type": "simple", "dram_bandwidth_gbps_total": 10},
)
IDLE = Timing(
    start_cycle=0,
    cycles=1000,
    read_bytes=0,
    write_bytes=0,
    row_hits=0,
    row_requests=0,
    array_busy_cycles=0,
    vector_busy_cycles=0,
    dma_wait_cycles=0,
)
PRODUCT = Kernel(
    name="mm_0",
    ops=("mm",),
    source="[bold]a[/x]:smile:.py:3",
    macs=32_000,
    timing=evolve(IDLE, read_bytes=1000, array_busy_cycles=900, row_hits=3, row_requests=4),
)
COPY = Kernel(
    name="copy_1",
    ops=("clone",),
    source="a.py:4",
    macs=0,
    timing=evolve(IDLE, start_cycle=1000, read_bytes=4000, write_bytes=4000, vector_busy_cycles=200),
)
TIMED = Report(
    target=TARGET,
    mode="both",
    cycles=2000,
    kernels=(PRODUCT, COPY),
    kernels_compiled=1,
    host_seconds=HostSeconds(capture=1.5),
)
UNTIMED = evolve(TIMED, mode="functional", cycles=None, kernels=(evolve(PRODUCT, timing=None),))


def printed(report: Report) -> str:
    text = io.StringIO()
    print_report(report, text)
    return text.getvalue()


def test_totals_follow_from_the_kernels() -> None:
    data = TIMED.to_dict()
    assert (data["schema_version"], data["cycles"], data["time_ns"], data["macs"]) == (1, 2000, 2000, 32_000)
    assert data["dram"] == {
        "read_bytes": 5000,
        "write_bytes": 4000,
        "row_hit_rate": 0.75,
        "l2_hit_rate": None,
        "useful_bytes": 0,
        "fetched_bytes": 0,
        "prefetched_bytes": 0,
    }
    assert data["utilisation"] == pytest.approx({"array": 0.25, "vector": 0.1, "dram": 0.45, "array_occupancy": 0.45})
    assert [(kernel["start_cycle"], kernel["bound"]) for kernel in data["kernels"]] == [(0, "array"), (1000, "dram")]


def test_a_kernel_that_keeps_nothing_busy_is_bound_by_latency() -> None:
    assert evolve(COPY, timing=evolve(IDLE, vector_busy_cycles=499)).bound(TARGET) == "latency"
    assert evolve(COPY, timing=evolve(IDLE, vector_busy_cycles=500)).bound(TARGET) == "vector"


def test_what_was_not_timed_is_none_and_never_zero() -> None:
    data = UNTIMED.to_dict()
    assert data["cycles"] is data["time_ns"] is data["dram"]["read_bytes"] is data["kernels"][0]["cycles"] is None
    assert data["kernels"][0].keys() == TIMED.to_dict()["kernels"][0].keys()
    assert "not simulated" in printed(UNTIMED)


@pytest.mark.parametrize("report", [TIMED, UNTIMED, evolve(TIMED, cycles=0, kernels=())])
def test_json_loads_back(report: Report) -> None:
    assert Report.from_dict(json.loads(report.to_json())) == report


@pytest.mark.parametrize(
    ("data", "message"),
    [({"schema_version": 2}, "schema version 2"), ({"schema_version": 1}, "lacks the key 'target'"), ([], "no togsim")],
)
def test_other_data_is_refused(data: dict, message: str) -> None:
    with pytest.raises(Error, match=message):
        Report.from_dict(data)


def test_the_table_shows_each_kernel_and_the_totals() -> None:
    lines = [line.split() for line in printed(TIMED).splitlines()]
    assert ["copy_1", "a.py:4", "1,000", "50.0%", "0%", "20%", "80%", "dram"] in lines
    assert ["Total", "time", "2.000", "us", "(2,000", "cycles)"] in lines


def test_the_users_text_is_not_markup() -> None:
    assert PRODUCT.source in printed(TIMED)
