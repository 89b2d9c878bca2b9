"""Rough times, by which the compiler compares tilings."""

from __future__ import annotations

import math
from collections.abc import Collection
from functools import cache

from attrs import evolve, frozen

from togsim_codegen.dram_rate import share_of_peak
from togsim_ir import Axis, Loop, Tile
from togsim_target import CompilerTarget


@frozen
class Cost:
    """Cycles for which the core is held, and for which the DMA engine is busy."""

    core: float = 0
    dma: float = 0

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.core + other.core, self.dma + other.dma)

    def __mul__(self, times: float) -> Cost:
        return Cost(self.core * times, self.dma * times)


@cache
def shared_by(cores: int, target: CompilerTarget) -> CompilerTarget:
    """The chip as it seems to each of several cores that all use its memory."""
    return evolve(
        target,
        dram_freq_mhz=target.dram_freq_mhz / cores,
        dram_bandwidth_gbps_total=target.dram_bandwidth_gbps_total / cores,
        dram_bandwidth_gbps_per_channel=target.dram_bandwidth_gbps_per_channel / cores,
    )


def latency_cycles(target: CompilerTarget) -> int:
    """From a transfer's issue to its first data."""
    return target.dma_setup_cycles + 2 * target.icnt_latency_cycles + target.dram_latency


def _mean_length(axis: Axis) -> float:
    if isinstance(axis.loop, Loop):
        return min(axis.size, axis.loop.extent / axis.loop.trips)
    return axis.size if axis.valid is None else min(axis.size, math.ceil((axis.valid[1] - axis.valid[0]) / axis.step))


def transfer_cycles(
    tile: Tile, element_bytes: int, target: CompilerTarget, scattered: Collection[str] = (), num_subtiles: int = 1
) -> float:
    """The DMA engine's time for an average tile. Along `scattered` axes, offsets decide the address."""
    request = target.dram_req_size_byte
    runs, run_bytes, pitch = 1.0, float(element_bytes), math.inf
    walks = []
    for name, axis in tile.axes.items():
        length = _mean_length(axis)
        cut = num_subtiles if name == tile.lane else 1
        runs *= length if name in scattered else cut
        if name not in scattered and axis.dram_stride:
            walks.append((abs(int(axis.dram_stride) * axis.step) * element_bytes, length / cut))
    for stride, length in sorted(walks):
        if stride <= max(run_bytes, request):
            run_bytes += max(0, length - 1) * stride
        elif length > 1:
            runs, pitch = runs * length, min(pitch, stride)
    apart = int(pitch) if math.isfinite(pitch) else None if scattered else 0
    bandwidth = target.dram_bytes_per_cycle * share_of_peak(run_bytes, apart, target)
    bandwidth = min(bandwidth, target.icnt_injection_ports_per_core * request)
    # Each transfer breaks into another's stream, and may have to close its rows.
    switching = (
        0 if target.dram_type == "simple" else target.dram_rc_clocks * target.core_freq_mhz / target.dram_freq_mhz
    )
    return max(switching + runs * (run_bytes + request / 2) / bandwidth, tile.slots / target.dma_spad_rows_per_cycle)
