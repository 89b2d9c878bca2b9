"""The rules that tie several settings together."""

import math
from collections.abc import Iterator

from attrs import fields_dict

from togsim_target.chip import MOST_SPAD_KB
from togsim_target.error import Error
from togsim_target.target import Target

SIMPLE_DRAM_KEYS = ("dram_latency", "dram_bandwidth_gbps_total", "dram_bandwidth_gbps_per_channel")
VLEN_BITS = range(128, 65536 + 1)


def problems(target: Target) -> Iterator[str]:
    """A sentence for each rule that the target breaks."""
    yield from _core(target)
    yield from _dram(target)
    yield from _network(target)
    for core, queue in target.partition:
        if int(core.removeprefix("core_")) >= target.num_cores:
            yield f"partition names {core}, but num_cores is {target.num_cores}"
        if queue >= target.num_partition:
            yield f"partition gives {core} queue {queue}, but num_partition is {target.num_partition}"
    if not (target.pytorchsim_functional_mode or target.pytorchsim_timing_mode):
        yield "pytorchsim_functional_mode and pytorchsim_timing_mode are both 0; set one to 1"
    yield from _compiler(target)


def _compiler(target: Target) -> Iterator[str]:
    if target.codegen_mapping_strategy.startswith("external") and not target.codegen_external_mapping_file:
        yield "codegen_mapping_strategy asks for a file, which needs a codegen_external_mapping_file"


def _core(target: Target) -> Iterator[str]:
    if target.vlen_bits not in VLEN_BITS:
        yield (
            f"vpu_num_lanes x vpu_vector_length_bits is {target.lanes} x {target.vpu_vector_length_bits}, "
            f"but a RISC-V vector register has {VLEN_BITS[0]} to {VLEN_BITS[-1]} bits; lower one of them"
        )
    for key, side in (("sa_rows", target.sa_rows), ("sa_cols", target.sa_cols)):
        if side > target.lanes:
            yield f"{key} is {side}, but an array is at most vpu_num_lanes ({target.lanes}) on a side"
    total_kb = target.spad_bytes // 1024
    if target.core_spad_size_kb % target.lanes:
        yield f"core_spad_size_kb is {target.core_spad_size_kb}, but must be a multiple of the {target.lanes} lanes"
    if target.core_spad_size_kb != total_kb:
        yield (
            f"core_spad_size_kb is {target.core_spad_size_kb}, but vpu_num_lanes x vpu_spad_size_kb_per_lane is "
            f"{total_kb}; make them agree, or leave core_spad_size_kb out"
        )
    # The least that a kernel holds: one register of input and one of output.
    least_bytes = target.stack_bytes + 2 * target.vlen_bits // 8
    if target.spad_bytes < least_bytes:
        yield (
            f"vpu_spad_size_kb_per_lane is {target.vpu_spad_size_kb_per_lane}, which holds no tile beside the stack; "
            f"raise it to at least {math.ceil(least_bytes / target.lanes / 1024)}"
        )
    if total_kb > MOST_SPAD_KB:
        yield f"vpu_num_lanes x vpu_spad_size_kb_per_lane is {total_kb} KB, but a core addresses at most {MOST_SPAD_KB}"


def _dram(target: Target) -> Iterator[str]:
    if target.dram_channels % target.dram_num_partitions:
        yield f"dram_num_partitions ({target.dram_num_partitions}) must divide dram_channels ({target.dram_channels})"
    if target.dram_type == "simple":
        total, each = target.dram_bandwidth_gbps_total, target.dram_bandwidth_gbps_per_channel
        if total and each and not math.isclose(total, each * target.dram_channels):
            yield (
                f"dram_bandwidth_gbps_total is {total}, but dram_bandwidth_gbps_per_channel x dram_channels is "
                f"{each * target.dram_channels}; give only one"
            )
        if target.dram_bytes_per_cycle < 1e-3:
            yield "dram_bandwidth_gbps_total or _per_channel gives under a byte in 1000 cycles; the unit is GB/s"
        return
    for key in SIMPLE_DRAM_KEYS:
        if getattr(target, key) != fields_dict(Target)[key].default:
            yield f"{key} would have no effect on dram_type {target.dram_type}; remove it, or set dram_type to simple"
    if target.dram_page_bytes < target.dram_req_size_byte:
        yield f"dram_page_bytes ({target.dram_page_bytes}) must hold a dram_req_size_byte ({target.dram_req_size_byte})"
    if not target.dram_bl_clocks <= target.dram_ccd_s_clocks <= target.dram_ccd_l_clocks:
        yield "dram_bl_clocks, dram_ccd_s_clocks and dram_ccd_l_clocks must not decrease in that order"
    if target.dram_stacks > target.dram_bank_groups:
        yield f"dram_bank_groups counts those of all stacks, so it must be at least dram_stacks ({target.dram_stacks})"
    if target.dram_ras_clocks < max(target.dram_rcd_read_clocks, target.dram_rcd_write_clocks):
        yield "dram_ras_clocks must be at least dram_rcd_read_clocks and dram_rcd_write_clocks"
    row_cycle = max(target.dram_rc_clocks, target.dram_ras_clocks + target.dram_rp_clocks)
    busy = target.dram_rfc_clocks + 2 * target.dram_pseudo_channels * row_cycle
    if target.dram_refresh and target.dram_refi_clocks <= busy:
        yield f"dram_refi_clocks is {target.dram_refi_clocks}, which leaves no time between refreshes; exceed {busy}"


def _network(target: Target) -> Iterator[str]:
    try:
        if target.l2 and target.l2.sector_bytes != target.dram_req_size_byte:
            yield (
                f"l2d_config fills {target.l2.sector_bytes} bytes at a time, but dram_req_size_byte is "
                f"{target.dram_req_size_byte}; give the cache sectors of that size"
            )
    except Error as error:
        yield f"l2d_config: {error}"
    if target.icnt_type == "booksim2" and not (target.booksim_config_path or target.icnt_network):
        yield "icnt_type is booksim2, which needs a booksim_config_path"
    ports = target.num_cores * target.icnt_injection_ports_per_core
    if target.network and target.network.nodes < ports + target.dram_channels:
        yield (
            f"the network has {target.network.nodes} nodes, and needs {ports + target.dram_channels}: {ports} for "
            f"num_cores x icnt_injection_ports_per_core, and then {target.dram_channels} for dram_channels"
        )
