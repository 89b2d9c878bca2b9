"""A sweep gives the same rows wherever it runs, and outlives a worker's death and its own."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pytest
import torch
from distributed import Client, LocalCluster

import togsim
from togsim_sweep import Exploration, Goals, Grid, Sweep, Timer
from togsim_target import load_variants

GRID = {"vpu_num_lanes": [8, 16, 32], "num_systolic_array_per_core": [1, 2], "dram_channels": [2, 4, 8, 16]}
MODEL = torch.nn.Sequential(torch.nn.Linear(96, 80), torch.nn.ReLU())
INPUTS = (torch.ones(40, 96),)


@pytest.fixture(scope="module")
def expected(tmp_path_factory: pytest.TempPathFactory) -> list[dict]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOGSIM_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        rows = togsim.sweep(MODEL, INPUTS, target="small8", grid=GRID, workers=0, details=True)
    assert len({row["cycles"] for row in rows}) > 12
    return rows


@pytest.fixture(autouse=True)
def empty_cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TOGSIM_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def cluster(tmp_path: Path) -> Iterator[tuple[str, list[subprocess.Popen]]]:
    """A scheduler on loopback, and two workers that have a cache each, as on two machines."""
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--no-nanny"]
        command += ["--nthreads=1", "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        caches = [{"TOGSIM_CACHE_DIR": str(tmp_path / name)} for name in "ab"]
        workers = [subprocess.Popen(command, env=os.environ | cache) for cache in caches]
        try:
            with Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_local_workers(expected: list[dict]) -> None:
    assert togsim.sweep(MODEL, INPUTS, target="small8", grid=GRID, workers=2, details=True) == expected


def test_a_scheduler_that_loses_a_worker_halfway(expected: list[dict], cluster: tuple) -> None:
    address, workers = cluster

    def kill_halfway(done: int, total: int) -> None:
        if done == total // 2:
            workers[0].kill()

    study = Sweep(togsim.load_target("small8"), Grid.checked(GRID), None, address)
    assert study.rows(togsim.record_call(MODEL, INPUTS, (__file__, 1), False), kill_halfway) == expected
    assert (workers[0].wait(), workers[1].poll()) == (-signal.SIGKILL, None)


def test_a_search_takes_the_same_path_wherever_it_runs(cluster: tuple, tmp_path: Path, monkeypatch) -> None:
    search = Exploration(Grid.checked(GRID), Goals(("time_ns", "area_mm2")), trials=21, batch=4)
    model, found = togsim.record_call(MODEL, INPUTS, (__file__, 1), False), []
    for number, place in enumerate([(0, None), (2, None), (None, cluster[0])]):
        monkeypatch.setenv("TOGSIM_CACHE_DIR", str(tmp_path / str(number)))
        found.append(search.rows(Timer(load_variants("small8"), *place), model, lambda *_: None))
    assert found[0] == found[1] == found[2] and not any("error" in row for row in found[0])


def test_a_script_needs_no_main_guard_and_resumes_after_a_kill(expected: list[dict], tmp_path: Path) -> None:
    script = tmp_path / "script.py"
    script.write_text(
        "import torch, togsim\n"
        "model = torch.nn.Sequential(torch.nn.Linear(96, 80), torch.nn.ReLU())\n"
        f"print(togsim.sweep(model, (torch.ones(40, 96),), target='small8', grid={GRID}, details=True))"
    )

    def saved() -> dict[Path, int]:
        entries = (tmp_path / "cache").glob("[!.]*")
        return {entry: entry.stat().st_ino for entry in entries if b"array_utilisation" in entry.read_bytes()[:300]}

    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as first:
        while first.poll() is None and not saved():
            time.sleep(0.05)
        first.kill()
        # Its workers hold the pipe open until they have ended too.
        first.communicate(timeout=60)
    before = saved()
    assert 0 < len(before) < 24
    assert subprocess.check_output([sys.executable, script], text=True) == f"{expected}\n"
    assert before.items() < saved().items()
