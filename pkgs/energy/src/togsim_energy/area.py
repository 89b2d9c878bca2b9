"""The area of a chip."""

import math
from collections.abc import Mapping
from typing import Any

from attrs import frozen

from togsim_energy.prices import Prices
from togsim_target import Chip

_VECTOR_REGISTERS = 32
_WEIGHT_BYTES = 2
_PORT_BYTES = 32
_MM2_PER_UM2 = 1e-6


@frozen
class Area:
    """In square millimetres. `dram` is the chip's interface to DRAM, without the devices."""

    by_component: Mapping[str, float]

    @property
    def total(self) -> float:
        return math.fsum(self.by_component.values())

    def to_dict(self) -> dict[str, Any]:
        return {"total": self.total, "by_component": dict(self.by_component)}


def l2_slice_bytes(chip: Chip) -> int:
    l2 = chip.l2
    return l2.sets * l2.ways * l2.line_bytes if l2 else 0


def area_of(chip: Chip, prices: Prices) -> Area:
    entries, cores = prices.entries, chip.num_cores
    weights = chip.sa_weight_buffer_depth * _WEIGHT_BYTES * entries["register_byte_um2"]
    cells = cores * chip.num_systolic_array_per_core * chip.sa_rows * chip.sa_cols
    ports = cores * chip.icnt_injection_ports_per_core * chip.dram_req_size_byte / _PORT_BYTES
    parts = {
        "array": cells * (entries["array_cell_um2"] + weights) * _MM2_PER_UM2,
        "vector": cores * _vector_unit_mm2(chip, prices),
        "scratchpad": cores * chip.spad_bytes / (1 << 20) * entries["sram_mb_mm2"],
        "dma": cores * chip.dma_spad_rows_per_cycle * chip.lanes * entries["dma_um2"] * _MM2_PER_UM2,
        "interconnect": ports * entries["interconnect_port_mm2"],
        "l2": chip.dram_channels * l2_slice_bytes(chip) / (1 << 20) * entries["sram_mb_mm2"],
        "dram": chip.dram_channels * entries["dram_channel_mm2"],
    }
    return Area(parts | {"other": entries["other_area_ratio"] * math.fsum(parts.values())})


def _vector_unit_mm2(chip: Chip, prices: Prices) -> float:
    """With its registers and the scalar units. A unit takes a register a cycle, or between lanes, a row."""
    entries, words = prices.entries, chip.vlen_bits / 32
    units = {
        "add": chip.vpu_add_units * words,
        "mul": chip.vpu_mul_units * words,
        "div": chip.vpu_div_units * words,
        "convert": chip.vpu_convert_units * words,
        "memory": chip.vpu_memory_units * words,
        "special": (chip.vpu_special_units + sum(each.area_mm2 is None for each in prices.instructions)) * words,
        "cross_lane": chip.vpu_cross_lane_units * chip.lanes,
    }
    um2 = (
        sum(count * entries[f"vector_{kind}_um2"] for kind, count in units.items())
        + _VECTOR_REGISTERS * chip.vlen_bits / 8 * entries["register_byte_um2"]
        + chip.core_scalar_units * entries["scalar_unit_um2"]
    )
    return um2 * _MM2_PER_UM2 + sum(each.area_mm2 or 0 for each in prices.instructions)
