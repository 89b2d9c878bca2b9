"""Counts of events, and a time, to joules."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from attrs import frozen

from togsim_energy.area import area_of, l2_slice_bytes
from togsim_energy.prices import Prices
from togsim_target import Chip, Error

type Counts = Mapping[str, int]

_JOULES_PER_PJ = 1e-12
_SRAM_SIZES = {8 << 10: "sram_8kb_byte_pj", 32 << 10: "sram_32kb_byte_pj", 1 << 20: "sram_1mb_byte_pj"}


@frozen
class Energy:
    """Joules by component. The `static` part follows the time, and the `dynamic` part the events."""

    static: Mapping[str, float]
    dynamic: Mapping[str, float]

    @property
    def by_component(self) -> dict[str, float]:
        return {component: joules + self.dynamic[component] for component, joules in self.static.items()}

    @property
    def static_j(self) -> float:
        return math.fsum(self.static.values())

    @property
    def dynamic_j(self) -> float:
        return math.fsum(self.dynamic.values())

    @property
    def total_j(self) -> float:
        return math.fsum(self.by_component.values())

    def to_dict(self) -> dict[str, Any]:
        sums = {"total_j": self.total_j, "static_j": self.static_j, "dynamic_j": self.dynamic_j}
        return sums | {"by_component": self.by_component}


class Meter:
    """Prices what happens on one chip. `idle_w` has what each component draws whatever happens."""

    def __init__(self, chip: Chip, prices: Prices) -> None:
        self.area = area_of(chip, prices)
        self._entries = entries = prices.entries
        self.idle_w = {part: mm2 * entries["static_w_per_mm2"] for part, mm2 in self.area.by_component.items()}
        activate_pj = entries["dram_activate_kb_pj"] * chip.dram_page_bytes / 1024
        self.idle_w["dram"] += _rows_refreshed_per_second(chip) * activate_pj * _JOULES_PER_PJ
        dram_pj = self._entry(f"dram_{chip.dram_standard.lower()}_byte")
        self._events = {
            "instruction": ("vector", entries["instruction_pj"]),
            "register_byte": ("vector", entries["register_byte_pj"]),
            # A weight is shifted down its column, on average through half of the cells.
            "array_weight_byte": ("array", entries["register_byte_pj"] * chip.sa_rows / 2),
            # Each lane has a bank of its own, and each channel a slice of the L2.
            "scratchpad_byte": ("scratchpad", _sram_byte_pj(chip.spad_bytes // chip.lanes, entries)),
            "l2_byte": ("l2", _sram_byte_pj(l2_slice_bytes(chip), entries)),
            # It passes a register on its way in, and another on its way out.
            "dma_byte": ("dma", 2 * entries["register_byte_pj"]),
            # It travels half of the side of a square die.
            "interconnect_byte": ("interconnect", entries["wire_byte_mm_pj"] * math.sqrt(self.area.total) / 2),
            "dram_read_byte": ("dram", dram_pj),
            "dram_write_byte": ("dram", dram_pj),
            "dram_activate": ("dram", activate_pj),
        }
        for each in prices.instructions:
            element_pj = entries["vector_special_pj"] if each.energy_pj is None else each.energy_pj
            self._events[f"plugin_{each.name}"] = "vector", element_pj

    def energy(self, counts: Counts, time_ns: float) -> Energy:
        dynamic = dict.fromkeys(self.idle_w, 0.0)
        for event, count in counts.items():
            component, event_pj = self.price(event)
            dynamic[component] += count * event_pj * _JOULES_PER_PJ
        return Energy({component: watts * time_ns / 1e9 for component, watts in self.idle_w.items()}, dynamic)

    def price(self, event: str) -> tuple[str, float]:
        """The component that an event belongs to, and its picojoules."""
        if event not in self._events:
            # The entry of a unit without a type holds for every type.
            untyped = event.rpartition("_")[0]
            name = untyped if f"{untyped}_pj" in self._entries else event
            self._events[event] = "array" if event.startswith("mac_") else "vector", self._entry(name)
        return self._events[event]

    def _entry(self, name: str) -> float:
        if f"{name}_pj" not in self._entries:
            raise Error(f"the energy table has no entry {name}_pj")
        return self._entries[f"{name}_pj"]


def _sram_byte_pj(size_bytes: int, entries: Mapping[str, float]) -> float:
    """Linear in the side of the memory, and so in the root of its size, between the table's sizes and beyond them."""
    points = [(math.sqrt(size), entries[key]) for size, key in _SRAM_SIZES.items()]
    side, spans = max(math.sqrt(size_bytes), points[0][0]), list(pairwise(points))
    (near, low), (far, high) = next((span for span in spans if side <= span[1][0]), spans[-1])
    return max(low + (high - low) * (side - near) / (far - near), min(low, high))


def _rows_refreshed_per_second(chip: Chip) -> float:
    """A refresh opens rows in every bank, as many as it has time for."""
    if chip.dram_type == "simple" or not chip.dram_refresh:
        return 0
    banks = chip.dram_channels * chip.dram_pseudo_channels * chip.dram_bank_groups * chip.dram_banks_per_group
    return banks * chip.dram_rfc_clocks / chip.dram_rc_clocks * chip.dram_freq_mhz * 1e6 / chip.dram_refi_clocks
