"""One timeline on one target: compiles each graph that is called, runs it on Spike, and times it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import torch

from togsim.backend import BACKEND, running_graphs
from togsim.binary import Builder
from togsim.cache import Cache
from togsim.debugging.inspector import Inspector, all_of
from togsim.host_memory import require_memory_for
from togsim.lowering import Lowerer
from togsim.mode import Mode
from togsim.observer import Observer
from togsim.recording import Call, Recording
from togsim.residents import Residents, named_tensors, tensors_at
from togsim.runner import Loaded, Runner
from togsim.script import Results, Script
from togsim.stopwatch import Stopwatch
from togsim.tile_program import TileCall
from togsim_frontend.memory_plan import plan_memory
from togsim_graph_ir import Program
from togsim_frontend.capture.scope import call_captured
from togsim_frontend.capture.watch import recording_host_ops
from togsim_frontend.captured_graph import Graph
from togsim_report import Report
from togsim_target import Target
from togsim_tile.language.kernel import Kernel

if TYPE_CHECKING:
    from togsim_frontend.lowering.capture_split import Split


class Session:
    """Host time that is no other phase's counts as capture. A `builder` may be one that served a like target."""

    def __init__(
        self,
        target: Target,
        mode: Mode,
        fast_handlers: bool = True,
        observer: Observer | None = None,
        allow_host_ops: bool = False,
        builder: Builder | None = None,
        inspectors: Sequence[Inspector] = (),
    ) -> None:
        self._target = target
        self._mode = mode
        self._observer = observer or Observer()
        self._stopwatch = Stopwatch()
        self._cache = Cache.from_environment()
        times = mode is not Mode.FUNCTIONAL or target.autotunes
        self._builder = builder or Builder(target, self._cache, traces=times)
        self._lowerer = Lowerer(target, self._builder, allow_host_ops)
        self._loaded: WeakKeyDictionary[Graph, Loaded | Split] = WeakKeyDictionary()
        self._runner = Runner(target, mode, fast_handlers, self._builder, self._stopwatch, self._observer, inspectors)
        self._inspectors = inspectors
        self._residents = Residents(target, self.keep_resident)
        self._launched: dict[int, tuple[object, Callable[..., Any]]] = {}
        self._by_hand: dict[object, Loaded] = {}
        self._host_ops: list[str] = []
        self._reused: list[str] = []

    @contextmanager
    def open(self) -> Iterator[None]:
        """Within it, compiled functions run here, and the report lists what they leave to eager PyTorch."""
        with (
            self._stopwatch.phase("capture"),
            running_graphs(self.execute, keep_graphs=True),
            recording_host_ops(BACKEND, self._host_ops.append),
        ):
            yield

    def call(self, model: Callable[..., Any], inputs: Sequence[Any], place: tuple[str, int]) -> Any:
        """Runs a whole model, as if called at that file and line. Returns its outputs, if the mode computes any."""
        if isinstance(model, Kernel):
            self.call_kernel(model, inputs, {})
            return None
        allowed = self._lowerer.allow_host_ops
        self._observer.progress("Capturing the model", 0, 0)
        with self._stopwatch.phase("capture"):
            if not self._mode.computes_values:
                self.play(Call(model, inputs, place, allowed).script(self._target, self._cache, self._lower))
                return None
            self._offer_residents(model, inputs)
            self._residents.require_matches()
            with running_graphs(self.execute, keep_graphs=False):
                return call_captured(model, inputs, BACKEND, place, self._host_ops.append if allowed else None)

    def call_kernel(self, kernel: Kernel, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
        with self._stopwatch.phase("capture"):
            call = TileCall.of(kernel, arguments, keywords)
        with self._stopwatch.phase("compile"):
            if call.graph not in self._by_hand:
                self._by_hand[call.graph] = self._load(call.program(self._target.for_tiling))
        self._offer_residents(None, call.tensors)
        self._run(call, self._by_hand[call.graph], call.tensors, "meta")

    def play(self, script: Script) -> None:
        """Runs a call that is already lowered, in a mode without values."""
        self._host_ops += script.host_ops
        self._reused += script.reused
        self._residents.offer(tensors_at(script.places, script.calls))
        self._residents.require_matches()
        loaded: dict[int, Loaded] = {}
        results = Results()
        for program, arguments in script.calls:
            if id(program) not in loaded:
                with self._stopwatch.phase("compile"):
                    loaded[id(program)] = self._load(program)
            results.add(self._runner.run(loaded[id(program)], results.resolve(arguments), "meta"))

    def launch(self, model: Callable[..., Any], inputs: Sequence[Any], stream: int, at_ns: float | None) -> Any:
        """Makes a call one request, while the session is open. Each model is captured once for each shape."""
        name = getattr(model, "__name__", type(model).__name__)
        with self._runner.timeline.request(name, stream, at_ns) if self._mode.counts_cycles else nullcontext():
            if isinstance(model, Kernel):
                self.call_kernel(model, inputs, {})
                return None
            self._offer_residents(model, inputs)
            if id(model) not in self._launched:
                self._launched[id(model)] = model, torch.compile(model, backend=BACKEND)
            with torch.no_grad():
                outputs = self._launched[id(model)][1](*inputs)
        return outputs if self._mode.computes_values else None

    def synchronize(self) -> None:
        if self._runner.timeline.has_work:
            self._residents.require_matches()
        self._runner.timeline.synchronize()

    def keep_resident(self, tensor: torch.Tensor) -> None:
        self._runner.addresses.mark_resident(tensor)

    def _offer_residents(self, model: object, inputs: Sequence[Any]) -> None:
        if self._target.l2d_resident:
            self._residents.offer(named_tensors(model, inputs))

    def report(self) -> Report:
        self.synchronize()
        copied = sum(kernel.reused_from is not None for kernel in self._runner.kernels)
        note = f"{copied:,} kernels were not simulated: they take the cycles of their like in earlier layers"
        return Report(
            target=self._target,
            mode=self._mode.value,
            cycles=self._runner.cycles,
            kernels=tuple(self._runner.kernels),
            kernels_compiled=self._builder.compiled,
            host_seconds=self._stopwatch.read(),
            host_ops=tuple(dict.fromkeys(self._host_ops)),
            requests=tuple(self._runner.timeline.requests),
            reused=(*self._reused, note) if copied else tuple(self._reused),
        )

    def execute(self, graph: Graph, arguments: Sequence[Any]) -> list[Any]:
        with self._stopwatch.phase("compile"):
            if graph not in self._loaded:
                self._observer.progress("Lowering the graph", 0, 0)
                lowered = self._lowerer.lower(graph)
                self._loaded[graph] = self._load(lowered) if isinstance(lowered, Program) else lowered
            loaded = self._loaded[graph]
        # Meta results cannot be mistaken for values. Only autograd and eager code around the call need real ones.
        device = "meta" if any(isinstance(value, torch.Tensor) and value.is_meta for value in arguments) else "cpu"
        if isinstance(loaded, Loaded):
            return self._run(graph, loaded, arguments, device)
        self._host_ops += loaded.host_ops
        return loaded.run(arguments, self.execute, None if self._mode.computes_values else device)

    def _run(self, work: Graph | TileCall, loaded: Loaded, arguments: Sequence[Any], device: str) -> list[Any]:
        with all_of(each.call(work, loaded, arguments) for each in self._inspectors):
            return self._runner.run(loaded, arguments, device)

    def _lower(self, recording: Recording) -> Script | None:
        self._observer.progress("Lowering the graph", 0, 0)
        with self._stopwatch.phase("compile"):
            return recording.lower(self._lowerer)

    def _load(self, program: Program) -> Loaded:
        plan = plan_memory(program, self._target)
        if self._mode.computes_values:
            require_memory_for(program, plan)
        binaries = self._builder.build(program.launches, partial(self._observer.progress, "Building kernels"))
        for launch, binary in zip(program.launches, binaries, strict=True):
            self._observer.built(launch, binary)
        return Loaded(program, plan, binaries)
