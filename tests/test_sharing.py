"""Requests of several streams on one chip."""

import json
import statistics

import pytest
import torch
from support import normal

import togsim

# Either core alone could use all of these channels.
SHARED = togsim.load_target(
    "small32", {"num_cores": 2, "num_partition": 2, "partition": {"core_1": 1}, "dram_channels": 2}
)
X = normal(256, 256)


def double(x):
    return x * 2


def served(*requests: tuple[int, float], mode: str = "timing") -> togsim.Report:
    with togsim.Simulator(SHARED, mode) as sim:
        for stream, at_ns in requests:
            outputs = sim.launch(double, X.clone(), stream=stream, at_ns=at_ns)
            assert outputs is None if mode == "timing" else torch.equal(outputs, X * 2)
        sim.synchronize()
    return sim.report


def test_tenants_run_side_by_side_and_contend_for_dram() -> None:
    (alone,), both = served((0, 0)).requests, served((0, 0), (1, 0), mode="both")
    assert [(request.partition, request.start_ns) for request in both.requests] == [(0, 0), (1, 0)]
    for request in both.requests:
        assert 1.6 < request.latency_ns / alone.latency_ns < 2.4
        assert request.read_bytes == request.write_bytes == X.nbytes
    assert both.requests == served((0, 0), (1, 0)).requests
    assert [{unit.core for unit in kernel.units} for kernel in both.kernels] == [{0}, {1}]
    assert all(unit.idle(both.cycles) >= 0 for unit in both.units)


def test_a_partition_serves_its_streams_in_order_of_arrival() -> None:
    report = served((0, 1e6), (2, 10), (0, 0))
    late, second, first = report.requests
    assert (first.start_ns, second.start_ns) == (0, first.end_ns)
    assert second.latency_ns == second.end_ns - 10
    assert late.start_ns == pytest.approx(1e6, abs=2) and late.end_ns == report.time_ns
    zero, two = report.streams
    assert (zero.requests, zero.read_bytes, two.p99_ns) == (2, 2 * X.nbytes, second.latency_ns)
    assert (zero.p50_ns, zero.p99_ns) == tuple(sorted((first.latency_ns, late.latency_ns)))
    assert togsim.Report.from_dict(json.loads(report.to_json())) == report


def test_a_failed_launch_leaves_the_others_and_the_past_is_refused() -> None:
    sim = togsim.Simulator(SHARED, "timing")
    sim.launch(double, X)
    with pytest.raises(togsim.Error, match="index 9 is out of"):
        sim.launch(torch.nn.Embedding(4, 4), torch.tensor([9]))
    now = sim.report.time_ns
    with pytest.raises(togsim.Error, match="has already run until"):
        sim.launch(double, X, at_ns=now / 2)
    sim.launch(double, X, at_ns=now)
    sim.launch(double, X, stream=1)
    assert [request.start_ns for request in sim.report.requests] == [0, now, now]


@pytest.mark.parametrize("bad", [{"stream": -1}, {"stream": "a"}, {"at_ns": -1}, {"at_ns": float("nan")}])
def test_bad_requests_are_refused(bad: dict) -> None:
    with pytest.raises(togsim.Error, match=f"{next(iter(bad))} is .*, but must be"):
        togsim.Simulator(SHARED).launch(double, X, **bad)


def test_poisson_arrivals_are_seeded_and_exponential() -> None:
    times = togsim.poisson_arrivals(1000, 20_000, seed=3, start_ns=5)
    gaps = [later - earlier for earlier, later in zip([5, *times], times, strict=False)]
    assert min(gaps) > 0
    assert (statistics.mean(gaps), statistics.stdev(gaps)) == pytest.approx((1e6, 1e6), rel=0.03)
    assert times[:9] == togsim.poisson_arrivals(1000, 9, seed=3, start_ns=5) != togsim.poisson_arrivals(1000, 9)
    with pytest.raises(togsim.Error, match="must be a positive number"):
        togsim.poisson_arrivals(0, 1)
