"""Sweeps of a graph that is given as text, so without PyTorch."""

import pytest

from togsim_executor import RecordedBinding, RecordedCall, Recording
from togsim_sweep import Grid, Sweep, point
from togsim_target import load_target

GRAPH = """\
def main():
    buffers['x'] = Buffer(f32, 100000)
    inputs = ['x']
    with Group():
        d0 = dim(100000)
        parallel = [d0]
        Store('x', f32, d0, neg(load('x', f32, d0)))
"""
RECORDING = Recording((RecordedCall(GRAPH, {"x": RecordedBinding(0, 0, None)}),))


def test_a_sweep_that_was_stopped_resumes(tmp_path, monkeypatch):
    monkeypatch.setenv("TOGSIM_CACHE_DIR", str(tmp_path))
    timed, time_recording = [], point.time_recording

    def spy(recording, design):
        timed.append(design.target.icnt_latency_cycles)
        return time_recording(recording, design)

    def stop_after_two(done, total):
        if done == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(point, "time_recording", spy)
    sweep = Sweep(load_target("small8"), Grid.checked({"icnt_latency_cycles": [10, 1000, 3000]}), 0, None)
    with pytest.raises(KeyboardInterrupt):
        sweep.rows(lambda _: RECORDING, stop_after_two)
    rows = sweep.rows(lambda _: RECORDING)
    assert timed == [10, 1000, 3000]
    assert rows[0]["cycles"] < rows[1]["cycles"] < rows[2]["cycles"]
