"""Sweeps of a graph that is given as text, so without PyTorch."""

import subprocess
import sys
from pathlib import Path

import pytest

from togsim_executor import RecordedBinding, RecordedCall, Recording
from togsim_sweep import Grid, Sweep, Timer, point, sensitivity
from togsim_target import load_target, load_variants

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

    def spy(recording, design, **options):
        timed.append(design.target.icnt_latency_cycles)
        return time_recording(recording, design, **options)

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


def test_editing_the_energy_table_changes_cached_rows_and_times_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TOGSIM_CACHE_DIR", str(tmp_path / "cache"))
    table, grid = tmp_path / "table.yml", Grid.checked({"dram_channels": [2, 4]})

    def rows(byte_pj):
        table.write_text(f"dram_hbm2_byte_pj: {byte_pj}")
        return Sweep(load_target("small8", {"energy_table": table}), grid, 0, None).rows(lambda _: RECORDING)

    before = rows(10)
    monkeypatch.delattr(point, "time_recording")
    for old, new in zip(before, rows(30), strict=True):
        moved = old["dram_read_bytes"] + old["dram_write_bytes"]
        assert new["energy_j"] - old["energy_j"] == pytest.approx(20e-12 * moved)
        assert new["power_w"] > old["power_w"] and (new["cycles"], new["bound"]) == (old["cycles"], "dram")


def test_sensitivity_finds_the_ports_and_goes_on_past_an_impossible_doubling():
    timer = Timer(load_variants("tpuv3", {"dram_channels": 64, "vpu_vector_length_bits": 512}), 0, None)
    graph = GRAPH.replace("100000", "4000000")
    recording = Recording((RecordedCall(graph, RECORDING.calls[0].bindings),))
    base, rows = sensitivity(timer, lambda _: recording, lambda *_: None)
    by_setting = {row["setting"]: row for row in rows}
    # A second core brings ports of its own.
    assert {row["setting"] for row in rows[:2]} == {"icnt_injection_ports_per_core", "num_cores"}
    ports = by_setting["icnt_injection_ports_per_core"]
    assert (base["bound"], ports["value"]) == ("ports", 32) and rows[2]["speedup"] < 1.02
    assert ports["speedup"] == base["time_ns"] / ports["time_ns"] > 1.7 and ports["energy_ratio"] < 1
    assert by_setting["dram_channels"]["speedup"] == pytest.approx(1, abs=0.01)
    assert by_setting["vpu_spad_size_kb_per_lane"]["also_changes"] == ["core_spad_size_kb=32768"]
    assert [row["setting"] for row in rows if "65536 bits" in row.get("error", "")] == [
        row["setting"] for row in rows[-2:]
    ]
    assert all(row["area_ratio"] > 1 for row in rows[:-2])


def test_no_worker_imports_torch(tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    script = (
        f"import sys; sys.path[:0] = {[str(tmp_path), str(Path(__file__).parent)]}; from test_sweep import *\n"
        "print(Sweep(load_target('small8'), Grid.checked({'dram_channels': [1]}), 1, None).rows(lambda _: RECORDING))"
    )
    assert "'cycles'" in subprocess.check_output([sys.executable, "-c", script], text=True)
