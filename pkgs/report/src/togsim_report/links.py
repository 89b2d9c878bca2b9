"""The busiest links of a network of routers."""

from collections.abc import Iterable, Iterator

import numpy as np
from attrs import frozen

from togsim_report.kernel import Kernel
from togsim_target import Chip

_MOST_LINKS = 16


@frozen
class LinkUse:
    """One direction of a link. `utilisation` is the share of the whole run in which it carried a flit."""

    source: str
    destination: str
    flits: int
    utilisation: float


def busiest_links(kernels: Iterable[Kernel], chip: Chip, cycles: int | None) -> tuple[LinkUse, ...]:
    """The busiest first. A crossbar has none."""
    if chip.network is None or not cycles:
        return ()
    flits = np.zeros(len(chip.network.links))
    for kernel in kernels:
        flits[: len(kernel.link_flits)] += kernel.link_flits
    clocks = cycles * chip.icnt_freq_mhz / chip.core_freq_mhz
    uses = (
        LinkUse(str(link.source), str(link.destination), round(count), min(1.0, count / clocks))
        for link, count in zip(chip.network.links, flits.tolist(), strict=True)
    )
    return tuple(sorted((use for use in uses if use.flits), key=lambda use: -use.flits)[:_MOST_LINKS])


def network_notes(chip: Chip) -> Iterator[str]:
    if chip.network is not None:
        ports = chip.num_cores * chip.icnt_injection_ports_per_core
        idle = chip.network.nodes - ports - chip.dram_channels
        yield (
            f"The network's first {ports} nodes are taken as the cores' ports, and the next {chip.dram_channels} as "
            f"the channels{f', which leaves {idle} idle' * bool(idle)}. Traffic is split evenly among the routes of "
            "least latency, and buffers have no limit."
        )
