"""The table, as built in and as users replace it, and the laws that energy and area follow."""

import re
from pathlib import Path
from typing import get_args

import pytest
from attrs import fields

from togsim_energy import InstructionCost, Meter, Prices, read_replacements
from togsim_energy.table import built_in_entries
from togsim_target import Error, Target, load_target


def meter(instructions=(), **settings):
    target = load_target("tpuv4", settings)
    return Meter(target, Prices.of(target, read_replacements(target), instructions))


@pytest.fixture
def entries(tmp_path):
    def entries(text, process_nm=7, encoding="utf-8"):
        (tmp_path / "mine.yml").write_bytes(text.encode(encoding))
        target = load_target("tpuv4", {"energy_table": tmp_path / "mine.yml", "process_nm": process_nm})
        return Prices.of(target, read_replacements(target)).entries

    return entries


def test_every_entry_has_a_source_and_is_in_the_manual():
    listed = re.findall(r"`(\w+)`", Path("docs/energy.md").read_text(encoding="utf-8"))
    assert [key for key, entry in built_in_entries().items() if not entry.source or key not in listed] == []


def test_every_dram_standard_has_a_price():
    for standard in get_args(fields(Target).dram_standard.type):
        assert f"dram_{standard.lower()}_byte_pj" in built_in_entries()


def test_nodes_follow_a_power_law_and_dram_does_not():
    assert [meter(process_nm=nm).price("vector_add_float32")[1] for nm in (7, (7 * 45) ** 0.5, 45)] == pytest.approx(
        [0.38, (0.38 * 0.9) ** 0.5, 0.9]
    )
    areas = [meter(process_nm=nm).area.total for nm in (3, 7, 16, 90)]
    assert areas == sorted(set(areas))
    assert meter(process_nm=3).price("dram_read_byte") == meter(process_nm=90).price("dram_write_byte")


def test_sram_costs_follow_the_size_and_macs_the_type():
    costs = [meter(vpu_spad_size_kb_per_lane=kb).price("scratchpad_byte")[1] * 8 for kb in (4, 8, 32, 256, 1024, 4096)]
    assert costs == pytest.approx([7.5, 7.5, 8.5, 10.66, 14, 20.68], abs=0.01)
    macs = [meter().price(f"mac_{name}") for name in ("int8", "bfloat16", "float16", "float32")]
    assert macs == sorted(set(macs)) and {component for component, _ in macs} == {"array"}
    with pytest.raises(Error, match="no entry mac_float128_pj"):
        meter().price("mac_float128")


@pytest.mark.parametrize(
    ("key", "component"),
    [
        *(
            (f"vpu_{kind}_units", "vector")
            for kind in ("add", "mul", "div", "convert", "memory", "cross_lane", "special")
        ),
        ("vpu_vector_length_bits", "vector"),
        ("num_systolic_array_per_core", "array"),
        ("sa_weight_buffer_depth", "array"),
        ("vpu_spad_size_kb_per_lane", "scratchpad"),
        ("dma_spad_rows_per_cycle", "dma"),
        ("icnt_injection_ports_per_core", "interconnect"),
        ("dram_channels", "l2"),
        ("dram_channels", "dram"),
        ("num_cores", "array"),
    ],
)
def test_no_resource_is_free(key, component):
    base, doubled = meter(), meter(**{key: 2 * getattr(load_target("tpuv4"), key)})
    assert doubled.area.by_component[component] > base.area.by_component[component]
    assert doubled.idle_w[component] > base.idle_w[component]


def test_a_plugins_instruction_costs_what_it_states_or_else_a_special_unit():
    stated, silent = meter([InstructionCost("f", 5, 2)], num_cores=2), meter([InstructionCost("f")])
    assert (stated.price("plugin_f"), silent.price("plugin_f")) == (
        ("vector", 5),
        silent.price("vector_special_float32"),
    )
    assert stated.area.by_component["vector"] == pytest.approx(meter(num_cores=2).area.by_component["vector"] + 4)
    assert silent.area == meter(vpu_special_units=2).area


@pytest.mark.parametrize(
    ("text", "at_7", "at_45"),
    [
        ("mac_int8_pj: 3", 3, 3),
        ("mac_int8_pj: {value: 1e-1, source: mine}", 0.1, 0.1),
        ("mac_int8_pj:\r\n  45 NM: 2.14  # twice the table's\r\n", 0.85, 2.14),
        ("mac_int8_pj: {45nm: 9, 16nm: 2, 7nm: 1}", 1, 9),
        ("mac_int8_pj: {16nm: 0, 45nm: 2}", 0, 2),
        ("mac_int8_pj: 0", 0, 0),
    ],
)
def test_a_file_replaces_only_its_entries(entries, text, at_7, at_45):
    assert (entries(text)["mac_int8_pj"], entries(text, 45, "utf-16")["mac_int8_pj"]) == pytest.approx((at_7, at_45))
    assert entries(text)["mac_bfloat16_pj"] == pytest.approx(0.98)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mac_int8: 1", "2: unknown entry 'mac_int8'. Did you mean mac_int8_pj?"),
        ("mac_int8_pj: -1", "2: mac_int8_pj is -1, but must not be negative"),
        ("mac_int8_pj:\n  7nm: 1\n  45nm: -0.5", "4: mac_int8_pj is -0.5"),
        ("mac_int8_pj:\n  valeu: 1", "3: mac_int8_pj has the unknown key 'valeu'"),
        ("mac_int8_pj: {value: 1, 7nm: 1}", "2: mac_int8_pj needs either"),
        ("mac_int8_pj: {7nm: 1, 7.0nm: 2}", "2: mac_int8_pj gives 7.0nm twice"),
        *((f"mac_int8_pj: {bad}", "2: mac_int8_pj is .* a plain number") for bad in ("", "1 pJ", "0,5", ".nan", "[1]")),
        ("mac_int8_pj: 1e999", "2: mac_int8_pj is 1e999, but must be 0, or from"),
        ("dma_um2: 2", "2: dma_um2 is given twice"),
    ],
)
def test_a_faulty_entry_is_refused_with_its_line(entries, text, message):
    with pytest.raises(Error, match=f"mine.yml:{message}"):
        entries(f"dma_um2: 1\n{text}")
