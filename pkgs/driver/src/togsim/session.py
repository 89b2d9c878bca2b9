"""One timeline on one target: compiles each graph that is called, runs it on Spike, and times it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from attrs import fields_dict, frozen

from togsim.binary import Binary, Builder
from togsim.cache import Cache
from togsim.dram import Dram
from togsim.mode import Mode
from togsim.stopwatch import Stopwatch
from togsim_frontend.compile import compile_graph
from togsim_frontend.memory_plan import MemoryPlan, plan_memory
from togsim_frontend.program import Launch, Program
from togsim_frontend.torch_private.capture import Backend, Graph
from togsim_frontend.torch_private.capture_scope import NO_SCOPE, call_captured, capture_scope
from togsim_frontend.torch_private.capture_watch import recording_host_ops
from togsim_report import Kernel, Report, Timing
from togsim_runtime import Engine
from togsim_spike import IndexTrap, Machine
from togsim_target import Error, Target


class Observer:
    """Is told what a session does, and by default ignores it."""

    def progress(self, activity: str, done: int, total: int) -> None:
        """`total` is 0 for work that has no steps."""

    def built(self, launch: Launch, binary: Binary) -> None:
        """Called for each launch of a graph, in order, when the session first meets the graph."""


@frozen
class _Loaded:
    """A program that is ready to run, with the binary of each launch."""

    program: Program
    plan: MemoryPlan
    binaries: Sequence[Binary]

    def addresses(self, launch: Launch) -> list[int]:
        return [self.plan.addresses[name] for name in launch.arguments]


class Session:
    def __init__(self, target: Target, mode: Mode, fast_handlers: bool, observer: Observer | None = None) -> None:
        self._target = target
        self._mode = mode
        self._fast_handlers = fast_handlers
        self._observer = observer or Observer()
        self._stopwatch = Stopwatch()
        self._builder = Builder(target, Cache.from_environment())
        self._loaded: WeakKeyDictionary[Graph, _Loaded] = WeakKeyDictionary()
        self._kernels: list[Kernel] = []
        self._host_ops: list[str] = []
        self._whole_model = False

    @contextmanager
    def open(self) -> Iterator[None]:
        """Within it, compiled functions run here, and the report lists what they leave to eager PyTorch."""
        with self._activate(), recording_host_ops(BACKEND, self._host_ops.append):
            yield

    def call(self, model: Callable[..., Any], inputs: Sequence[Any], place: tuple[str, int]) -> Any:
        """Runs a whole model, as if called at that file and line. Returns its outputs, if the mode computes any."""
        self._whole_model = True
        self._observer.progress("Capturing the model", 0, 0)
        with self._activate():
            outputs = call_captured(model, inputs, BACKEND, place)
        return outputs if self._mode.computes_values else None

    def report(self) -> Report:
        return Report(
            target=self._target,
            mode=self._mode.value,
            cycles=self._engine.cycle if self._mode.counts_cycles else None,
            kernels=tuple(self._kernels),
            kernels_compiled=self._builder.compiled,
            host_seconds=self._stopwatch.read(),
            host_ops=tuple(dict.fromkeys(self._host_ops)),
        )

    def execute(self, graph: Graph, arguments: Sequence[Any]) -> list[Any]:
        with self._stopwatch.phase("compile"):
            if graph not in self._loaded:
                self._loaded[graph] = self._load(graph)
            loaded = self._loaded[graph]
        if self._mode.computes_values:
            with self._stopwatch.phase("functional"):
                outputs = self._compute(loaded, arguments)
        else:
            # Meta results cannot be mistaken for values. Only autograd and eager code around the call need real ones.
            meta = self._whole_model or any(isinstance(value, torch.Tensor) and value.is_meta for value in arguments)
            outputs = Dram(loaded.program, loaded.plan, "meta" if meta else "cpu").outputs()
        for index, launch in enumerate(loaded.program.launches):
            timing = self._time(loaded, index) if self._mode.counts_cycles else None
            self._kernels.append(
                Kernel(name=launch.name, ops=launch.ops, source=launch.source, macs=launch.macs, timing=timing)
            )
        return outputs

    @contextmanager
    def _activate(self) -> Iterator[None]:
        """Host time that is no other phase's counts as capture."""
        token = _current.set(self)
        try:
            with self._stopwatch.phase("capture"), capture_scope(keep_graphs=not self._whole_model):
                yield
        finally:
            _current.reset(token)

    @cached_property
    def _machine(self) -> Machine:
        return Machine(self._target, fast=self._fast_handlers)

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self._target)

    def _load(self, graph: Graph) -> _Loaded:
        self._observer.progress("Lowering the graph", 0, 0)
        program = compile_graph(graph.module, graph.example_inputs, self._target)
        plan = plan_memory(program, self._target)
        binaries = self._builder.build(program.launches, partial(self._observer.progress, "Building kernels"))
        for launch, binary in zip(program.launches, binaries, strict=True):
            self._observer.built(launch, binary)
        return _Loaded(program, plan, binaries)

    def _compute(self, loaded: _Loaded, arguments: Sequence[Any]) -> list[Any]:
        dram = Dram(loaded.program, loaded.plan)
        dram.attach(arguments)
        for index, (launch, binary) in enumerate(zip(loaded.program.launches, loaded.binaries, strict=True)):
            try:
                self._machine.run(binary.executable, loaded.addresses(launch), dram.regions(launch), launch.name)
            except IndexTrap as trap:
                complaint = launch.checks[trap.site].describe(trap.value, trap.bound)
                raise Error(f"{complaint} (kernel {launch.name})") from None
            dram.release(index)
            self._observer.progress("Running on Spike", index + 1, len(loaded.binaries))
        return dram.outputs()

    def _time(self, loaded: _Loaded, index: int) -> Timing:
        launch, binary = loaded.program.launches[index], loaded.binaries[index]
        with self._stopwatch.phase("timing"):
            costs = self._builder.tile_costs(binary)
            timing = self._engine.launch(binary.trace, loaded.addresses(launch), costs, launch.name)
        self._observer.progress("Counting cycles", index + 1, len(loaded.binaries))
        return Timing(**{name: getattr(timing, name) for name in fields_dict(Timing)})


_current: ContextVar[Session] = ContextVar("session")


def _execute_in_current_session(graph: Graph, arguments: Sequence[Any]) -> list[Any]:
    session = _current.get(None)
    if session is None:
        raise Error(NO_SCOPE)
    return session.execute(graph, arguments)


BACKEND = Backend("togsim", _execute_in_current_session)
