"""The estimate of DRAM's rate follows where a tile's requests fall."""

import math

from togsim_cost_model.dram_rate import Streams, share_of_peak
from togsim_target import CompilerTarget, load_target


def share(run_bytes, pitch=None, **settings):
    target = load_target("tpuv3", settings).only(CompilerTarget)
    return share_of_peak(run_bytes, [(pitch, 4096)] if pitch else [], Streams(), target)


def test_a_stream_nears_the_peak_and_scattered_requests_do_not():
    assert 0.85 < share(math.inf) < 1
    assert share(32) < share(math.inf) / 2


def test_a_pitch_that_stays_in_one_bank_is_slower_than_one_that_does_not():
    assert share(256, 1 << 20) < share(256, 512) / 2


def test_a_memory_without_banks_has_no_slow_pattern():
    assert share(32, 1 << 20, dram_type="simple") == 1
