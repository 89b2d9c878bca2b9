"""One timeline of kernel launches."""

import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from togsim_runtime import _engine
from togsim_runtime.errors import errors_about
from togsim_runtime.settings import chip_settings
from togsim_runtime.timing import KernelTiming, Track, round_unit_time
from togsim_runtime.trace import Trace
from togsim_target import Error, Target, TileCost

# Python sees a Ctrl-C only between slices.
_SLICE_MILLISECONDS = 50


# From this address on, the far side of a transfer is a tensor in the scratchpad.
ON_CHIP_BASE = _engine.ON_CHIP_BASE


@frozen
class Copy:
    """A prefetch, from an address in DRAM to one in the scratchpad."""

    source: int
    destination: int
    size_bytes: int


@frozen
class Staging:
    """How a launch joins those around it.

    `resident` has the addresses of its tensors in the scratchpad. It queues its `prefetches`, and then `awaits` so many
    of the oldest. Unless it `drains`, DRAM writes its last results during the next launch.
    """

    resident: tuple[range, ...] = ()
    prefetches: tuple[Copy, ...] = ()
    awaits: int = 0
    drains: bool = True


@frozen(eq=False)
class Job:
    """A kernel to launch. `tiles[i]` is the cost of its compute tile i.

    On several `cores`, each runs the trace with its own number, from 0, as one more argument. `offsets` has an array
    for each: for each indirect transfer in issue order, the final element offset of every position inside its clamp
    box, row-major, with shared axes counted once. Without them, such transfers go to scattered addresses.
    Each number that the kernel reads from data stands among them, in its turn.

    `scalar_cycles` has the time of the code before each transfer and compute tile, and its second half repeats.
    Each of the launch's tracks keeps at most `track_spans` spans. If it `starts_graph`, it pays that overhead too.
    """

    trace: Trace
    arguments: Sequence[int]
    tiles: Sequence[TileCost]
    name: str
    cores: int = 1
    offsets: Sequence[NDArray[np.int64]] | None = None
    not_before_cycle: int = 0
    track_spans: int = 0
    starts_graph: bool = False
    staging: Staging = Staging()
    scalar_cycles: Sequence[int] = ()


@frozen(eq=False)
class _RunningJob:
    job: Job
    partition: int
    cores: Sequence[int]


class Engine:
    """Times launches on one chip. Prefetches, DRAM's state and the L2 carry over from one launch to the next."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._partitions = target.partitions
        self._cycle = 0
        self._running: dict[int, _RunningJob] = {}
        with errors_about(f"target {target.name}"):
            self._native = _engine.Engine(chip_settings(target))

    @property
    def cycle(self) -> int:
        """The cycle at which the last launch ended."""
        return self._cycle

    def advance_to(self, cycle: int) -> None:
        """Leaves the chip idle until `cycle`."""
        self._cycle = max(self._cycle, cycle)

    def skip_to(self, cycle: int) -> None:
        """Passes over launches that are not simulated. The prefetches under way then stand for those that they left."""
        self.advance_to(cycle)
        self._native.forget_prefetch_destinations()

    def keep_resident(self, address: int, size_bytes: int) -> None:
        """From now on the L2 never evicts these bytes. Their first use still fetches them."""
        subject = f"target {self._target.name}"
        if not 0 <= address <= address + size_bytes <= self._target.dram_capacity_bytes:
            raise Error(f"{subject}: the {size_bytes} bytes at {address:#x} to keep resident are not inside DRAM")
        with errors_about(subject):
            self._native.keep_resident(address, size_bytes)

    def launch(
        self,
        trace: Trace,
        arguments: Sequence[int],
        tiles: Sequence[TileCost],
        name: str,
        *,
        cores: int = 1,
        offsets: NDArray[np.int64] | Sequence[NDArray[np.int64]] | None = None,
    ) -> KernelTiming:
        """Runs one `Job` on the first partition, after earlier ones. For one core, `offsets` may be one array."""
        job = Job(trace, arguments, tiles, name, cores, [offsets] if isinstance(offsets, np.ndarray) else offsets)
        ((_, timing),) = self.run({min(self._partitions): [job]})
        return timing

    def run(self, queues: Mapping[int, Iterable[Job]]) -> Iterator[tuple[int, KernelTiming]]:
        """Runs each partition's jobs in order, and the partitions side by side, from `cycle` on.

        Yields a job's partition and timing when it has ended, and only then takes that partition's next job.
        """
        if self._running:
            name = next(iter(self._running.values())).job.name
            raise Error(f"nothing can be timed after kernel {name} failed or was interrupted; start a new run")
        waiting = {partition: iter(jobs) for partition, jobs in queues.items()}
        for partition, jobs in waiting.items():
            self._start(next(jobs, None), partition, self._cycle)
        while self._running:
            partition, timing = self._run_until_a_job_ends()
            end = timing.start_cycle + timing.cycles
            self.advance_to(end)
            yield partition, timing
            self._start(next(waiting[partition], None), partition, end)

    def _start(self, job: Job | None, partition: int, cycle: int) -> None:
        if job is None:
            return
        cores = self._partitions.get(partition, ())[: job.cores]
        if not 1 <= job.cores == len(cores):
            raise Error(f"kernel {job.name} asks for {job.cores} cores, and partition {partition} has {len(cores)}")
        offsets = _checked_offsets(job)
        words = [operator.index(argument) % (1 << 64) for argument in job.arguments]
        parts = [
            _engine.CorePart(core, [*words, index] if job.cores > 1 else words, offsets[index] if offsets else None)
            for index, core in enumerate(cores)
        ]
        self._running[cores[0]] = _RunningJob(job, partition, cores)
        with errors_about(f"kernel {job.name}"):
            self._native.start(
                job.trace._library,
                parts,
                job.tiles,
                job.scalar_cycles,
                start_cycle=max(cycle, job.not_before_cycle),
                extra_launch_cycles=self._target.graph_launch_cycles if job.starts_graph else 0,
                track_spans=job.track_spans,
                staging=job.staging,
                partition_cores=self._target.kernel_cores,
            )

    def _run_until_a_job_ends(self) -> tuple[int, KernelTiming]:
        try:
            while (result := self._native.resume(_SLICE_MILLISECONDS)) is None:
                pass
        except _engine.EngineError as error:
            failed = self._native.failed_core
            names = [each.job.name for each in self._running.values() if failed is None or failed in each.cores]
            raise Error(f"kernel {' or '.join(names)}: {error}") from None
        first_core, counters = result
        ended = self._running.pop(first_core)
        units = tuple(
            round_unit_time(core, unit, **cycles)
            for core in ended.cores
            for unit, cycles in self._native.unit_times(core).items()
        )
        tracks = tuple(
            Track(core, unit, spans) for core in ended.cores for unit, spans in self._native.tracks(core).items()
        )
        events, causes = Counter[str](), Counter[str]()
        for tile, *calls in zip(ended.job.tiles, *map(self._native.tile_calls, ended.cores), strict=True):
            events.update({name: count * sum(calls) for name, count in tile.events})
            causes.update({name: cycles * sum(calls) for name, cycles in tile.causes})
        return ended.partition, KernelTiming(
            **counters, tile_events=+events, tile_causes=+causes, units=units, tracks=tracks
        )


def _checked_offsets(job: Job) -> list[NDArray[np.int64]]:
    if job.offsets is None:
        return []
    if len(job.offsets) != job.cores:
        raise Error(f"kernel {job.name} runs on {job.cores} cores, and has offsets for {len(job.offsets)}")
    for offsets in job.offsets:
        if offsets.dtype != np.int64 or offsets.ndim != 1:
            raise Error(f"kernel {job.name}: offsets must be a flat int64 array, not {offsets.dtype} {offsets.shape}")
    return [np.ascontiguousarray(offsets) for offsets in job.offsets]
