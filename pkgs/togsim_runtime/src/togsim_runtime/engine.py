"""One timeline of kernel launches."""

import ctypes
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from attrs import evolve, fields, frozen
from numpy.typing import NDArray

from togsim_runtime.native import Part, check, library, settings
from togsim_runtime.timing import KernelTiming, Track, UnitTime, read_activity
from togsim_runtime.trace import Trace
from togsim_target import Error, Target, TileCost

# Python sees a Ctrl-C only between slices.
_SLICE_MILLISECONDS = 50
_COUNTERS = sum(field.type is int for field in fields(KernelTiming))


@frozen(eq=False)
class Job:
    """A kernel to launch. `tiles[i]` is the cost of its compute tile i.

    On several `cores`, each runs the trace with its own number, from 0, as one more argument. `offsets` has an array
    for each: for each indirect transfer in issue order, the final element offset of every position inside its clamp
    box, row-major, with shared axes counted once. Without them, such transfers go to scattered addresses.
    Each of the launch's tracks keeps at most `track_spans` spans. One that `starts_graph` pays for that launch too.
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


@frozen(eq=False)
class _Running:
    job: Job
    partition: int
    cores: Sequence[int]
    # What the library points into.
    memory: object


class Engine:
    """A chip. Open rows, refresh and the L2 carry over from one launch to the next."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._partitions = target.partitions
        self._cycle = 0
        self._running: dict[int, _Running] = {}
        self._handle = ctypes.c_void_p()
        check(library().togsim_engine_create(*settings(target), ctypes.byref(self._handle)), f"target {target.name}")
        weakref.finalize(self, library().togsim_engine_destroy, self._handle)

    @property
    def cycle(self) -> int:
        """When the last launch ended."""
        return self._cycle

    def advance_to(self, cycle: int) -> None:
        """Leaves the chip idle until then."""
        self._cycle = max(self._cycle, cycle)

    def keep_resident(self, address: int, size_bytes: int) -> None:
        """From now on the L2 never evicts these bytes. Their first use still fetches them."""
        place = f"target {self._target.name}"
        if not 0 <= address <= address + size_bytes <= self._target.dram_capacity_bytes:
            raise Error(f"{place}: the {size_bytes} bytes at {address:#x} to keep resident are not inside DRAM")
        check(library().togsim_engine_keep_resident(self._handle, address, size_bytes), place)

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
        """Runs one `Job` on the first partition, after all before it. One core's offsets may be given bare."""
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
            partition, timing = self._next_to_end()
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
        arguments = [_integers([*job.arguments, *([index] if job.cores > 1 else [])]) for index in range(job.cores)]
        offsets = _checked_offsets(job)
        parts = (Part * job.cores)()
        for index, (part, core) in enumerate(zip(parts, cores, strict=True)):
            part.core, part.arguments = core, ctypes.addressof(arguments[index])
            part.offset_count, part.offsets = (offsets[index].size, offsets[index].ctypes.data) if offsets else (-1, 0)
        tiles = _integers([number for tile in job.tiles for number in (tile.cycles, len(tile.traffic))])
        runs = (run for tile in job.tiles for run in tile.traffic)
        traffic = _integers([n for r in runs for n in (r.port, r.array, r.slot, r.rows, r.first_cycle, r.last_cycle)])
        self._running[cores[0]] = _Running(job, partition, cores, (arguments, offsets, traffic))
        start = max(cycle, job.not_before_cycle), self._target.graph_launch_cycles if job.starts_graph else 0
        failure = library().togsim_engine_start(
            self._handle, job.trace.entry, *start, job.track_spans, len(job.tiles), tiles, traffic, job.cores, parts
        )
        check(failure, f"kernel {job.name}")

    def _next_to_end(self) -> tuple[int, KernelTiming]:
        core, counters = ctypes.c_int64(-1), (ctypes.c_int64 * _COUNTERS)()
        while core.value < 0:
            failure = library().togsim_engine_resume(self._handle, _SLICE_MILLISECONDS, ctypes.byref(core), counters)
            if failure is not None:
                suspects = [each for each in self._running.values() if core.value < 0 or core.value in each.cores]
                check(failure, f"kernel {' or '.join(each.job.name for each in suspects)}")
        ended = self._running.pop(core.value)
        units: list[UnitTime] = []
        tracks: list[Track] = []
        for number in ended.cores:
            count = ctypes.c_int64()
            first = library().togsim_engine_activity(self._handle, number, ctypes.byref(count))
            numbers = np.frombuffer(ctypes.string_at(first, 8 * count.value), np.float64)
            own_units, own_tracks = read_activity(number, self._target.num_systolic_array_per_core, numbers)
            units += own_units
            tracks += own_tracks
        return ended.partition, evolve(KernelTiming(*counters), units=tuple(units), tracks=tuple(tracks))


def _checked_offsets(job: Job) -> list[NDArray[np.int64]]:
    if job.offsets is None:
        return []
    if len(job.offsets) != job.cores:
        raise Error(f"kernel {job.name} runs on {job.cores} cores, and has offsets for {len(job.offsets)}")
    for offsets in job.offsets:
        if offsets.dtype != np.int64 or offsets.ndim != 1:
            raise Error(f"kernel {job.name}: offsets must be a flat int64 array, not {offsets.dtype} {offsets.shape}")
    return [np.ascontiguousarray(offsets) for offsets in job.offsets]


def _integers(values: Sequence[int]) -> ctypes.Array[ctypes.c_int64]:
    return (ctypes.c_int64 * len(values))(*values)
