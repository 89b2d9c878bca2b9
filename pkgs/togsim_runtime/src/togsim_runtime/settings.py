"""The settings that cc/bindings/read_config.cc reads by name."""

from attrs import asdict

from togsim_target import Target


def dram_settings(target: Target) -> dict[str, object]:
    """Returns the target's settings, and the derived value that DRAM needs."""
    return {**target.to_dict(), "dram_bytes_per_cycle": target.dram_bytes_per_cycle}


def chip_settings(target: Target) -> dict[str, object]:
    """Returns the target's settings, and the derived values that a whole chip needs."""
    l2, partitions = target.l2, {core: number for number, cores in target.partitions.items() for core in cores}
    return {
        **dram_settings(target),
        "l2": None if l2 is None else asdict(l2),
        "links": _links(target),
        "data_flits": target.data_flits,
        "core_partitions": [partitions[core] for core in range(target.num_cores)],
    }


def _links(target: Target) -> list[list[int]]:
    """Each as its two ends, and its clocks with those of a router that it leaves."""
    if (network := target.network) is None:
        return []
    numbers = {vertex: number for number, vertex in enumerate(network.vertices)}
    return [
        [numbers[x.source], numbers[x.destination], x.cycles + target.router_cycles * (x.source.kind == "router")]
        for x in network.links
    ]
