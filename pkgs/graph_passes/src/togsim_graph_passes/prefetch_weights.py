"""The pass that fetches weights during the launches before those that use them."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from attrs import define, evolve, frozen

from togsim_graph_ir import (
    Buffer,
    Estimate,
    Graph,
    Group,
    Lifetime,
    Operator,
    Packing,
    Prefetch,
    Repeat,
    fresh_name,
    lifetimes_of,
)
from togsim_graph_passes.base import GraphPass
from togsim_graph_passes.resident_area import ResidentArea
from togsim_target import CompilerTarget

# A buffer, a part of it, and the launches that read that part.
type _Candidate = tuple[str, range, Sequence[int]]

# A copy starts at most so many launches early, and is kept across at most so many that do not use it.
_HORIZON = 16
# Of DRAM's peak, what a copy gets in the gaps between a kernel's own transfers.
_BACKGROUND_SHARE = 0.8
# A cycle of DRAM's that a copy saves is worth this much of the program's, even if it was hidden.
_WORTH_OF_TRAFFIC = 0.25
# About what any trip to DRAM takes, however little it fetches.
_LATENCY_CYCLES = 150


@define
class _Forecast:
    """A launch's estimate under the prefetches so far. They have a claim on `lent` cycles of DRAM's idle time."""

    cycles: float
    core: float
    dram: float
    lent: float = 0

    @property
    def idle(self) -> float:
        return max(0, self.cycles - self.dram - self.lent)

    def without(self, dram_cycles: float) -> "_Forecast":
        """With so much less to read. What neither unit hides, such as the first loads, shrinks in proportion."""
        dram, exposed = max(0, self.dram - dram_cycles), max(0, self.cycles - max(self.core, self.dram))
        return _Forecast(max(self.core, dram) + exposed * dram / max(self.dram, 1), self.core, dram, self.lent)


@frozen
class _Copy:
    """A prefetch that launch `start` could begin. `after` has the forecast of each launch that would read the copy."""

    start: int
    address: int
    after: Mapping[int, _Forecast]
    net_gain: float


@frozen
class PrefetchWeights(GraphPass):
    """Afterwards what launches read of an input is copied to the scratchpad ahead of them, where that is faster.

    Copies take the room that tiles and intermediates leave, and the time in which DRAM would be idle. No launch but the
    last waits for DRAM to write its results.
    """

    name = "prefetch_weights"
    refuses = (Operator, Group, Repeat)
    target: CompilerTarget

    def rewrite(self, graph: Graph) -> Graph:
        if any(launch.copies for launch in graph.launches):
            return graph
        launches, buffers, area = list(graph.launches), dict(graph.buffers), self._area(graph)
        estimates = [launch.estimate or Estimate(0, 0, 0) for launch in launches]
        forecasts = [_Forecast(each.cycles, each.core_cycles, each.dram_cycles) for each in estimates]
        # Copies are awaited in the order in which they start, so they are planned in the order of their first uses.
        earliest, waiting = 0, sorted(_candidates(graph), key=_priority)
        while waiting:
            name, span, uses = waiting.pop(0)
            size_bytes = len(span) * buffers[name].dtype.bytes
            spared = [(use, estimates[use].dense_reads[name].dram_cycles) for use in uses]
            best = self._copy(size_bytes, dict(spared), earliest, forecasts, area)
            # The first user may rather read DRAM itself than wait for all of the copy.
            later = self._copy(size_bytes, dict(spared[1:]), earliest, forecasts, area) if uses[1:] else None
            if later and (best is None or later.net_gain > best.net_gain):
                insort(waiting, (name, span, uses[1:]), key=_priority)
                continue
            if best is None:
                continue
            start, address, copying = best.start, best.address, size_bytes / self._bytes_per_cycle
            for forecast in forecasts[start : uses[0]]:
                taken = min(forecast.idle, copying)
                forecast.lent, copying = forecast.lent + taken, copying - taken
            area.take(address, size_bytes, Lifetime(start, uses[-1]))
            copy, earliest = fresh_name(f"{name}_copy", buffers), start
            buffers[copy] = Buffer(buffers[name].dtype, len(span), address, "scratchpad")
            launches[start] = evolve(
                launches[start], prefetches=(*launches[start].prefetches, Prefetch(name, copy, span.start))
            )
            launches[uses[0]] = evolve(launches[uses[0]], awaits=(*launches[uses[0]].awaits, copy))
            for use in uses:
                launches[use] = evolve(launches[use], prefetched={**launches[use].prefetched, name: copy})
                forecasts[use] = best.after[use]
        steps = (evolve(launch, drains=launch is launches[-1]) for launch in launches)
        return evolve(graph, buffers=buffers, steps=tuple(steps))

    def _copy(
        self,
        size_bytes: int,
        spared: Mapping[int, int],
        earliest: int,
        forecasts: Sequence[_Forecast],
        area: ResidentArea,
    ) -> _Copy | None:
        """For launches that would each be `spared` so many of DRAM's cycles; None if it has no room or does not pay."""
        first, last, saved = min(spared), max(spared), sum(spared.values())
        copying, latency = size_bytes / self._bytes_per_cycle, self.target.dma_setup_cycles + _LATENCY_CYCLES
        start = self._start(range(max(earliest, first - _HORIZON), first), copying, forecasts)
        while (address := area.find(size_bytes, Lifetime(start, last))) is None and start < first:
            start += 1
        after = {use: forecasts[use].without(cycles) for use, cycles in spared.items()}
        gain = sum(forecasts[use].cycles - each.cycles for use, each in after.items())
        gain += _WORTH_OF_TRAFFIC * max(0, saved - copying - latency)
        waiting = max(0, copying - sum(each.idle for each in forecasts[start:first]))
        pays = gain > waiting + self.target.dma_issue_cycles and (start < first or saved >= 1.5 * copying + latency)
        return _Copy(start, address, after, gain - waiting) if address is not None and pays else None

    def _start(self, before: range, copying: float, forecasts: Sequence[_Forecast]) -> int:
        """Among the launches `before` its first user. It is as soon as DRAM has time, since no later copy overtakes."""
        if not self.target.profile.prefetches_late:
            return next((each for each in before if forecasts[each].idle), before.stop)
        in_time = (each for each in reversed(before) if sum(x.idle for x in forecasts[each : before.stop]) >= copying)
        return next(in_time, before.start)

    @property
    def _bytes_per_cycle(self) -> float:
        """The launch's first core makes the copy."""
        target = self.target
        ports = target.icnt_injection_ports_per_core * target.dram_req_size_byte
        return min(ports, _BACKGROUND_SHARE * target.dram_bytes_per_cycle)

    def _area(self, graph: Graph) -> ResidentArea:
        area = ResidentArea(self.target, [each.kernel.spad_bytes or self.target.spad_bytes for each in graph.launches])
        for name, lifetime in lifetimes_of(graph).items():
            if (buffer := graph.buffers[name]).on_chip:
                area.take(buffer.address or 0, buffer.size_bytes, lifetime)
        return area


def _priority(candidate: _Candidate) -> tuple[int, int]:
    _, span, uses = candidate
    return uses[0], len(span)


def _candidates(graph: Graph) -> Iterator[_Candidate]:
    """Parts of the buffers that nothing writes, each with a run of nearby launches that read it."""
    unchanged = set(graph.given) - graph.written
    runs: defaultdict[tuple[str, range, Packing | None], list[list[int]]] = defaultdict(list)
    for index, launch in enumerate(graph.launches):
        for name, read in launch.estimate.dense_reads.items() if launch.estimate else ():
            if name in unchanged:
                # A region's input may be bound at an offset, and so seem to reach past the buffer's end.
                span = read.elements[: graph.buffers[name].elements - read.elements.start]
                alike = runs[name, span, launch.packed.get(name)]
                if not alike or index - alike[-1][-1] > _HORIZON:
                    alike.append([])
                alike[-1].append(index)
    return ((name, span, run) for (name, span, _), each in runs.items() for run in each)
