"""Runs PyTorch's calls on one simulation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

import torch
from attrs import evolve

from togsim.backend import BACKEND, running_graphs
from togsim.importing import import_or_split, imported_size_classes
from togsim.inspector import Inspector
from togsim.tensors import Allocations, draw_random_key
from togsim.tile_op import linked, linked_classes
from togsim.tile_program import TileCall
from togsim_device import on_host
from togsim_executor import CallSite, Design, Mode, Observer, Observers, Program, Simulation, all_of
from togsim_frontend import CallSites, CapturedGraph, Split, Watch, call_captured, compiled_model, is_training_step
from togsim_report import Report
from togsim_target import Target
from togsim_tile.host import Kernel

_open: ContextVar["Session"] = ContextVar("session")


def open_session() -> "Session | None":
    return _open.get(None)


class Session:
    """Captures, compiles, runs and times graphs on one target. Host time outside the other phases counts as capture."""

    def __init__(
        self,
        target: Target,
        mode: Mode,
        *,
        fast_handlers: bool = True,
        allow_host_ops: bool = False,
        observers: Sequence[Observer] = (),
    ) -> None:
        self.target = target
        self._mode = mode
        self._allow_host_ops = allow_host_ops
        self._observer = Observers(observers)
        self._inspectors = [each for each in observers if isinstance(each, Inspector)]
        self._simulation = Simulation(Design.read(target), mode, self._observer, fast_handlers)
        self._phase = self._simulation.runner.stopwatch.phase
        self._allocations = Allocations()
        self._loaded: WeakKeyDictionary[CapturedGraph, Program | Split] = WeakKeyDictionary()
        self._by_hand: dict[object, Program] = {}
        self._launched: dict[int, tuple[object, Callable[..., Any], bool]] = {}
        self._watch = Watch(BACKEND, allow_host_ops, self._simulation.host_ops, self._is_stale)
        self._sites = CallSites()
        self._is_open = False
        self._origin_ns = 0.0
        self._late_requests = 0

    @contextmanager
    def open(self, keep_graphs: bool = True) -> Iterator[None]:
        """Within it, compiled functions run here, with the eager ops that belong to them."""
        self._is_open = keep_graphs
        with (
            self._as_current(),
            running_graphs(self.execute, keep_graphs=keep_graphs, allow_host_ops=self._allow_host_ops),
            self._watch.watching(),
        ):
            yield

    @contextmanager
    def serving_device(self) -> Iterator[None]:
        """Within it, the work of the `npu` device runs here. The host's ops are not watched."""
        with (
            self._as_current(),
            running_graphs(self.execute, keep_graphs=True, allow_host_ops=self._allow_host_ops, is_ambient=True),
            self._watch.taking_device_ops(),
        ):
            yield

    @contextmanager
    def _as_current(self) -> Iterator[None]:
        token = _open.set(self)
        try:
            with self._phase("capture"):
                yield
        finally:
            _open.reset(token)

    def call(self, model: Callable[..., Any], inputs: Sequence[Any], place: tuple[str, int]) -> Any:
        """Runs a whole model, as if called at that file and line. Returns its outputs, if the mode computes any."""
        if isinstance(model, Kernel):
            self.call_kernel(model, inputs, {}, is_whole_model=True)
            return None
        self._observer.progress("Capturing the model", 0, 0)
        self._offer_residents(model, inputs)
        self._simulation.residents.require_matches()
        with self.open(keep_graphs=False):
            outputs = call_captured(compiled_model(model, BACKEND, place), inputs, is_training_step(model, inputs))
        return outputs if self._mode.computes_values else None

    def call_kernel(
        self, kernel: Kernel, arguments: Sequence[Any], keywords: Mapping[str, Any], is_whole_model: bool = False
    ) -> None:
        with self._watch.paused():
            with self._phase("capture"):
                self._watch.flush()
                call = TileCall.of(kernel, list(map(on_host, arguments)), {k: on_host(x) for k, x in keywords.items()})
            with self._phase("compile"):
                if call.graph not in self._by_hand:
                    self._by_hand[call.graph] = self._simulation.load(call.text(self.target))
            self._offer_residents(None, call.tensors)
            self._run(call, self._by_hand[call.graph], call.tensors, is_whole_model)

    def launch(
        self, model: Callable[..., Any], inputs: Sequence[Any], stream: int, at_ns: float | None, place: tuple[str, int]
    ) -> Any:
        """Makes a call one request, while the session is open. Each model is captured once for each shape."""
        with self.request(model, stream, at_ns):
            if isinstance(model, Kernel):
                self.call_kernel(model, inputs, {})
                return None
            self._offer_residents(model, inputs)
            if id(model) not in self._launched:
                self._launched[id(model)] = (
                    model,
                    compiled_model(model, BACKEND, place),
                    is_training_step(model, inputs),
                )
            _, compiled, trains = self._launched[id(model)]
            outputs = call_captured(compiled, inputs, trains)
        return outputs if self._mode.computes_values else None

    @contextmanager
    def request(self, model: object, stream: int, at_ns: float | None) -> Iterator[None]:
        """All that runs within it is one request, which is named after the model."""
        model = getattr(model, "_orig_mod", model)
        name, timeline = getattr(model, "__name__", type(model).__name__), self._simulation.runner.timeline
        with timeline.request(name, stream, at_ns) if self._mode.counts_cycles else nullcontext():
            yield

    @property
    def now_ns(self) -> float:
        """How far the chip has been timed. Requests that wait for `synchronize` do not move it."""
        cycle = self._simulation.runner.timeline.engine.cycle if self._mode.counts_cycles else 0
        return cycle * 1000 / self.target.core_freq_mhz

    def start_timestamps(self) -> None:
        """Later timestamps count from the end of all the work so far."""
        self.synchronize()
        self._origin_ns = self.now_ns

    def arrival_ns(self, timestamp_ns: float) -> float:
        """A request whose timestamp has passed arrives now."""
        self._late_requests += timestamp_ns > 0 and self._origin_ns + timestamp_ns < self.now_ns
        return max(self._origin_ns + timestamp_ns, self.now_ns)

    def synchronize(self) -> None:
        self._simulation.synchronize()

    def keep_resident(self, tensor: torch.Tensor) -> None:
        self._simulation.runner.addresses.mark_resident(self._allocations.of(tensor))

    def report(self) -> Report:
        self._simulation.host_reads |= self._watch.reads
        report = self._simulation.report()
        return evolve(report, notes=(*report.notes, *self._notes()))

    def _notes(self) -> Iterator[str]:
        if copied := self._watch.transferred_bytes:
            yield f"Copies to and from the npu device, of {copied:,} bytes in all, are taken to cost no cycles."
        if self._sites.awaits_backward:
            yield (
                "Gradients were on, so compiled functions saved tensors for a backward pass that never ran, and their "
                "weights were not packed. To time inference, call them under torch.no_grad()."
            )
        if self._late_requests:
            yield (
                f"The timestamps of {self._late_requests:,} requests had passed, so each arrived when it was launched. "
                "The clock moves at synchronize(), and at any work on the device outside launch_model."
            )

    def _offer_residents(self, model: object, inputs: Sequence[Any]) -> None:
        if self.target.l2d_resident:
            self._simulation.residents.offer(self._allocations.named(model, inputs))

    def _is_stale(self, tensor: torch.Tensor) -> bool:
        return not tensor.is_meta and self._allocations.of(tensor) in self._simulation.runner.uncomputed

    def execute(self, graph: CapturedGraph, arguments: Sequence[Any]) -> list[Any]:
        """Runs one call of a captured graph."""
        with self._phase("compile"):
            if graph not in self._loaded:
                self._loaded[graph] = self._load(graph)
        if isinstance(loaded := self._loaded[graph], Program):
            return self._run(graph, loaded, arguments, graph.is_whole_model)
        self._simulation.host_ops += loaded.host_ops
        self._simulation.host_reads |= dict.fromkeys(loaded.decisions)
        return loaded.run(arguments, self.execute)

    def _load(self, graph: CapturedGraph) -> Program | Split:
        self._observer.progress("Lowering the graph", 0, 0)
        text = import_or_split(graph, self._simulation.cache, self._allow_host_ops)
        if isinstance(text, Split):
            return text
        classes = imported_size_classes(graph, self._simulation.cache)
        return self._simulation.load(linked(text, self.target), linked_classes(classes, self.target))

    def _needs_values(self, program: Program, arguments: Sequence[Any], is_whole_model: bool) -> bool:
        """Even a mode without values computes those that Python could read, if it has the inputs for them."""
        if self._mode.computes_values:
            return True
        if any(isinstance(x, torch.Tensor) and (x.is_meta or self._is_stale(x)) for x in arguments):
            return False
        updates_inputs = not program.graph.written.isdisjoint(program.graph.inputs)
        return None not in program.graph.constants.values() and (
            not is_whole_model or (self._is_open and updates_inputs)
        )

    def _run(
        self, work: CapturedGraph | TileCall, program: Program, arguments: Sequence[Any], is_whole_model: bool
    ) -> list[Any]:
        self._watch.before_call(arguments)
        graph, with_values = program.graph, self._needs_values(program, arguments, is_whole_model)
        bindings, outputs = self._allocations.bind(graph, arguments, with_values)
        program = self._simulation.suited(program, bindings)
        updated = [x for name, x in zip(graph.inputs, arguments, strict=True) if name in graph.written]
        site = CallSite(*self._sites.of(arguments, outputs, updated))
        with all_of(each.call(work, program, arguments) for each in self._inspectors):
            self._simulation.runner.run(program, bindings, draw_random_key(graph), with_values, site)
        self._watch.after_call([*outputs, *updated])
        return outputs
