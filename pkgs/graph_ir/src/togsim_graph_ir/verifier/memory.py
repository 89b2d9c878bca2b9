"""Verifies where a graph's buffers lie, and the prefetches that copy them."""

from bisect import bisect
from collections import deque
from heapq import heappop, heappush

from togsim_graph_ir.graph import Graph
from togsim_graph_ir.lifetimes import lifetimes_of
from togsim_graph_ir.verifier.defect import Defect, buffer_named, require, within

_SPACES = {"dram": "DRAM", "scratchpad": "the scratchpad"}


def check_spaces(graph: Graph, is_region: bool) -> None:
    bound = set(graph.inputs if is_region else ())
    for name, buffer in graph.buffers.items():
        with within(f"buffers[{name}]"):
            require(not (buffer.packable and name in graph.written), f"{name!r} is written, so it is not packable")
            if buffer.on_chip and name not in bound:
                private = name not in graph.live_out and name not in graph.given
                require(private, f"{name!r} is in the scratchpad, where the caller cannot reach it")
                require(buffer.address is not None, f"{name!r} is in the scratchpad, and has no address")
    for space in _SPACES:
        _check_addresses(graph, space)


def check_prefetches(graph: Graph) -> None:
    """Each is awaited, in order, before its copy is used."""
    sources, queue = dict[str, str](), deque[str]()
    for launch in graph.launches:
        with within(launch):
            for each in launch.prefetches:
                source, copy = buffer_named(each.source, graph), buffer_named(each.destination, graph)
                require(copy.on_chip and not source.on_chip, "a prefetch goes from DRAM to the scratchpad")
                within_source = 0 <= each.first < each.first + copy.elements <= source.elements
                require(
                    source.dtype is copy.dtype and within_source, "a prefetch copies a part of a buffer of its own type"
                )
                require(each.source in graph.given, f"{each.source!r} is prefetched, and is no input or constant")
                unchanged = graph.written.isdisjoint((each.source, each.destination))
                require(unchanged and each.destination not in sources, "nothing else writes a prefetch's buffers")
                sources[each.destination] = each.source
                queue.append(each.destination)
            for name in launch.awaits:
                require(queue and queue.popleft() == name, f"{name!r} is awaited, and is not the oldest prefetch")
            for name, copied in launch.prefetched.items():
                require(sources.get(copied) == name, f"no prefetch has copied {name!r} to {copied!r}")
                require(copied not in queue, f"missing wait: {copied!r} is used before a launch awaits it")
    if queue:
        with within(f"buffers[{queue[0]}]"):
            raise Defect(f"missing wait: no launch awaits the prefetch to {queue[0]!r}")


def _check_addresses(graph: Graph, space: str) -> None:
    """Buffers that are live at the same time do not overlap."""
    if all(buffer.address is None for buffer in graph.buffers.values()):
        return
    live, expiring = list[tuple[int, int, str]](), list[tuple[int, tuple[int, int, str]]]()
    for name, lifetime in sorted(lifetimes_of(graph, unrolled=True).items(), key=lambda item: item[1].first):
        buffer = graph.buffers[name]
        if buffer.address is None or buffer.space != space or not buffer.elements:
            continue
        while expiring and expiring[0][0] < lifetime.first:
            del live[bisect(live, heappop(expiring)[1]) - 1]
        block = buffer.address, buffer.address + buffer.size_bytes, name
        position = bisect(live, block)
        for start, end, other in live[max(position - 1, 0) : position + 1]:
            if start < block[1] and block[0] < end:
                with within(f"buffers[{name}]"):
                    raise Defect(f"{name!r} overlaps {other!r} in {_SPACES[space]} while both are live")
        live.insert(position, block)
        heappush(expiring, (lifetime.last, block))
