"""Presets, overrides and hardware files."""

import json
import math
import re
from pathlib import Path

import pytest
import yaml

from togsim_target import PRESET_NAMES, CompilerTarget, Error, load_target, load_variants


def write(folder: Path, text: str | bytes) -> Path:
    (folder / "chip.yml").write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / "chip.yml"


def aliases(levels: int, width: int) -> str:
    lines = (f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * width)}]" for level in range(1, levels))
    return "\n".join(["a0: &a0 [x]", *lines])


def test_presets_have_their_published_peaks():
    v3, v4, v6e = load_target(), load_target("tpuv4"), load_target("tpuv6e")
    assert (v3.peak_macs_per_cycle, v3.dram_bytes_per_cycle, v3.vlen_bits, v3.spad_bytes) == (
        32768,
        512,
        32768,
        1 << 24,
    )
    assert v4.l2.sets * v4.l2.ways * v4.l2.line_bytes * v4.dram_channels == 128 << 20
    assert round(2 * v6e.peak_macs_per_cycle * v6e.core_freq_mhz / 1e6) == 918
    assert round(v6e.dram_bytes_per_cycle * v6e.core_freq_mhz / 1e3) == 1638
    assert (v6e.spad_bytes, v6e.dram_capacity_bytes) == (128 << 20, 32 << 30)


@pytest.mark.parametrize("preset", PRESET_NAMES)
@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"dram_preset": "ddr4_bgi", "dram_channels": 2, "l2d_type": "nocache", "partition": "{core_0: 0}"},
        {"dram_type": "simple", "dram_bandwidth_gbps_total": 1e-2, "codegen_compiler_optimization": "none"},
    ],
)
def test_a_saved_target_loads_again(tmp_path, preset, overrides):
    target = load_target(preset, overrides)
    for dump in (json.dumps, yaml.safe_dump):
        assert {load_target(write(tmp_path, dump(target.to_dict())))} == {target}
    assert load_target("tpuv2", target.to_dict()) == target


def test_overrides_may_be_text():
    text = {"vpu_num_lanes": " 32", "core_freq_mhz": "1.5e3", "dram_refresh": "off"}
    typed = {"vpu_num_lanes": 32, "core_freq_mhz": 1500, "dram_refresh": False}
    assert load_target("tpuv3", text) == load_target("tpuv3", typed) != load_target("tpuv3")


def test_derived_settings_follow_overrides_unless_given(tmp_path):
    target = load_target("tpuv6e", {"vpu_num_lanes": 32, "sa_cols": 16, "core_freq_mhz": 500})
    assert (target.sa_rows, target.sa_cols, target.core_spad_size_kb, target.icnt_freq_mhz) == (32, 16, 32 * 512, 500)
    path = write(tmp_path, "vpu_num_lanes: 16\ncore_spad_size_kb: 1024\n")
    assert load_target(path).vpu_spad_size_kb_per_lane == 64
    assert load_target(path, {"vpu_spad_size_kb_per_lane": 8}).core_spad_size_kb == 128


def test_simple_dram_is_ideal_until_it_is_given_a_bandwidth(tmp_path):
    assert load_target("tpuv3", {"dram_type": "simple"}).dram_bytes_per_cycle == math.inf
    path = write(tmp_path, "dram_type: simple\ncore_freq_mhz: 1000\ndram_bandwidth_gbps_total: 100\n")
    assert load_target(path).dram_bytes_per_cycle == 100
    assert load_target(path, {"dram_bandwidth_gbps_per_channel": 2}).dram_bytes_per_cycle == 32
    assert load_target(path, {"dram_preset": "ddr4"}).dram_bytes_per_cycle == 25.6


def test_a_dram_preset_leaves_nothing_of_the_device_before_it():
    ours, default = load_target("tpuv6e", {"dram_preset": "hbm2_xor"}).to_dict(), load_target().to_dict()
    assert {key for key in ours if key.startswith("dram_") and ours[key] != default[key]} == {
        "dram_preset",
        "dram_rows",
    }


def test_an_override_means_what_the_same_line_means_in_a_file(tmp_path):
    assert load_target("tpuv3", {"dram_channels": 8}).only(CompilerTarget).dram_channels == 8
    stored = load_target(write(tmp_path, "dram_channels: 8\ntiling_dram: {dram_channels: 16}"))
    assert stored == load_target(write(tmp_path, "dram_channels: 8"))


@pytest.mark.parametrize("overrides", [{}, {"vpu_num_lanes": 32, "core_freq_mhz": 500}, {"dram_preset": "hbm2_lin"}])
def test_a_target_takes_overrides_as_its_preset_does(overrides):
    assert load_target(load_target("tpuv6e"), overrides) == load_target("tpuv6e", overrides)


def test_optimizations():
    target = load_target("tpuv3", {"codegen_compiler_optimization": "subtile,fusion"})
    assert [target.optimizes(name) for name in ("fusion", "prologue", "subtile")] == [True, False, True]


def test_peaks_count_every_core_and_kernels_fit_every_partition():
    target = load_target("tpuv3", {"num_cores": 5, "num_partition": 3, "partition": {"core_1": 2, "core_4": 2}})
    assert (target.peak_macs_per_cycle, target.kernel_cores) == (5 * 32768, 2)
    assert target.partitions == {0: (0, 2, 3), 2: (1, 4)}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"vpu_lanes": 8}, "unknown setting 'vpu_lanes'. Did you mean vpu_num_lanes?"),
        ({"vpu_num_lanes": 48}, "vpu_num_lanes is 48, but must be a power of two"),
        ({"vpu_num_lanes": 512}, "a RISC-V vector register has 128 to 65536 bits"),
        ({"dram_channels": True}, "must be a plain number"),
        ({"dram_channels": 2.5}, "must be a whole number"),
        ({"dram_channels": 0}, "must be from 1 to 1024"),
        ({"core_freq_mhz": math.nan}, "must be from 1 to 100000"),
        ({"core_freq_mhz": "1,050"}, "no unit or thousands separator"),
        ({"sa_rows": 256}, "at most vpu_num_lanes (128)"),
        ({"core_spad_size_kb": 1024, "vpu_spad_size_kb_per_lane": 128}, "vpu_spad_size_kb_per_lane is 16384"),
        ({"core_spad_size_kb": 1000}, "must be a multiple of the 128 lanes"),
        ({"vpu_spad_size_kb_per_lane": 1}, "holds no tile beside the stack; raise it to at least 2"),
        ({"dram_model": "exat"}, "Did you mean exact?"),
        ({"dram_latency": 200}, "would have no effect on dram_type ramulator2"),
        ({"dram_num_partitions": 3}, "must divide dram_channels (16)"),
        ({"dram_refi_clocks": 330}, "leaves no time between refreshes"),
        ({"core_type": ["ws_mesh", "stonne"]}, "stonne is a sparse core"),
        ({"num_stonne_per_core": 8}, "a sparse core, which is not modelled"),
        ({"partition": {"core_1": 0}}, "partition names core_1, but num_cores is 1"),
        ({"codegen_mapping_strategy": "external"}, "which needs a codegen_external_mapping_file"),
        ({"vpu_unsupported": "[xor:int3]"}, "float64. Did you mean int32?"),
        ({"plugins": 3}, "must be a list of Python files"),
        ({"icnt_type": "booksim2"}, "needs a booksim_config_path"),
        ({"l2d_type": "datacache", "l2d_config": "big"}, "l2d_config: 'big' is not of the form"),
        ({"l2d_type": "datacache", "l2d_config": "S:8:128:4,32,L:T:m:W:P"}, "set index function 'P' is not modelled"),
        ({"l2d_type": "datacache", "dram_preset": "ddr4"}, "give the cache sectors of that size"),
    ],
)
def test_bad_overrides_are_refused(overrides, message):
    with pytest.raises(Error, match=f"^tpuv3 with overrides: .*{re.escape(message)}"):
        load_target("tpuv3", overrides)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("num_cores: 1\n\nnum_cores: 1\n", "chip.yml:3: num_cores is given twice"),
        ("# lanes\nvpu_num_lanes:\n", "chip.yml:2: vpu_num_lanes is empty"),
        ("dram_channels: 1:30\n", "chip.yml:1: dram_channels is '1:30'"),
        ("partition:\n\tcore_0: 0\n  core_1: 0\n", "indent with spaces, not tabs"),
        ("- num_cores\n", "expected one YAML document"),
        ("", "expected one YAML document"),
        ("a: &a [*a]\n", "chip.yml:1: the alias *a is inside its own value"),
        pytest.param("#" * (1 << 20) + "\n", "at most 1 MiB", id="large"),
        pytest.param("a: " + "[" * 31 + "]" * 31, "unknown setting 'a'", id="32 levels"),
        pytest.param("a: " + "[" * 32 + "]" * 32, "at most 32 levels deep", id="33 levels"),
        pytest.param(aliases(40, 1), "chip.yml:32: settings may nest at most 32", id="deep aliases"),
        pytest.param(aliases(12, 9), "at most 50,000 values, with aliases written out", id="wide aliases"),
        (b"\x7fELF\x00\x01", "not YAML text"),
    ],
)
def test_bad_files_are_refused(tmp_path, text, message):
    with pytest.raises(Error, match=re.escape(message)):
        load_target(write(tmp_path, text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_load_as_people_save_them(tmp_path, encoding):
    text = '---\r\n# café\r\ndram_channels:\t010\r\ndram_type: Simple \r\ncore_freq_mhz:\xa0"700"\r\n'
    target = load_target(
        write(tmp_path, text.replace("\xa0", " " if encoding == "cp1252" else "\xa0").encode(encoding))
    )
    assert (target.name, target.dram_channels, target.dram_type, target.core_freq_mhz) == ("chip", 10, "simple", 700)


def test_an_unknown_target_names_the_presets():
    with pytest.raises(Error, match=r"none of the presets tpuv2, .* Did you mean tpuv6e\?"):
        load_target("tpuv6")


def test_a_total_size_of_the_scratchpad_overrides_a_preset_and_stays_as_the_lanes_change():
    both = load_target("tpuv3", {"core_spad_size_kb": 1024, "vpu_num_lanes": 32})
    assert both.vpu_spad_size_kb_per_lane == 32
    variants = load_variants("tpuv3", {"core_spad_size_kb": 1024})
    assert variants({"vpu_num_lanes": 32}) == both == load_target(load_target(), both.to_dict())
    assert variants({"vpu_spad_size_kb_per_lane": 16}).core_spad_size_kb == 2048


def test_the_manual_lists_every_setting():
    listed = re.findall(r"`(\w+)`", Path("docs/hardware.md").read_text(encoding="utf-8"))
    assert load_target().to_dict().keys() - listed == set()


def test_a_files_plugins_need_the_users_consent(tmp_path):
    (tmp_path / "chip.yml").write_text("plugins: [extra.py]\n")
    with pytest.raises(Error, match="--allow-plugins"):
        load_target(tmp_path / "chip.yml")
    assert load_target(tmp_path / "chip.yml", allow_plugins=True).plugins == (str(tmp_path / "extra.py"),)
    assert load_target(tmp_path / "chip.yml", {"plugins": ""}).plugins == ()
