"""The events of a launch that cost energy. docs/energy.md names them."""

from collections import Counter

from togsim_energy import Counts
from togsim_runtime import KernelTiming
from togsim_target import Chip


def counts_of(timing: KernelTiming, chip: Chip) -> Counts:
    counts = Counter(timing.tile_events)
    # The scalar code between tiles is known by its cycles, which are taken as an instruction each.
    counts["instruction"] += sum(unit.stalled["issue"] for unit in timing.units if unit.unit == "vector")
    counts["dma_byte"] = timing.tile_bytes + timing.prefetched_bytes
    counts["scratchpad_byte"] += counts["dma_byte"] + timing.on_chip_bytes
    counts["interconnect_byte"] = timing.fetched_bytes + timing.remote_bytes
    if timing.l2_requests:
        # What DRAM returns is also written into the L2.
        counts["l2_byte"] = timing.l2_requests * chip.dram_req_size_byte + timing.read_bytes
    counts["dram_read_byte"], counts["dram_write_byte"] = timing.read_bytes, timing.write_bytes
    counts["dram_activate"] = timing.row_requests - timing.row_hits
    return {event: count for event, count in sorted(counts.items()) if count}
