"""The hardware's settings, in groups by who reads them. docs/hardware.md explains each setting."""

import math
from functools import cached_property
from typing import Annotated, Literal, Self

from attrs import evolve, frozen

from togsim_target.array_types import common_types
from togsim_target.cache_config import CacheConfig, parse_cache_config
from togsim_target.network import Network, parse_network
from togsim_target.settings import Bandwidth, Banks, Count, Cycles, Latency, Megahertz, Range, Settings

_SPILLED_REGISTERS = 48
_SCALAR_FRAME_BYTES = 4096
# BookSim's default: routing, two allocations and the switch.
_ROUTER_CYCLES = 4
# The most scratchpad that a core can address.
MOST_SPAD_KB = 1 << 20

DramPreset = Literal["", "hbm2_xor_page256", "hbm2_xor", "hbm2_lin", "ddr4", "ddr4_bgi", "lpddr5"]


def stack_bytes_for(vlen_bits: int) -> int:
    return _SCALAR_FRAME_BYTES + _SPILLED_REGISTERS * vlen_bits // 8


@frozen(kw_only=True, slots=False)
class Core(Settings):
    """One core as its machine code sees it: the arrays, the vector unit and the scratchpad."""

    core_type: Literal["ws_mesh"] = "ws_mesh"
    num_systolic_array_per_core: Annotated[int, Range(1, 32)] = 1
    sa_rows: Annotated[int, Range(1, 1024)]
    sa_cols: Annotated[int, Range(1, 1024)]
    sa_dataflow: Literal["weight_stationary", "output_stationary"] = "weight_stationary"
    sa_macs_per_cell: tuple[tuple[str, float], ...] = ()
    sa_sparsity: Literal["none", "2:4"] = "none"
    sa_weight_buffer_depth: Count = 2
    sa_weight_rows_per_cycle: Count = 1
    sa_switch_cycles: Cycles = 0
    vpu_num_lanes: Annotated[int, Range(2, 1024, power_of_two=True)] = 128
    vpu_vector_length_bits: Annotated[int, Range(64, 32768, power_of_two=True)] = 256
    vpu_spad_size_kb_per_lane: Annotated[int, Range(1, 1 << 19)] = 128
    core_spad_size_kb: Annotated[int, Range(0, 1 << 30)]
    vpu_unsupported: tuple[str, ...] = ()

    @property
    def lanes(self) -> int:
        return self.vpu_num_lanes

    @property
    def is_output_stationary(self) -> bool:
        return self.sa_dataflow == "output_stationary"

    @property
    def pass_depth(self) -> int:
        """The most positions of K in one array pass. An output-stationary array streams a row of lanes."""
        return self.lanes if self.is_output_stationary else self.sa_rows

    def macs_per_cell(self, array_type: str) -> float:
        """In a cycle, on dense operands. It is 0 for a type that the arrays lack."""
        return next((rate for name, rate in self.sa_macs_per_cell if name == array_type), 1)

    def weights_per_cell(self, array_type: str) -> float:
        """A weight-stationary cell that makes several products a cycle holds as many weights. They load together."""
        return max(1, self.macs_per_cell(array_type))

    def array_type(self, inputs: str, weights: str) -> str | None:
        """The type in which the arrays multiply operands of these two, if they can."""
        return next((name for name in common_types(inputs, weights) if self.macs_per_cell(name)), None)

    @property
    def vlen_bits(self) -> int:
        """The width of one vector register, over all lanes."""
        return self.vpu_num_lanes * self.vpu_vector_length_bits

    @property
    def spad_bytes(self) -> int:
        """The scratchpad of one core, over all lanes."""
        return self.vpu_num_lanes * self.vpu_spad_size_kb_per_lane * 1024

    @property
    def stack_bytes(self) -> int:
        """The part of the scratchpad that is kept for the stack, and so for spills."""
        return stack_bytes_for(self.vlen_bits)

    @cached_property
    def with_largest_scratchpad(self) -> Self:
        """The scratchpad's size decides which code fits, but not what that code is or costs.

        Steps that are given this in its place can share their results between chips that differ only in that size.
        """
        return evolve(self, vpu_spad_size_kb_per_lane=MOST_SPAD_KB // self.lanes, core_spad_size_kb=MOST_SPAD_KB)


@frozen(kw_only=True, slots=False)
class Pipeline(Core):
    """A core with the timing of its instructions, which gives the cycles of a compute tile."""

    core_issue_width: Count = 12
    core_scalar_units: Count = 4
    core_scalar_mul_latency_cycles: Latency = 3
    core_scalar_div_latency_cycles: Latency = 16
    core_scalar_load_latency_cycles: Latency = 2
    core_scalar_float_latency_cycles: Latency = 3
    core_branch_penalty_cycles: Cycles = 1
    vpu_add_units: Count = 4
    vpu_mul_units: Count = 4
    vpu_div_units: Count = 4
    vpu_convert_units: Count = 4
    vpu_memory_units: Count = 4
    vpu_cross_lane_units: Count = 4
    vpu_special_units: Count = 1
    vpu_add_latency_cycles: Latency = 1
    vpu_mul_latency_cycles: Latency = 2
    vpu_div_latency_cycles: Latency = 10
    vpu_convert_latency_cycles: Latency = 1
    vpu_memory_latency_cycles: Latency = 2
    vpu_cross_lane_latency_cycles: Latency = 8
    vpu_special_latency_cycles: Latency = 10
    vpu_div_cycles_per_register: Latency = 4


@frozen(kw_only=True, slots=False)
class UncoreRates(Settings):
    """The cores' number, and those rates and overheads of the uncore that the compiler's cost model reads."""

    num_cores: Count = 1
    core_freq_mhz: Megahertz = 940
    partition: tuple[tuple[str, int], ...] = ()
    kernel_launch_cycles: Cycles = 100
    dma_issue_cycles: Cycles = 2
    dma_setup_cycles: Cycles = 16
    dma_spad_rows_per_cycle: Count = 8

    dram_type: Literal["ramulator2", "simple"] = "ramulator2"
    dram_channels: Count = 16
    dram_freq_mhz: Megahertz = 940
    dram_req_size_byte: Annotated[int, Range(8, 4096, power_of_two=True)] = 32
    dram_latency: Cycles = 30
    dram_bandwidth_gbps_total: Bandwidth = 0
    dram_bandwidth_gbps_per_channel: Bandwidth = 0
    dram_pseudo_channels: Annotated[int, Range(1, 4, power_of_two=True)] = 2
    dram_bank_groups: Banks = 4
    dram_banks_per_group: Banks = 4
    dram_page_bytes: Annotated[int, Range(8, 65536, power_of_two=True)] = 1024
    dram_bank_map: Literal["standard", "bgi", "hashed"] = "standard"
    dram_read_queue_depth: Count = 64
    dram_bl_clocks: Latency = 2
    dram_rc_clocks: Latency = 44
    dram_ccd_s_clocks: Latency = 2
    dram_ccd_l_clocks: Latency = 4
    dram_rrd_s_clocks: Latency = 4
    dram_faw_clocks: Latency = 15

    icnt_latency_cycles: Cycles = 10
    icnt_injection_ports_per_core: Count = 16

    @property
    def partitions(self) -> dict[int, tuple[int, ...]]:
        """The cores of each partition that has any, in order."""
        assigned = dict(self.partition)
        queues = [assigned.get(f"core_{core}", 0) for core in range(self.num_cores)]
        return {queue: tuple(core for core, own in enumerate(queues) if own == queue) for queue in sorted(set(queues))}

    @cached_property
    def kernel_cores(self) -> int:
        """The most cores that one kernel may use: those of the smallest partition."""
        return min(map(len, self.partitions.values()))

    @cached_property
    def dram_bytes_per_cycle(self) -> float:
        """The peak of all channels in a core cycle; infinite on ideal memory."""
        if self.dram_type == "simple":
            gbps = self.dram_bandwidth_gbps_total or self.dram_bandwidth_gbps_per_channel * self.dram_channels
            return gbps * 1000 / self.core_freq_mhz if gbps else math.inf
        buses = self.dram_channels * self.dram_pseudo_channels
        return buses * self.dram_req_size_byte / self.dram_bl_clocks * self.dram_freq_mhz / self.core_freq_mhz


@frozen(kw_only=True, slots=False)
class Uncore(UncoreRates):
    """All that lies around the cores: their clock and launch overheads, DMA, the interconnect, the L2 and DRAM."""

    num_partition: Count = 1
    graph_launch_cycles: Cycles = 0
    tile_call_cycles: Cycles = 0
    dma_max_in_flight: Count = 256

    dram_preset: DramPreset = ""

    ramulator_config_path: str = ""

    dram_num_partitions: Count = 1
    dram_standard: Literal["HBM2", "HBM3", "DDR4", "LPDDR5", "LPDDR5X"] = "HBM2"
    dram_rows: Annotated[int, Range(1, 1 << 24)] = 65536
    dram_channel_map: Literal["xor", "linear"] = "xor"
    dram_refresh: bool = True
    dram_write_queue_depth: Count = 64
    dram_cl_clocks: Latency = 13
    dram_cwl_clocks: Latency = 5
    dram_rcd_read_clocks: Latency = 13
    dram_rcd_write_clocks: Latency = 11
    dram_rp_clocks: Latency = 13
    dram_ras_clocks: Latency = 31
    dram_wr_clocks: Latency = 15
    dram_rtp_clocks: Latency = 5
    dram_rrd_l_clocks: Latency = 4
    dram_wtr_s_clocks: Latency = 6
    dram_wtr_l_clocks: Latency = 8
    dram_rfc_clocks: Latency = 329
    dram_refi_clocks: Latency = 3666
    dram_bl_max_clocks: Cycles = 0
    dram_rp_all_clocks: Cycles = 0
    dram_ppd_clocks: Cycles = 0
    dram_rtw_clocks: Cycles = 0
    dram_ccd_s_write_clocks: Cycles = 0
    dram_ccd_l_write_clocks: Cycles = 0
    dram_ccd_r_clocks: Cycles = 0
    dram_aad_clocks: Cycles = 0
    dram_wck_postamble_clocks: Cycles = 0
    dram_wck_always_on: bool = False
    dram_stacks: Banks = 1

    icnt_type: Literal["simple", "booksim2"] = "simple"

    booksim_config_path: str = ""

    icnt_freq_mhz: Megahertz
    icnt_remote_latency_cycles: Cycles = 20
    icnt_network: str = ""
    icnt_router_cycles: Cycles = 0
    icnt_flit_bytes: Annotated[int, Range(0, 4096)] = 0

    l2d_type: Literal["nocache", "datacache"] = "nocache"
    l2d_config: str = "S:128:128:512,32,L:T:m:L:L,A:192:4,32:0,32"
    l2d_hit_latency: Cycles = 10
    l2d_resident: tuple[str, ...] = ()

    @property
    def dram_capacity_bytes(self) -> int:
        """`dram_rows` raises it and changes nothing else."""
        banks = self.dram_channels * self.dram_pseudo_channels * self.dram_bank_groups * self.dram_banks_per_group
        return banks * self.dram_rows * self.dram_page_bytes

    @property
    def network(self) -> Network | None:
        """None for a crossbar."""
        return parse_network(self.icnt_network) if self.icnt_type == "booksim2" and self.icnt_network else None

    @property
    def router_cycles(self) -> int:
        return self.icnt_router_cycles or _ROUTER_CYCLES

    @property
    def data_flits(self) -> int:
        """In a packet that carries a request's bytes."""
        return math.ceil(self.dram_req_size_byte / (self.icnt_flit_bytes or self.dram_req_size_byte))

    @property
    def l2(self) -> CacheConfig | None:
        """One channel's slice of the L2, if the chip has one."""
        return parse_cache_config(self.l2d_config) if self.l2d_type == "datacache" else None


@frozen(kw_only=True, slots=False)
class Technology(Settings):
    """What the chip is made in. It decides energy and area, and neither the code nor its cycles."""

    process_nm: Annotated[float, Range(2, 180)] = 16
    energy_table: str = ""


@frozen(kw_only=True, slots=False)
class Chip(Uncore, Pipeline):
    """All of the hardware."""

    @property
    def peak_macs_per_cycle(self) -> int:
        """Of all cores, for a type of which a cell makes one a cycle."""
        return self.num_cores * self.num_systolic_array_per_core * self.sa_rows * self.sa_cols
