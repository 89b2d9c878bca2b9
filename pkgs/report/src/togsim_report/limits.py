"""How near each resource came to its limit during a kernel."""

from collections.abc import Sequence

from togsim_report.timing import Timing, UnitTime
from togsim_target import Target

# Refresh and the turnarounds between reads and writes keep a saturated DRAM at about this share of its peak.
_ACHIEVABLE_SHARE = 0.85
# The DMA engine is busy while its requests pass the ports. It is the limit itself only if it is busy for much longer.
_PORTS_SHARE = 0.8


def _dram(timing: Timing, target: Target) -> float:
    """Cycles of its data buses, or of opening rows."""
    data = timing.dram_bytes / target.dram_bytes_per_cycle
    if target.dram_type == "simple":
        return data
    banks = target.dram_bank_groups * target.dram_banks_per_group
    clocks = max(target.dram_rrd_s_clocks, target.dram_faw_clocks / 4, target.dram_rc_clocks / banks)
    misses = (timing.row_requests - timing.row_hits) / (target.dram_channels * target.dram_pseudo_channels)
    return max(data, misses * clocks * target.core_freq_mhz / target.dram_freq_mhz) / _ACHIEVABLE_SHARE


def busy_shares(timing: Timing, units: Sequence[UnitTime], cores: int, target: Target) -> dict[str, float]:
    """Padding keeps an array busy though it is no useful work, and cores that the kernel leaves out do not count."""
    requests = timing.fetched_bytes / target.dram_req_size_byte / cores
    ports = requests / target.icnt_injection_ports_per_core * target.core_freq_mhz / target.icnt_freq_mhz
    dma = sum(unit.busy for unit in units if unit.unit == "dma") / cores
    cycles = {
        "array": timing.array_busy_cycles / (cores * target.num_systolic_array_per_core),
        "vector": timing.vector_busy_cycles / cores,
        "dram": _dram(timing, target),
        "ports" if ports >= _PORTS_SHARE * dma else "dma": max(ports, dma),
        "network": timing.network_cycles,
    }
    cycles["dma"] = max(cycles.get("dma", 0), timing.on_chip_cycles / cores)
    return {resource: busy / max(timing.cycles, 1) for resource, busy in cycles.items()}
