"""The disk cache: what its keys depend on, and that a run survives its damage."""

from pathlib import Path

import pytest
import torch

import togsim
from togsim_executor import compiler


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


def test_a_larger_scratchpad_reuses_the_binary() -> None:
    assert [simulate(vpu_spad_size_kb_per_lane=kb).kernels_compiled for kb in (32, 64)] == [1, 0]


def test_a_search_does_not_depend_on_the_scratchpads_searched_before(tmp_path, monkeypatch) -> None:
    x = torch.empty(96, 96, device="meta")

    def mapped(name: str, kb: int) -> tuple:
        monkeypatch.setenv("TOGSIM_CACHE_DIR", str(tmp_path / f"{name}{kb}"))
        target = togsim.load_target("small8", {"vpu_spad_size_kb_per_lane": kb, "name": name})
        report = togsim.run(torch.mm, x, x.T, target=target, mode="timing").report
        return report.cycles, [kernel.mapping for kernel in report.kernels]

    # Only targets of one name share what they have searched.
    large, small = mapped("alone", 64), mapped("apart", 3)
    assert large != small
    assert [mapped("rising", 3), mapped("rising", 64)] == [small, large]
    assert [mapped("falling", 64), mapped("falling", 3)] == [large, small]


def test_nearby_clocks_share_a_search_and_not_their_cycles(monkeypatch: pytest.MonkeyPatch) -> None:
    base, searched, optimise = simulate(), [], compiler.optimise
    monkeypatch.setattr(compiler, "optimise", lambda *given: searched.append(given[1].target) or optimise(*given))
    assert simulate(core_freq_mhz=800).cycles < base.cycles < simulate(core_freq_mhz=1100).cycles
    assert not searched
    simulate(core_freq_mhz=1900)
    simulate(core_freq_mhz=1100, codegen_freq_mhz=1100)
    assert [target.core_freq_mhz for target in searched] == [1880, 1100]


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
