"""DRAM alone, against bounds that follow from its timings."""

import numpy as np
import pytest

from togsim_runtime import replay_dram
from togsim_target import Error, load_target

SEQUENCE = np.arange(1 << 15) * 32
RANDOM = np.random.default_rng(0).integers(0, 1 << 25, 1 << 15) * 32


def device(**settings):
    return load_target("tpuv3", settings)


@pytest.mark.parametrize("model", ["exact", "fast"])
def test_bounds(model):
    def share_of_peak(addresses, **settings):
        return len(addresses) / 16 / replay_dram(device(dram_model=model, dram_refresh=False, **settings), addresses)

    assert 0.97 < share_of_peak(SEQUENCE, dram_bank_map="bgi") < 1
    assert 0.97 < share_of_peak(SEQUENCE, dram_bank_map="hashed") < 1
    # With no row hits, each request takes three clocks of the row command bus.
    assert 0.30 < share_of_peak(RANDOM) < 1 / 3
    # A pitch of one stripe stays on one channel, unless the channel is hashed.
    assert share_of_peak(SEQUENCE * 16, dram_channel_map="linear") < 1 / 16 < share_of_peak(SEQUENCE * 16) / 4


@pytest.mark.parametrize(("preset", "clocks"), [("hbm2_xor", 30), ("ddr4", 49)])
def test_one_read_opens_a_row_and_returns(preset, clocks):
    assert replay_dram(device(dram_preset=preset), [4096], [False]) == clocks


def test_tpuv6e_streams_at_nine_tenths_of_its_peak():
    addresses = np.arange(1 << 20) * 32
    assert len(addresses) / 16 / replay_dram(load_target("tpuv6e"), addresses) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_fast_tracks_exact(seed):
    rng = np.random.default_rng(seed)
    length = rng.choice([1, 3, 8, 20, 64])
    starts = rng.zipf(rng.uniform(1.05, 1.5), 16384 // length) % (1 << 18) * rng.integers(length, 100)
    addresses = (starts[:, None] + np.arange(length)).ravel() * 32
    writes = (rng.random(len(starts)) < rng.choice([0, 0.3])).repeat(length)
    channels = rng.choice([6, 8, 16, 32])
    exact, fast = (
        replay_dram(device(dram_model=m, dram_channels=channels), addresses, writes) for m in ("exact", "fast")
    )
    assert fast == pytest.approx(exact, rel=0.1)


def test_simple_dram_is_latency_and_bandwidth():
    target = device(dram_type="simple", dram_latency=7, dram_bandwidth_gbps_total=0.94 * 64)
    assert replay_dram(target, RANDOM) == len(RANDOM) // 2 + 7
    assert replay_dram(target, []) == 0


@pytest.mark.parametrize(
    ("addresses", "writes", "message"),
    [
        ([0.5], False, "flat array of integers"),
        ([[0]], False, "flat array of integers"),
        ([0, 32], [True], "one for each of 2"),
        ([0], [2], "only True and False"),
        ([-32], False, "outside the"),
        (np.array([1 << 63], np.uint64), False, "dram_rows raises that"),
    ],
)
def test_bad_streams_are_refused(addresses, writes, message):
    with pytest.raises(Error, match=message):
        replay_dram(device(), addresses, writes)
