"""The built-in chips and DRAM devices. A setting that one leaves out keeps the default in `Target`."""

from collections.abc import Mapping

from togsim_target.array_types import ARRAY_TYPES, BLOCK_SCALED

Settings = Mapping[str, object]

_TIMINGS = "bl cl rcd_read rcd_write rp ras rc wr rtp cwl ccd_s ccd_l rrd_s rrd_l wtr_s wtr_l faw rfc refi"
TIMING_KEYS = tuple(f"dram_{name}_clocks" for name in _TIMINGS.split())

# Only some standards have these, and they are 0 for the others.
_OPTIONAL_TIMINGS = "bl_max rp_all ppd rtw ccd_s_write ccd_l_write ccd_r aad wck_postamble"
OPTIONAL_TIMING_KEYS = tuple(f"dram_{name}_clocks" for name in _OPTIONAL_TIMINGS.split())


def _timing(*clocks: int) -> dict[str, object]:
    return dict(zip(TIMING_KEYS, clocks, strict=True))


_DDR4: Settings = {
    "dram_standard": "DDR4",
    "dram_channels": 1,
    "dram_freq_mhz": 1600,
    "dram_req_size_byte": 64,
    "dram_pseudo_channels": 1,
    "dram_page_bytes": 8192,
    "dram_read_queue_depth": 32,
    "dram_write_queue_depth": 32,
    **_timing(4, 22, 22, 22, 22, 52, 74, 24, 12, 16, 4, 8, 4, 8, 4, 12, 34, 576, 12480),
}

_LPDDR5: Settings = {
    **_DDR4,
    "dram_standard": "LPDDR5",
    "dram_freq_mhz": 800,
    "dram_req_size_byte": 32,
    "dram_page_bytes": 2048,
    "dram_rows": 32768,
    **_timing(2, 17, 15, 15, 15, 34, 49, 28, 8, 9, 2, 4, 4, 4, 5, 10, 16, 168, 3125),
    **dict(zip(OPTIONAL_TIMING_KEYS, (4, 17, 2, 0, 2, 4, 0, 8, 1), strict=True)),
}

DRAM_PRESETS: Mapping[str, Settings] = {
    "hbm2_xor": {},
    "hbm2_xor_page256": {"dram_page_bytes": 256},
    "hbm2_lin": {"dram_channel_map": "linear"},
    "ddr4": _DDR4,
    "ddr4_bgi": {**_DDR4, "dram_bank_map": "bgi"},
    "lpddr5": _LPDDR5,
}


def _clock(megahertz: float) -> Settings:
    return {"core_freq_mhz": megahertz, "codegen_freq_mhz": megahertz}


def _rates(**rates: float) -> Settings:
    """Of a chip that has no narrow type but those given."""
    every = dict.fromkeys(("int4", "int8", "fp8", *BLOCK_SCALED), 0) | rates
    return {"sa_macs_per_cell": tuple((name, every[name]) for name in ARRAY_TYPES if every.get(name, 1) != 1)}


# A TPU makes a true fp32 product of six bf16 ones.
_SIX_PASSES = 1 / 6
_SMALL: Settings = {"num_systolic_array_per_core": 2, "vpu_spad_size_kb_per_lane": 32, "dram_rows": 32768}
# Its fp32 stays at the bf16 rate, at which the real chip was measured.
_TPUV3: Settings = {**_SMALL, **_rates(), "vpu_spad_size_kb_per_lane": 128}

_TPUV4: Settings = {
    **_TPUV3,
    **_rates(int8=1),
    "process_nm": 7,
    **_clock(1050),
    "num_systolic_array_per_core": 4,
    "dram_freq_mhz": 1200,
    "l2d_type": "datacache",
    **_timing(2, 17, 17, 14, 17, 40, 57, 19, 6, 6, 2, 4, 5, 5, 8, 10, 19, 421, 4682),
}
# Their HBM2E has HBM2's timings in nanoseconds. Their address maps are not public, and are taken to be the TPUv6e's.
# Nor are the nodes of the chips after the TPUv4, which are taken to be its own.
_TPUV5: Settings = {
    **_rates(int8=2, fp32=_SIX_PASSES),
    "process_nm": 7,
    "num_systolic_array_per_core": 4,
    "icnt_injection_ports_per_core": 32,
    "dram_bank_map": "hashed",
}

PRESETS: Mapping[str, Settings] = {
    "tpuv2": {
        **_TPUV3,
        "num_systolic_array_per_core": 1,
        **_clock(700),
        "dram_channels": 32,
        "dram_rows": 8192,
        "dram_freq_mhz": 700,
        **_timing(2, 9, 9, 7, 9, 22, 31, 11, 4, 4, 2, 4, 4, 4, 5, 6, 11, 245, 2730),
    },
    "tpuv3": _TPUV3,
    "tpuv3_chip": {**_TPUV3, "num_cores": 2, "dram_channels": 32, "dram_freq_mhz": 879},
    "tpuv4": _TPUV4,
    "tpuv4_chip": {
        **_TPUV4,
        "num_cores": 2,
        "dram_channels": 32,
        "dram_freq_mhz": 1172,
        "icnt_injection_ports_per_core": 32,
        "l2d_config": "S:128:128:256,32,L:T:m:L:L,A:192:4,32:0,32",
    },
    "tpuv5e": {
        **_TPUV5,
        **_clock(1500),
        "vpu_spad_size_kb_per_lane": 1024,
        "dram_freq_mhz": 1600,
        "dram_rows": 32768,
        **_timing(2, 23, 23, 19, 23, 53, 76, 26, 8, 8, 2, 4, 7, 7, 11, 14, 26, 560, 6240),
    },
    "tpuv5p": {
        **_TPUV5,
        "num_cores": 2,
        **_clock(1751),
        "vpu_spad_size_kb_per_lane": 512,
        "dram_channels": 48,
        "dram_freq_mhz": 1800,
        **_timing(2, 26, 26, 21, 26, 60, 86, 29, 9, 9, 2, 4, 8, 8, 12, 16, 29, 630, 7020),
    },
    "tpuv6e": {
        **_rates(int8=2, fp32=_SIX_PASSES),
        "process_nm": 7,
        **_clock(1751),
        "num_systolic_array_per_core": 4,
        "vpu_num_lanes": 256,
        "vpu_spad_size_kb_per_lane": 512,
        "sa_weight_rows_per_cycle": 2,
        "sa_switch_cycles": 40,
        "graph_launch_cycles": 2000,
        "dma_setup_cycles": 300,
        "icnt_injection_ports_per_core": 32,
        "dram_standard": "HBM3",
        "dram_channels": 32,
        "dram_freq_mhz": 3200,
        "dram_rows": 32768,
        "dram_bank_map": "hashed",
        **_timing(4, 52, 52, 28, 52, 96, 148, 48, 12, 16, 4, 8, 16, 16, 16, 24, 48, 1120, 12480),
    },
    # No particular chip: 8 TOP/s of int8 beside 64 bits of LPDDR5-6400, as in a phone or a camera.
    "edge64": {
        **_LPDDR5,
        **_rates(int8=1, bf16=0, fp16=0, fp32=0),
        "process_nm": 7,
        **_clock(1000),
        "vpu_num_lanes": 64,
        "vpu_spad_size_kb_per_lane": 32,
        "dram_channels": 4,
        "icnt_injection_ports_per_core": 2,
    },
    # Its scratchpad of 128 KB and its accumulator of 32 KB are one here, with 16 KB more for the stack.
    "gemmini16": {
        **_rates(int8=1, bf16=0, fp16=0, fp32=0),
        **_clock(1000),
        "vpu_num_lanes": 16,
        "vpu_vector_length_bits": 128,
        "vpu_spad_size_kb_per_lane": 11,
        "core_scalar_units": 12,
        "core_scalar_mul_latency_cycles": 1,
        "core_scalar_div_latency_cycles": 1,
        "core_scalar_load_latency_cycles": 1,
        "core_branch_penalty_cycles": 0,
        "dma_spad_rows_per_cycle": 1,
        "icnt_injection_ports_per_core": 1,
        "icnt_freq_mhz": 350,
        "dma_issue_cycles": 60,
        "l2d_type": "datacache",
        "l2d_config": "N:1024:64:8,L:B:m:L:L",
        "dram_type": "simple",
        "dram_standard": "DDR4",
        "dram_channels": 1,
        "dram_req_size_byte": 64,
        "dram_bandwidth_gbps_total": 5.4,
    },
    "small32": {**_SMALL, "vpu_num_lanes": 32},
    "small8": {**_SMALL, "vpu_num_lanes": 8},
}

PRESET_NAMES = tuple(PRESETS)
