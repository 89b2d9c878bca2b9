"""Ramulator and BookSim files, named from a hardware file."""

import json

import pytest

from togsim_target import Error, load_target

HBM2 = {
    "impl": "HBM2",
    "org": {"count": [1, 2, 4, 4, 65536, 32]},
    "channel_width": 64,
    "timing": [1880, 2, 13, 13, 11, 13, 31, 44, 15, 5, 5, 2, 4, 4, 4, 6, 8, 15, 329, 1, 1, 3666, 1, 1064],
}
DDR4 = {
    "impl": "DDR4",
    "org": {"count": [1, 1, 4, 4, 65536, 1024]},
    "channel_width": 64,
    "timing": [3200, 4, 22, 22, 22, 52, 74, 24, 12, 16, 4, 8, 4, 8, 4, 12, 34, 576, 12480, 2, 625],
}


def chip(folder, dram, depth=64, **parts):
    policies = {"scheduler": "FRFCFS", "row_policy": "Open", "addr_mapper": "RoBaRaCoCh", "refresh_manager": "AllBank"}
    controller = {part: {"impl": name} for part, name in (policies | parts).items()}
    controller |= {"dram": dram, "read_buffer_size": depth, "write_buffer_size": depth}
    (folder / "dram.yaml").write_text(json.dumps({"memory_system": {"controllers": [controller]}}))
    (folder / "chip.yml").write_text("ramulator_config_path: dram.yaml\n")
    return folder / "chip.yml"


@pytest.mark.parametrize(("dram", "depth", "preset"), [(HBM2, 64, "hbm2_xor_page256"), (DDR4, 32, "ddr4")])
def test_a_ramulator_file_gives_the_device_that_it_describes(tmp_path, dram, depth, preset):
    path = chip(tmp_path, dram, depth)
    read, known = load_target(path).to_dict(), load_target(path, {"dram_preset": preset}).to_dict()
    assert {key for key in read if read[key] != known[key]} <= {"dram_preset", "ramulator_config_path", "dram_channels"}


def test_a_saved_target_outlives_its_ramulator_file(tmp_path):
    target = load_target(chip(tmp_path, DDR4))
    (tmp_path / "dram.yaml").unlink()
    assert load_target("tpuv3", target.to_dict()) == target
    with pytest.raises(Error, match=r"chip.yml:1: ramulator_config_path: .*dram.yaml: cannot read"):
        load_target(tmp_path / "chip.yml")


@pytest.mark.parametrize(
    ("dram", "parts", "message"),
    [
        (HBM2, {"row_policy": "Closed"}, "the row_policy Closed is not modelled"),
        (HBM2, {"refresh_manager": "PerBank"}, "the refresh_manager PerBank is not modelled"),
        (HBM2 | {"impl": "LPDDR5"}, {}, "the DRAM standard LPDDR5 is not modelled"),
        (HBM2 | {"timing": [1, 2]}, {}, "has 24 numbers, and this one has 2"),
        (HBM2 | {"org": {"preset": "HBM2_8Gb"}}, {}, "it has no 'count'"),
    ],
)
def test_other_controllers_are_refused(tmp_path, dram, parts, message):
    with pytest.raises(Error, match=message):
        load_target(chip(tmp_path, dram, **parts))


def test_only_a_single_stage_butterfly_is_a_crossbar(tmp_path):
    overrides = {"icnt_type": "booksim2", "booksim_config_path": tmp_path / "net.icnt"}
    (tmp_path / "net.icnt").write_text("topology = fly; // topology = mesh\nk = 32\nn = 1\n")
    assert load_target("tpuv3", overrides).icnt_type == "booksim2"
    (tmp_path / "net.icnt").write_text("topology = mesh\nn = 2\n")
    with pytest.raises(Error, match="the topology mesh with n = 2 is not modelled"):
        load_target("tpuv3", overrides)
