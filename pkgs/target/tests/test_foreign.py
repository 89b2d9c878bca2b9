"""The files of Ramulator, BookSim, PyTorchSim and SCALE-Sim."""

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
        (HBM2 | {"impl": "GDDR6"}, {}, "the DRAM standard GDDR6 is not modelled"),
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


LPDDR5 = {
    "impl": "LPDDR5",
    "org": {"count": [1, 1, 4, 4, 32768, 1024]},
    "channel_width": 16,
    "timing": [6400, 2, 4, 17, 15, 15, 17, 34, 49, 28, 8, 9, 2, 2, 4, 2, 4, 4, 4, 5, 10, 16, 168, 96, 3125, 391,
               1, 0, 8, 2, 1250, 72, 6],
}  # fmt: skip


def test_both_lists_of_lpddr5_and_its_faster_kind(tmp_path):
    def differences(timing):
        read = load_target(chip(tmp_path, LPDDR5 | {"timing": timing}, 32)).to_dict()
        known = load_target(tmp_path / "chip.yml", {"dram_preset": "lpddr5", "dram_channels": 16}).to_dict()
        return {key: read[key] for key in read if read[key] != known[key] and "path" not in key and "preset" not in key}

    full = LPDDR5["timing"]
    assert differences(full) == {}
    assert differences([*full[:2], *full[3:-2]]) == {"dram_bl_max_clocks": 0}
    assert differences([8533, *full[1:-3], 938, 72, 6]) == {"dram_standard": "LPDDR5X", "dram_freq_mhz": 1066}
    assert load_target(tmp_path / "dram.yaml", {"dram_preset": "ddr4"}).dram_rp_all_clocks == 0


def test_hbm3_with_stacks(tmp_path):
    dram = {"impl": "HBM3", "org": {"count": [1, 2, 2, 4, 4, 16384, 256]}, "channel_width": 32}
    timing = [6400, 4, 40, 62, 30, 52, 90, 144, 66, 18, 20, 4, 8, 6, 8, 10, 14, 20, 41, 48, 3, 1120, 0, 0, 0, 0, 12480]
    target = load_target(chip(tmp_path, dram | {"timing": [*timing, 390, 312]}))
    assert (target.dram_stacks, target.dram_bank_groups, target.dram_page_bytes) == (2, 8, 1024)
    clocks = [getattr(target, f"dram_{name}_clocks") for name in ("ccd_r", "rrd_s", "rtw", "faw", "ppd", "rfc", "refi")]
    assert clocks == [6, 8, 41, 48, 3, 1120, 12480]


def written(folder, text, name="chip.yml"):
    (folder / name).write_text(text)
    return folder / name


def test_pytorchsims_defaults_hold_in_its_files_and_not_in_ours(tmp_path):
    def three(target):
        return target.icnt_injection_ports_per_core, target.l2d_hit_latency, target.dram_freq_mhz

    ours = load_target(written(tmp_path, text := "core_freq_mhz: 700\ndram_type: simple\n"))
    assert three(ours) == (16, 10, 940)
    assert three(load_target(written(tmp_path, text + "pytorchsim_timing_mode: 1\n"))) == (1, 1, 700)
    saved = load_target(written(tmp_path, json.dumps(ours.to_dict()), "saved.json"))
    assert saved == ours and not saved.file_notes


def test_long_registers_become_more_units_until_an_override_says_otherwise(tmp_path):
    path = written(tmp_path, "pytorchsim_timing_mode: 1\nvpu_num_lanes: 256\nvpu_vector_length_bits: 512\n")
    target = load_target(path)
    assert (target.vpu_vector_length_bits, target.vpu_mul_units, target.vpu_special_units) == (256, 8, 2)
    assert "twice the vector units" in load_target(target, {"num_cores": 2}).file_notes[0]
    assert load_target(path, {"vpu_vector_length_bits": 128}).file_notes == ()


def test_keys_without_effect_are_noted_and_all_unknown_ones_named(tmp_path):
    text = "pytorchsim_timing_mode: 1\nsram_size: 1\ndram_stats_print_period_cycless: 1\n"
    assert load_target(written(tmp_path, text)).file_notes == (
        "These keys of the hardware file have no effect: sram_size, dram_stats_print_period_cycless.",
    )
    with pytest.raises(
        Error, match=r"yml:4: unknown setting 'num_corez'. Did you mean num_cores\? Also 'xyz' on line 5"
    ):
        load_target(written(tmp_path, text + "num_corez: 2\nxyz: 1\n"))


def test_the_first_json_files(tmp_path):
    chip(tmp_path, HBM2)
    text = """{\n\t"core_freq" : 700, "sram_size":65536, "dram_type": "ramulator2", "dram_latency": 10,
        "dram_config_path": "../configs/dram.yaml", "icnt_latency": 7, "partition": {"core_0":0},}"""
    target = load_target(written(tmp_path, text, "old.json"))
    assert (target.core_freq_mhz, target.icnt_latency_cycles, target.dram_page_bytes) == (700, 7, 256)


def test_a_containers_path_is_found_beside_the_file_or_explained(tmp_path):
    (tmp_path / "memories").mkdir()
    chip(tmp_path / "memories", DDR4)
    path = written(tmp_path, "ramulator_config_path: /container/configs/memories/dram.yaml\n", "mine.yml")
    assert load_target(path).dram_standard == "DDR4" and "was read instead" in load_target(path).file_notes[0]
    (tmp_path / "memories/dram.yaml").unlink()
    with pytest.raises(Error, match=f"put dram.yaml in {tmp_path}/memories, or correct the path"):
        load_target(path)


def anynet(folder, links, settings=""):
    (folder / "links").write_text(links)
    (folder / "net.icnt").write_text(f"topology = anynet;\nnetwork_file = /container/links\n{settings}")
    text = "icnt_type: booksim2\nbooksim_config_path: net.icnt\nicnt_injection_ports_per_core: 1\ndram_channels: 1\n"
    return written(folder, text)


def test_an_anynet_outlives_its_files(tmp_path):
    links = "router 0 node 0 2 router 1 5 router 2\r\n\r\nROUTER 2  router 0 7 // slow\nnode 1 router 1\n"
    target = load_target(anynet(tmp_path, links, "flit_size = 12; routing_delay = 3; speculative = 1"))
    cycles = {(str(link.source), str(link.destination)): link.cycles for link in target.network.links}
    assert [cycles[pair] for pair in (("node 0", "router 0"), ("router 1", "router 0"))] == [2, 5]
    assert [cycles[pair] for pair in (("router 0", "router 2"), ("router 2", "router 0"))] == [1, 7]
    assert (target.router_cycles, target.data_flits) == (3 + 1 + 1, 3)
    assert load_target(tmp_path / "chip.yml", {"icnt_router_cycles": 9}).router_cycles == 9
    (tmp_path / "net.icnt").unlink()
    assert load_target("tpuv3", target.to_dict()) == target
    assert load_target(target, {"icnt_type": "simple"}).network is None


@pytest.mark.parametrize(
    ("links", "settings", "message"),
    [
        ("router 0 node 0\nrouter 1 node 1", "", "no route leads from node 0 to node 1"),
        ("router 0 node 0 node 2", "", "node 1 has 0 routers"),
        ("router 0 node 0 node 1\nrouter 1 node 1", "", "node 1 has 2 routers"),
        ("router 0 node 0", "", "the network has 1 nodes, and needs 2"),
        ("\nrouter 0 node 0 switch 1", "", "links: line 2 has 'switch 1'"),
        ("router 0 node 0 0 node 1", "", "a latency of 0"),
        ("router 0 node 0 node 1", "routing_function = dor", "the routing_function dor is not modelled"),
        ("router 0 node 0 node 1", "subnets = 2", "only one subnet"),
    ],
)
def test_a_flawed_anynet_is_refused(tmp_path, links, settings, message):
    with pytest.raises(Error, match=message):
        load_target(anynet(tmp_path, links, settings))


SCALESIM = """[architecture_presets]
ArrayHeight: 12
ArrayWidth = 20
IfmapSramSzkB: 100
FilterSramSzkB: 100
OfmapSramSzkB: 56
Dataflow : ws
Bandwidth : 10
[run_presets]
InterfaceBandwidth: USER
"""


def test_a_scalesim_configuration(tmp_path):
    target = load_target(written(tmp_path, SCALESIM, "chip.cfg"))
    assert (target.sa_rows, target.sa_cols, target.lanes, target.spad_bytes) == (12, 20, 32, 256 << 10)
    assert target.dram_bytes_per_cycle == 10
    assert "100, 100 and 56 KB" in target.file_notes[0] and "10 words a cycle" in target.file_notes[1]
    (tmp_path / "chip.cfg").write_bytes(SCALESIM.upper().replace("\n", ",\r\n\r\n  ").encode("utf-8-sig"))
    assert load_target(tmp_path / "chip.cfg") == target
    assert load_target(written(tmp_path, SCALESIM.replace(": ws", ": os"), "chip.cfg")).is_output_stationary
    assert load_target(written(tmp_path, SCALESIM.replace("USER", "CALC"), "chip.cfg")).dram_bytes_per_cycle > 1e9


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (": ws", ": is", r"the Dataflow is \(input stationary\) is not modelled"),
        ("ArrayHeight", "ArrayHieght", "it has no ArrayHeight. Is it misspelt as arrayhieght"),
        ("56", "1,024", "OfmapSramSzkB is '1,024', but must be a whole number"),
        ("[run_presets]", "[sparsity]\nSparsitySupport: True", "SparsitySupport is not modelled"),
        ("[run_presets]", "Bandwidth: 3", "option 'bandwidth' in section 'architecture_presets' already exists"),
    ],
)
def test_a_flawed_scalesim_configuration_is_refused(tmp_path, old, new, message):
    with pytest.raises(Error, match=message):
        load_target(written(tmp_path, SCALESIM.replace(old, new), "chip.cfg"))
