"""The presets of whole chips have the published sizes, and each target says whether it has been validated."""

import pytest

from togsim_target import load_target, provenance_of

# TFLOP/s in bf16, GB/s and GiB of HBM, and MiB of scratchpad, from Google Cloud's TPU pages and JAX's tpu_info.py.
PUBLISHED = {
    "tpuv3_chip": (123, 900, 32, 32),
    "tpuv4_chip": (275, 1200, 32, 32),
    "tpuv5e": (197, 819, 16, 128),
    "tpuv5p": (459, 2765, 96, 128),
    "tpuv6e": (918, 1638, 32, 128),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_whole_chip_is_as_published(name):
    chip, (flops, bandwidth, dram, scratchpad) = load_target(name), PUBLISHED[name]
    hertz = chip.core_freq_mhz * 1e6
    assert 2 * chip.peak_macs_per_cycle * hertz == pytest.approx(flops * 1e12, rel=0.005)
    assert chip.dram_bytes_per_cycle * hertz == pytest.approx(bandwidth * 1e9, rel=0.005)
    assert (chip.dram_capacity_bytes, chip.num_cores * chip.spad_bytes) == (dram << 30, scratchpad << 20)


@pytest.mark.parametrize(
    ("name", "settings", "says"),
    [
        ("tpuv6e", {"codegen_profile": "xla"}, "chip and compiler profile have been validated"),
        ("tpuv6e", {}, "These compiler settings have not been"),
        ("tpuv6e", {"codegen_profile": "xla", "dram_channels": 16}, "has not been validated"),
        ("tpuv5e", {"codegen_profile": "xla"}, "has not been validated"),
    ],
)
def test_provenance_follows_the_settings_and_not_the_name(name, settings, says):
    (sentence,) = provenance_of(load_target(name, settings))
    assert says in sentence
