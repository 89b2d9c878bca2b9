"""The Python face of the engine, on traces built as the driver builds them."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from togsim_runtime import Engine, Job, Trace, trace_header
from togsim_target import PRESET_NAMES, ArrayPort, ArrayTraffic, Error, Target, TileCost, load_target

# The first argument picks the kernel.
SOURCE = """
static togsim_transfer Rows(togsim_int address, togsim_int rows, togsim_int columns, togsim_int pitch,
                            togsim_int flags, togsim_int region) {
  return {address, {1, 1, rows, columns}, {}, {1, 1, rows, columns}, {0, 0, pitch, 1}, 4, 3,
          flags | TOGSIM_DMA_ASYNC, region, -1, 8, region};
}
extern "C" const int togsim_trace_abi = ABI;
extern "C" void togsim_trace(const togsim_host* host, const togsim_int* a) {
  for (togsim_int i = 0; i < a[1]; ++i) {
    if (a[0] == 0) togsim_dma(host, Rows(i * 65536, 128, 128, 128, 0, i % 2));
    if (a[0] == 1) togsim_dma(host, Rows(0, 1024, 16, 0, TOGSIM_DMA_INDIRECT, i % 2));
    if (a[0] == 2) togsim_dma(host, Rows(0, 64, 1, 64, TOGSIM_DMA_STORE, 0));
    if (a[0] == 3) togsim_compute(host, i);
  }
  if (a[2]) togsim_uses(host, 0, 0);
}
"""
STREAM, GATHER, STORE_COLUMN, COMPUTE = range(4)


def build(folder: Path, abi: str = "TOGSIM_TRACE_ABI") -> Path:
    command = [Path(sys.prefix, "bin", "clang-19"), "-xc++", "-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld", "-O1"]
    command += [f"-B{sys.prefix}/bin", "-fno-exceptions", "-w", f"-DABI={abi}", "-", "-o", folder / "trace.so"]
    subprocess.run(command, input=(trace_header() + SOURCE).encode(), check=True)
    return folder / "trace.so"


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return Trace(build(tmp_path_factory.mktemp("trace")))


def run(trace, kernel, steps, target="tpuv3", overrides=None, **options):
    return Engine(load_target(target, overrides)).launch(trace, [kernel, steps, 0], [], "kernel", **options)


@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_a_stream_comes_near_its_bound_and_repeats_exactly(trace, preset):
    target, timing = load_target(preset), run(trace, STREAM, 128, preset)
    ports = target.icnt_injection_ports_per_core * target.dram_req_size_byte
    scratchpad = target.dma_spad_rows_per_cycle * min(target.lanes, 128) * 4
    bound = timing.read_bytes / min(target.dram_bytes_per_cycle, ports, scratchpad)
    assert timing.read_bytes == timing.useful_bytes == timing.fetched_bytes == 128 * 65536
    assert 0.75 < bound / (timing.cycles - target.kernel_launch_cycles) < 1
    assert timing.row_requests == 0 if target.dram_type == "simple" else timing.row_hits > 0.9 * timing.row_requests > 0
    assert run(trace, STREAM, 128, preset) == timing


def test_simple_dram_takes_its_bandwidth_and_latency_from_the_target(trace):
    def cycles(**settings):
        return run(trace, STREAM, 4, overrides={"dram_type": "simple", **settings}).cycles

    assert cycles(dram_latency=530) - cycles() == 500
    assert cycles(dram_bandwidth_gbps_total=0.94 * 64) - cycles() == 4 * 65536 // 64 - 4 * 65536 // 512


def test_a_narrow_store_fetches_more_than_it_uses(trace):
    timing = run(trace, STORE_COLUMN, 1)
    assert (timing.useful_bytes, timing.fetched_bytes, timing.write_bytes, timing.read_bytes) == (256, 2048, 2048, 0)


def test_tiles_keep_their_own_traffic_and_launches_share_a_timeline(trace):
    target = load_target()
    push = (ArrayTraffic(ArrayPort.WEIGHTS, 1, 1, 128, 0, 3), ArrayTraffic(ArrayPort.INPUTS, 1, 1, 16, 4, 5))
    tiles = [TileCost(6, push), TileCost(9), TileCost(2, (ArrayTraffic(ArrayPort.RESULTS, 1, 0, 16, 0, 0),))]
    engine = Engine(target)
    first, second = (engine.launch(trace, [COMPUTE, 3, 0], tiles, "matmul") for _ in range(2))
    weights = 128 // target.sa_weight_rows_per_cycle
    assert first.cycles == target.kernel_launch_cycles + target.tile_call_cycles + weights + 15 + 255 + 2
    assert (first.array_busy_cycles, first.vector_busy_cycles) == (16, 17)
    assert (second.start_cycle, engine.cycle) == (first.cycles, 2 * first.cycles)


def test_switching_weights_leaves_a_gap_between_rows(trace):
    def passes(slot):
        return ArrayTraffic(ArrayPort.WEIGHTS, 0, slot, 8, 0, 0), ArrayTraffic(ArrayPort.INPUTS, 0, slot, 100, 1, 1)

    more_rows, pop = ArrayTraffic(ArrayPort.INPUTS, 0, 1, 50, 1, 1), ArrayTraffic(ArrayPort.RESULTS, 0, 0, 250, 0, 0)
    tiles = [TileCost(2, passes(0)), TileCost(2, (*passes(1), more_rows)), TileCost(1, (pop,))]
    engines = (Engine(load_target("tpuv3", {"sa_switch_cycles": gap})) for gap in (30, 37))
    short, long = (engine.launch(trace, [COMPUTE, 3, 0], tiles, "matmul").cycles for engine in engines)
    assert long - short == 7


def test_a_gather_is_timed_by_its_indices(trace):
    rows = np.random.default_rng(0).integers(0, 1 << 22, 65536)
    ordered = run(trace, GATHER, 64, offsets=np.arange(65536) * 16)
    scattered, unknown = run(trace, GATHER, 64, offsets=rows * 16), run(trace, GATHER, 64)
    assert ordered.read_bytes == scattered.read_bytes == 65536 * 64
    assert scattered.cycles > 2 * ordered.cycles
    assert scattered.row_hits < ordered.row_hits / 10
    assert unknown.cycles == pytest.approx(scattered.cycles, rel=0.05)


def test_an_l2_serves_repeated_rows(trace):
    offsets = np.random.default_rng(0).integers(0, 1000, 16384) * 16 * 4099
    cached = run(trace, GATHER, 16, "tpuv4", offsets=offsets)
    plain = run(trace, GATHER, 16, "tpuv4", {"l2d_type": "nocache"}, offsets=offsets)
    assert cached.read_bytes == len(np.unique(offsets)) * 64 == (cached.l2_requests - cached.l2_hits) * 32
    assert plain.l2_requests == 0
    assert cached.l2_requests / 16 < cached.cycles < 0.75 * plain.cycles


def test_resident_bytes_outlast_a_stream_larger_than_the_l2(trace):
    engine = Engine(load_target("tpuv4", {"l2d_config": "S:16:128:8,32,L:T:m:W:L"}))
    engine.keep_resident(0, 65536)
    hits = [engine.launch(trace, [STREAM, 16, 0], [], "stream").l2_hits for _ in range(2)]
    assert hits == [0, 65536 // 32]
    with pytest.raises(Error, match="enlarge l2d_config"):
        engine.keep_resident(1 << 20, 1 << 18)
    with pytest.raises(Error, match="set l2d_type to datacache"):
        Engine(load_target()).keep_resident(0, 64)


@pytest.mark.parametrize(
    ("offsets", "message"),
    [
        (np.zeros(1023, np.int64), "needs 1024 offsets, and only 1023"),
        (np.zeros(0, np.int64), "needs 1024 offsets, and only 0"),
        (np.zeros(1025, np.int64), "1 of the offsets given belong to no indirect transfer"),
        (np.zeros(1024, np.int32), "flat int64 array"),
        (np.full(1024, -1), "negative DRAM address"),
    ],
)
def test_wrong_offsets_are_refused(trace, offsets, message):
    with pytest.raises(Error, match=message):
        run(trace, GATHER, 1, offsets=offsets)


def test_a_missing_wait_names_the_kernel_and_ends_the_timeline(trace):
    engine = Engine(load_target())
    with pytest.raises(Error, match=r"kernel relu: missing wait: a tile reads scratchpad region 0 .* tag 0"):
        engine.launch(trace, [STREAM, 1, 1], [], "relu")
    with pytest.raises(Error, match="after kernel relu failed"):
        engine.launch(trace, [STREAM, 1, 0], [], "next")


def test_a_tile_without_a_cost_is_refused(trace):
    with pytest.raises(Error, match="compute tile 0 is out of range"):
        run(trace, COMPUTE, 2)


def test_foreign_libraries_are_refused(tmp_path):
    with pytest.raises(Error, match="has trace ABI 99"):
        Trace(build(tmp_path, "99"))
    (tmp_path / "text.so").write_text("text")
    with pytest.raises(Error, match="is not a trace library"):
        Trace(tmp_path / "text.so")


def test_each_core_gets_its_number_and_its_own_offsets(trace):
    engine = Engine(load_target("tpuv3", {"num_cores": 2}))
    # The number is the argument that makes the trace forget its wait, so only the second core fails.
    with pytest.raises(Error, match="kernel second: missing wait"):
        engine.launch(trace, [STREAM, 1], [], "second", cores=2)
    engine = Engine(load_target("tpuv3", {"num_cores": 3}))
    offsets = [np.zeros(1024, np.int64), np.arange(1024) * 16 + 1]
    timing = engine.launch(trace, [GATHER, 1, 0], [], "gather", cores=2, offsets=offsets)
    assert timing.read_bytes == (2 * 1024 + 2 * 1024 + 1) * 32
    assert {unit.core for unit in timing.units} == {0, 1}
    with pytest.raises(Error, match="asks for 4 cores, and partition 0 has 3"):
        engine.launch(trace, [STREAM, 1, 0], [], "wide", cores=4)


def test_stall_causes_and_tracks_come_back_by_name(trace: Trace) -> None:
    target = load_target("tpuv3", {"num_systolic_array_per_core": 1})
    ((_, timing),) = Engine(target).run({0: [Job(trace, [STREAM, 2, 0], [], "stream", track_spans=8)]})
    vector, dma, array = timing.units
    assert (vector.unit, dma.unit, array.unit) == ("vector", "dma", "array0")
    launch, issue = target.kernel_launch_cycles, 2 * target.dma_issue_cycles
    load = timing.cycles - launch - issue
    assert vector.stalled == {"launch": launch, "issue": issue, "load": load, "store": 0, "array": 0}
    assert list(dma.stalled) == ["setup", "dependency", "memory"]
    assert (dma.stalled["setup"], dma.stalled["dependency"]) == (target.dma_setup_cycles, 0)
    assert array.stalled == {"memory": 0, "weights": 0, "core": 0}
    (track,) = timing.tracks
    assert (track.unit, track.spans[:, 3].tolist()) == ("load", [65536, 65536])


def test_a_missing_setting_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    target = load_target("tpuv3")
    settings = target.to_dict()
    del settings["dma_setup_cycles"]
    monkeypatch.setattr(Target, "to_dict", lambda _: settings)
    with pytest.raises(Error, match=r"^target tpuv3: the setting dma_setup_cycles is missing"):
        Engine(target)


def test_engines_on_several_threads_agree(trace: Trace) -> None:
    with ThreadPoolExecutor(4) as pool:
        timings = list(pool.map(lambda _: run(trace, GATHER, 64), range(8)))
    assert timings == 8 * [run(trace, GATHER, 64)]


@pytest.mark.parametrize("cores", [1, 2])
def test_ctrl_c_stops_a_kernel_that_would_run_for_years(trace, cores):
    engine = Engine(load_target("tpuv3", {"num_cores": 2}))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        engine.launch(trace, [STORE_COLUMN, 1 << 50, 0], [], "endless", cores=cores)
    signal.signal(signal.SIGINT, previous)
    with pytest.raises(Error, match="after kernel endless failed or was interrupted"):
        engine.launch(trace, [STREAM, 1, 0], [], "next")
