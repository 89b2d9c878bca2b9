"""Rough times, by which the compiler compares tilings."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache, lru_cache

from attrs import evolve, frozen

from togsim_cost_model.dram_rate import Streams, share_of_peak
from togsim_ir import Axis, Loop, Tile
from togsim_target import CompilerTarget


@frozen
class Cost:
    """Cycles for which the core is held, DRAM is busy, and the DMA engine moves rows through the scratchpad."""

    core: float = 0
    dram: float = 0
    rows: float = 0

    @property
    def dma(self) -> float:
        """The transfers' own time."""
        return max(self.dram, self.rows)

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.core + other.core, self.dram + other.dram, self.rows + other.rows)

    @staticmethod
    def total(costs: Iterable[Cost]) -> Cost:
        core = dram = rows = 0.0
        for cost in costs:
            core, dram, rows = core + cost.core, dram + cost.dram, rows + cost.rows
        return Cost(core, dram, rows)

    def __mul__(self, times: float) -> Cost:
        return Cost(self.core * times, self.dram * times, self.rows * times)


@cache
def shared_by(cores: int, target: CompilerTarget) -> CompilerTarget:
    """The chip as it seems to each of several cores that all use its memory."""
    return evolve(
        target,
        dram_freq_mhz=target.dram_freq_mhz / cores,
        dram_bandwidth_gbps_total=target.dram_bandwidth_gbps_total / cores,
        dram_bandwidth_gbps_per_channel=target.dram_bandwidth_gbps_per_channel / cores,
    )


def latency_cycles(target: CompilerTarget, on_chip: bool = False) -> int:
    """From a transfer's issue to its first data."""
    return target.dma_setup_cycles + (0 if on_chip else 2 * target.icnt_latency_cycles + target.dram_latency)


def _mean_length(axis: Axis) -> float:
    if isinstance(axis.loop, Loop):
        return min(axis.size, max(1, axis.loop.extent / axis.loop.trips / axis.divisor))
    return axis.size if axis.valid is None else min(axis.size, math.ceil((axis.valid[1] - axis.valid[0]) / axis.step))


@lru_cache(maxsize=4096)
def transfer_cost(
    tile: Tile,
    element_bytes: int,
    on_chip: bool,
    target: CompilerTarget,
    scattered: frozenset[str] = frozenset(),
    sub_tile: tuple[int, ...] | None = None,
    streams: Streams | None = None,
) -> Cost:
    """Of an average tile, whose far side may be `on_chip` too. Along `scattered` axes, offsets decide the address."""
    request = target.dram_req_size_byte
    runs, run_bytes, levels = 1.0, float(element_bytes), list[tuple[int, float]]()
    walks = []
    for number, (name, axis) in enumerate(tile.axes.items()):
        length, cut = _mean_length(axis), axis.size // sub_tile[number] if sub_tile else 1
        runs *= length if name in scattered else cut
        if name not in scattered and axis.dram_stride:
            walks.append((abs(int(axis.dram_stride) * axis.step) * element_bytes, length / cut))
    for stride, length in sorted(walks):
        if stride <= max(run_bytes, request):
            run_bytes += max(0, length - 1) * stride
        elif length > 1:
            runs *= length
            # An axis may go on where the one within it ends.
            if levels and stride <= levels[-1][0] * levels[-1][1]:
                levels[-1] = levels[-1][0], levels[-1][1] + (length - 1) * stride / levels[-1][0]
            else:
                levels.append((stride, length))
    rows = tile.slots / target.dma_spad_rows_per_cycle
    if on_chip:
        far_rows = runs * math.ceil(run_bytes / (tile.lanes * element_bytes))
        # All but one core's part of the tensor lies beyond the ports.
        remote = runs * max(run_bytes, request) * (1 - 1 / target.kernel_cores)
        ports = remote / (target.icnt_injection_ports_per_core * request)
        return Cost(rows=max(rows, far_rows / target.dma_spad_rows_per_cycle, ports))
    bandwidth = target.dram_bytes_per_cycle * share_of_peak(
        run_bytes if levels or scattered else math.inf, levels, streams or Streams(), target
    )
    bandwidth = min(bandwidth, target.icnt_injection_ports_per_core * request)
    # Each transfer breaks into another's stream, and may have to close its rows.
    switching = (
        0 if target.dram_type == "simple" else target.dram_rc_clocks * target.core_freq_mhz / target.dram_freq_mhz
    )
    return Cost(dram=switching + runs * (run_bytes + request / 2) / bandwidth, rows=rows)
