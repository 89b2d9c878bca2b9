"""The disk cache: what its keys depend on, and that a run survives its damage."""

from pathlib import Path

import pytest
import torch

import togsim


@pytest.fixture(autouse=True)
def cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("TOGSIM_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def simulate(**overrides: object) -> togsim.Report:
    x = torch.arange(300.0)
    result = togsim.run(torch.add, x, x + 1, target=togsim.load_target("small8", overrides))
    assert torch.equal(result.outputs, 2 * x + 1)
    return result.report


def test_a_second_run_compiles_nothing() -> None:
    cold, warm = simulate(), simulate()
    assert (cold.kernels_compiled, warm.kernels_compiled) == (1, 0)
    assert cold.cycles == warm.cycles


@pytest.mark.parametrize(
    ("setting", "value", "compiled"),
    [("vpu_num_lanes", 16, 1), ("icnt_latency_cycles", 500, 0), ("vpu_add_latency_cycles", 500, 0)],
)
def test_a_setting_rebuilds_only_what_it_affects(setting: str, value: int, compiled: int) -> None:
    base, changed = simulate(), simulate(**{setting: value})
    assert changed.kernels_compiled == compiled
    assert changed.cycles != base.cycles


def test_another_compiler_rebuilds(monkeypatch: pytest.MonkeyPatch) -> None:
    simulate()
    monkeypatch.setattr("togsim_toolchain.cache.build_id", lambda package: "edited")
    assert simulate().kernels_compiled == 1


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-3], lambda data: data[:-1] + b"\xa5"])
def test_a_damaged_entry_is_rebuilt(cache: Path, damage) -> None:
    cycles = simulate().cycles
    for entry in cache.iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    rebuilt = simulate()
    assert (rebuilt.kernels_compiled, rebuilt.cycles) == (1, cycles)
    assert simulate().kernels_compiled == 0


def test_a_cache_that_cannot_be_written_is_named(cache: Path) -> None:
    cache.write_text("a file, where a folder should be")
    with pytest.raises(togsim.Error, match=r"cannot write to the kernel cache .*Set TOGSIM_CACHE_DIR"):
        simulate()
