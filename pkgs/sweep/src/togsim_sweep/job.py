"""What a sweep asks of a process: to lower a recording for a design, and to time the result on a point."""

import threading
from collections.abc import Callable
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import Any

import torch
from attrs import evolve, frozen

from togsim.binary import Builder
from togsim.cache import Cache, digest
from togsim.fingerprint import program_fingerprint
from togsim.lowering import Lowerer
from togsim.mode import Mode
from togsim.recording import Recording
from togsim.residents import named_tensors, places_of
from togsim.script import Script
from togsim.session import Session
from togsim.sweeps.packing import packed, unpacked
from togsim.tile_program import TileCall
from togsim_frontend.lowering.capture_pickle import dump_graphs, is_portable, load_graphs
from togsim_frontend.captured_graph import Graph
from togsim_target import Error, Target, load_target

type Figures = dict[str, Any]

# Lowering patches Inductor for the whole process, and a cluster's worker may have several threads.
_ONE_TASK = threading.Lock()


@frozen
class _Held:
    """Stands for one of the job's tensors, so that a script travels without them."""

    index: int


class Job:
    """A recording that can be pickled, with the values of its arguments only if an address may depend on them."""

    def __init__(self, recording: Recording, allow_host_ops: bool) -> None:
        needs_values = any(_may_gather(graph) for graph, _ in recording.calls)
        self._recording = recording if needs_values else unpacked(*packed(recording, values=False))
        self._allow_host_ops = allow_host_ops
        self._version = _own_version()

    @cached_property
    def portable(self) -> bool:
        return all(is_portable(graph) for graph, _ in self._recording.calls)

    @cached_property
    def key(self) -> str:
        """Equal for jobs that give equal figures."""
        recording, memories = packed(self._recording, values=True)
        calls = [(graph.module.code, _constants(graph), repr(arguments)) for graph, arguments in recording.calls]
        contents = [memory if isinstance(memory, int) else sha256(memory.data).hexdigest() for memory in memories]
        return digest(
            calls, contents, recording.host_ops, repr(recording.omission), recording.places, self._allow_host_ops
        )

    def lower(self, design: Target) -> Script | Figures | None:
        """A script, or the error of all the design's points; None if it needs a recording with every layer."""
        return self._guarded(lambda: self._lower(design))

    def time(self, script: Script | Figures | None, target: Target) -> Figures | None:
        return self._guarded(lambda: self._time(script, target)) if isinstance(script, Script) else script

    def _script(self, lowerer: Lowerer) -> Script | None:
        return self._recording.lower(lowerer)

    def _lower(self, design: Target) -> Script | None:
        builder = _builder(design, Cache.from_environment())
        script = self._script(Lowerer(design, builder, self._allow_host_ops))
        if script is None:
            return None
        # The points then find the kernels built, wherever the workers share a cache.
        builder.build([launch for program, _ in script.calls for launch in program.launches], lambda *_: None)
        held = {id(tensor): _Held(index) for index, tensor in enumerate(self._tensors)}
        return _with_arguments(script, lambda value: held.get(id(value), value))

    def _time(self, script: Script, target: Target) -> Figures:
        session = Session(target, Mode.TIMING, builder=_builder(target.for_tiling, Cache.from_environment()))
        session.play(_with_arguments(script, lambda x: self._tensors[x.index] if isinstance(x, _Held) else x))
        report = session.report()
        total, used = report.total, report.utilisation
        assert total is not None and used is not None
        return {
            "cycles": report.cycles,
            "time_ns": report.time_ns,
            "dram_read_bytes": total.read_bytes,
            "dram_write_bytes": total.write_bytes,
            "array_utilisation": used.array,
            "vector_utilisation": used.vector,
            "dram_utilisation": used.dram,
        } | ({"host_ops": list(report.host_ops)} if report.host_ops else {})

    def _guarded[T](self, task: Callable[[], T]) -> T | Figures:
        try:
            with _ONE_TASK:
                if self._version != _own_version():
                    raise Error("a worker has another build of togsim or LLVM; install the same one everywhere")
                return task()
        except Error as error:
            return {"error": str(error)}
        except Exception as error:
            return {"error": f"a fault in togsim: {type(error).__name__}: {error}"}

    @cached_property
    def _tensors(self) -> list[torch.Tensor]:
        arguments = (value for _, values in self._recording.calls for value in values)
        return [value for value in arguments if isinstance(value, torch.Tensor)]

    def __getstate__(self) -> tuple[Any, ...]:
        recording, memories = packed(self._recording, values=True)
        graphs = list(dict.fromkeys(graph for graph, _ in recording.calls))
        calls = [(graphs.index(graph), arguments) for graph, arguments in recording.calls]
        return dump_graphs(graphs), calls, memories, evolve(recording, calls=[]), self._allow_host_ops, self._version

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        dumped, calls, memories, recording, self._allow_host_ops, self._version = state
        graphs = load_graphs(dumped)
        self._recording = unpacked(evolve(recording, calls=[(graphs[at], values) for at, values in calls]), memories)


class KernelJob(Job):
    """One call of a kernel of the tile language, which only the process that defined it can lower."""

    def __init__(self, call: TileCall) -> None:
        super().__init__(Recording([], ()), allow_host_ops=False)
        self._call = call

    @cached_property
    def portable(self) -> bool:
        return False

    def _script(self, lowerer: Lowerer) -> Script:
        calls = [(self._call.program(lowerer.target), self._call.tensors)]
        return Script(calls, places=places_of(named_tensors(None, self._call.tensors), calls))


_kept_builder = lru_cache(maxsize=4)(Builder)


def _builder(design: Target, cache: Cache) -> Builder:
    """A plug-in may be edited between two sweeps of one process."""
    return Builder(design, cache) if design.plugins else _kept_builder(design, cache)


@lru_cache(maxsize=1)
def _own_version() -> str:
    return program_fingerprint(load_target())


def _with_arguments(script: Script, convert: Callable[[Any], Any]) -> Script:
    return evolve(script, calls=[(program, [convert(value) for value in values]) for program, values in script.calls])


def _may_gather(graph: Graph) -> bool:
    """Only an integer tensor can be an index."""
    values = (node.meta.get("val") for node in graph.module.graph.nodes)
    return any(isinstance(x, torch.Tensor) and not (x.is_floating_point() or x.dtype is torch.bool) for x in values)


def _constants(graph: Graph) -> list[str]:
    tensors = (getattr(graph.module, str(node.target)) for node in graph.module.graph.find_nodes(op="get_attr"))
    return [
        repr((x.dtype, x.shape, x.tolist() if type(x) is torch.Tensor and not x.is_meta else None)) for x in tensors
    ]
