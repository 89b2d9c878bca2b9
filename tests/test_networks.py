"""A whole kernel on a network of routers keeps to the network's latency and to its bisection."""

import pytest
import torch

import togsim


def copy_on(bridge_cycles, elements, router_cycles=2):
    """The core's 4 ports are on one router and the 4 channels on another, with one link between them."""
    ports, channels = (" ".join(f"node {first + number}" for number in range(4)) for first in (0, 4))
    settings = {
        "icnt_type": "booksim2",
        "icnt_network": f"router 0 {ports} router 1 {bridge_cycles}; router 1 {channels}",
        "icnt_router_cycles": router_cycles,
        "icnt_flit_bytes": 8,
        "icnt_injection_ports_per_core": 4,
        "dram_channels": 4,
        "dram_type": "simple",
    }
    x = torch.empty(elements, device="meta")
    return togsim.run(torch.neg, x, target=togsim.load_target("small8", settings), mode="timing").report


def test_a_load_and_a_store_each_cross_every_link_and_router_twice():
    assert copy_on(101, 8).cycles - copy_on(1, 8).cycles == 4 * 100
    assert copy_on(1, 8, router_cycles=12).cycles - copy_on(1, 8).cycles == 4 * 2 * 10


def test_the_bisection_bounds_a_stream_and_is_the_busiest_link():
    report = copy_on(1, 1 << 18)
    # In each direction, a request of 32 bytes is 4 flits, and one that goes the other way is 1.
    flits = (1 << 20) // 32 * (4 + 1)
    assert flits <= report.cycles <= 1.1 * flits
    assert {(x.source, x.destination, x.flits) for x in report.links[:2]} == {
        ("router 0", "router 1", flits),
        ("router 1", "router 0", flits),
    }
    assert report.links[0].utilisation == pytest.approx(flits / report.cycles)
    assert report.bound == "network"
    assert togsim.Report.from_dict(report.to_dict()).links == report.links
