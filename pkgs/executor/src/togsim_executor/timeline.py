"""Puts launches on the timing engine: one after another, or as requests that share the chip."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from attrs import define, evolve, field, fields_dict

from togsim_executor.counts import counts_of
from togsim_executor.observer import Observer
from togsim_executor.steady_state import LEAST_SAMPLES, is_settled
from togsim_executor.stopwatch import Stopwatch
from togsim_executor.work import Work
from togsim_graph_ir import Run, find_runs
from togsim_report import Kernel, Request, Timing, Track, UnitTime
from togsim_runtime import Engine, Job, KernelTiming
from togsim_target import Error, Target

# The spans of one track that pictures get: for one kernel, and roughly for all of them together.
_KERNEL_SPANS = range(2, 513)
_TIMELINE_SPANS = 8192


@define(eq=False)
class _Queued:
    name: str
    stream: int
    partition: int
    arrival_ns: float
    work: list[Work] = field(factory=list)
    timed: list[Kernel] = field(factory=list)


class Timeline:
    """`kernels` and `requests` list what has been timed, in the order in which it was asked for."""

    def __init__(self, target: Target, stopwatch: Stopwatch, observer: Observer) -> None:
        self.kernels: list[Kernel] = []
        self.requests: list[Request] = []
        self._target = target
        self._stopwatch = stopwatch
        self._observer = observer
        self._partitions = list(target.partitions)
        self._queued: list[_Queued] = []
        self._open: _Queued | None = None
        self._in_flight_bytes = 0

    @cached_property
    def engine(self) -> Engine:
        return Engine(self._target)

    @property
    def partition(self) -> int:
        """Where the work that is added now will run."""
        return self._partitions[0] if self._open is None else self._open.partition

    @property
    def has_work(self) -> bool:
        return bool(self.kernels or self._queued)

    def add(self, work: Sequence[Work]) -> None:
        """Within a request, it becomes part of that. Otherwise it runs at once, after everything before it."""
        if self._open is not None:
            self._open.work += work
            return
        self.synchronize()
        spans = self._spans(len(work))
        # What an L2 holds drifts over many layers, so a few of them cannot stand for the rest.
        reuses = self._target.reuse_layers and self._target.l2 is None
        first = len(self.kernels)
        with self._stopwatch.phase("timing"):
            for run in find_runs([each.kind for each in work], LEAST_SAMPLES + 1) if reuses else [Run(0, len(work), 1)]:
                start, length, repeats = run.start, run.length, run.repeats
                cycles, samples = list[int](), list[KernelTiming]()
                while len(cycles) < repeats and not is_settled(cycles, repeats):
                    began, block = self.engine.cycle, work[start + len(cycles) * length :][:length]
                    ended = self.engine.run({self.partition: (evolve(each.job, track_spans=spans) for each in block)})
                    for each, (_, timing) in zip(block, ended, strict=True):
                        samples.append(self._landed(timing))
                        self.kernels.append(_timed(each.kernel, samples[-1], self._target))
                        self._observer.progress("Counting cycles", len(self.kernels) - first, len(work))
                    cycles.append(self.engine.cycle - began)
                for repeat in range(len(cycles), repeats):
                    at = repeat % len(cycles) * length
                    self._reuse(work[start + repeat * length :][:length], first + start + at, samples[at : at + length])

    def _landed(self, timing: KernelTiming) -> KernelTiming:
        """The engine counts a prefetch as it is sent. What DRAM cannot have moved yet passes on to the next kernel."""
        earlier, room = self._in_flight_bytes, max(1, timing.cycles) * self._target.dram_bytes_per_cycle
        excess = earlier + timing.read_bytes + timing.write_bytes - room
        prefetched = earlier + min(timing.prefetched_bytes, timing.read_bytes)
        self._in_flight_bytes = math.ceil(max(0, min(excess, prefetched)))
        return _with_prefetched(timing, earlier - self._in_flight_bytes)

    def _reuse(self, block: Sequence[Work], first: int, timings: Sequence[KernelTiming]) -> None:
        """Gives a block the timings of the kernels from the `first` on.

        Those may have sent prefetches that others queued, or left some. The kernel that sent most evens that out.
        """
        request, sent = self._target.dram_req_size_byte, [timing.prefetched_bytes for timing in timings]
        copies = (copy for each in block for copy in each.job.staging.prefetches)
        owed, busiest = (
            sum(-(-copy.size_bytes // request) * request for copy in copies) - sum(sent),
            sent.index(max(sent)),
        )
        for number, each in enumerate(block):
            sample = self.kernels[first + number]
            if owed and number == busiest:
                evened = _with_prefetched(timings[number], max(owed, -sent[number]))
                sample = _timed(sample, self._landed(evened), self._target)
            assert sample.timing is not None
            timing = evolve(sample.timing, start_cycle=self.engine.cycle)
            kernel = evolve(each.kernel, timing=timing, units=sample.units, tracks=sample.tracks, counts=sample.counts)
            kernel = evolve(kernel, vector_cycles=sample.vector_cycles, link_flits=sample.link_flits)
            self.kernels.append(evolve(kernel, reused_from=first + number))
            self.engine.skip_to(timing.end_cycle)

    @contextmanager
    def request(self, name: str, stream: int, at_ns: float | None) -> Iterator[None]:
        """The work added within is one request, unless an error ends the block. It runs at the next `synchronize`."""
        if self._open is not None:
            raise Error("a model that is being launched cannot launch another")
        now_ns = self._ns(self.engine.cycle)
        if at_ns is not None and self._cycle(at_ns) < self.engine.cycle:
            raise Error(
                f"at_ns is {at_ns:g}, and this Simulator has already run until {now_ns:g} ns. Launch all requests "
                "before synchronize() and before reading the report, or add sim.report.time_ns to at_ns"
            )
        partition = self._partitions[stream % len(self._partitions)]
        self._open = queued = _Queued(name, stream, partition, now_ns if at_ns is None else at_ns)
        try:
            yield
        finally:
            self._open = None
        self._queued.append(queued)

    def synchronize(self) -> None:
        """Runs the requests. Each partition takes its own in order of arrival, one at a time."""
        queued, self._queued = self._queued, []
        if not queued:
            return
        total = sum(len(request.work) for request in queued)
        spans, running = self._spans(total), {}

        def jobs(partition: int) -> Iterator[Job]:
            for request in sorted(queued, key=lambda each: each.arrival_ns):
                if request.partition == partition:
                    running[partition] = request
                    arrival = self._cycle(request.arrival_ns)
                    yield from (evolve(each.job, not_before_cycle=arrival, track_spans=spans) for each in request.work)

        with self._stopwatch.phase("timing"):
            ended = self.engine.run({partition: jobs(partition) for partition in self._partitions})
            for done, (partition, timing) in enumerate(ended, 1):
                request = running[partition]
                request.timed.append(
                    _timed(request.work[len(request.timed)].kernel, self._landed(timing), self._target)
                )
                self._observer.progress("Counting cycles", done, total)
        for request in queued:
            self.kernels += (evolve(kernel, request=len(self.requests)) for kernel in request.timed)
            self.requests.append(self._served(request))

    def _served(self, request: _Queued) -> Request:
        timings = [kernel.timing for kernel in request.timed if kernel.timing]
        start_ns = max(self._ns(timings[0].start_cycle), request.arrival_ns) if timings else request.arrival_ns
        return Request(
            name=request.name,
            stream=request.stream,
            partition=request.partition,
            arrival_ns=request.arrival_ns,
            start_ns=start_ns,
            end_ns=self._ns(timings[-1].end_cycle) if timings else start_ns,
            read_bytes=sum(timing.read_bytes for timing in timings),
            write_bytes=sum(timing.write_bytes for timing in timings),
        )

    def _spans(self, launches: int) -> int:
        share = _TIMELINE_SPANS // max(len(self.kernels) + launches, 1)
        return min(max(share, _KERNEL_SPANS[0]), _KERNEL_SPANS[-1])

    def _ns(self, cycle: int) -> float:
        return cycle * 1000 / self._target.core_freq_mhz

    def _cycle(self, time_ns: float) -> int:
        """The first that is not earlier. The rounding undoes that of `_ns`."""
        return math.ceil(round(time_ns * self._target.core_freq_mhz / 1000, 3))


def _with_prefetched(timing: KernelTiming, more_bytes: int) -> KernelTiming:
    counts = ("read_bytes", "useful_bytes", "fetched_bytes", "prefetched_bytes")
    changes: dict[str, Any] = {name: getattr(timing, name) + more_bytes for name in counts}
    return evolve(timing, **changes)


def _timed(kernel: Kernel, timing: KernelTiming, target: Target) -> Kernel:
    start = (timing.start_cycle, timing.start_cycle, 0, 0)
    return evolve(
        kernel,
        timing=Timing(**{name: getattr(timing, name) for name in fields_dict(Timing)}),
        counts=counts_of(timing, target),
        vector_cycles=dict(Counter(timing.tile_causes).most_common()),
        link_flits=timing.link_flits,
        units=tuple(UnitTime(unit.core, unit.unit, unit.busy, unit.stalled) for unit in timing.units),
        tracks=tuple(Track(track.core, track.unit, track.spans - start) for track in timing.tracks),
    )
