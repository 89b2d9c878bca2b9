"""One timeline on one target: compiles each graph that is called, runs it on Spike, and times it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import torch

from togsim.binary import Builder
from togsim.cache import Cache
from togsim.mode import Mode
from togsim.observer import Observer
from togsim.runner import Loaded, Runner
from togsim.stopwatch import Stopwatch
from togsim_frontend.compile import compile_graph
from togsim_frontend.memory_plan import plan_memory
from togsim_frontend.torch_private.capture import Backend, Graph
from togsim_frontend.torch_private.capture_scope import NO_SCOPE, call_captured, capture_scope
from togsim_frontend.torch_private.capture_watch import recording_host_ops
from togsim_report import Report
from togsim_target import Error, Target


class Session:
    def __init__(self, target: Target, mode: Mode, fast_handlers: bool, observer: Observer | None = None) -> None:
        self._target = target
        self._mode = mode
        self._observer = observer or Observer()
        self._stopwatch = Stopwatch()
        self._builder = Builder(target, Cache.from_environment(), traces=mode is not Mode.FUNCTIONAL)
        self._loaded: WeakKeyDictionary[Graph, Loaded] = WeakKeyDictionary()
        self._runner = Runner(target, mode, fast_handlers, self._builder, self._stopwatch, self._observer)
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
            cycles=self._runner.cycles,
            kernels=tuple(self._runner.kernels),
            kernels_compiled=self._builder.compiled,
            host_seconds=self._stopwatch.read(),
            host_ops=tuple(dict.fromkeys(self._host_ops)),
        )

    def execute(self, graph: Graph, arguments: Sequence[Any]) -> list[Any]:
        with self._stopwatch.phase("compile"):
            if graph not in self._loaded:
                self._loaded[graph] = self._load(graph)
            loaded = self._loaded[graph]
        # Meta results cannot be mistaken for values. Only autograd and eager code around the call need real ones.
        meta = self._whole_model or any(isinstance(value, torch.Tensor) and value.is_meta for value in arguments)
        return self._runner.run(loaded, arguments, "meta" if meta else "cpu")

    @contextmanager
    def _activate(self) -> Iterator[None]:
        """Host time that is no other phase's counts as capture."""
        token = _current.set(self)
        try:
            with self._stopwatch.phase("capture"), capture_scope(keep_graphs=not self._whole_model):
                yield
        finally:
            _current.reset(token)

    def _load(self, graph: Graph) -> Loaded:
        self._observer.progress("Lowering the graph", 0, 0)
        program = compile_graph(graph.module, graph.example_inputs, self._target)
        plan = plan_memory(program, self._target)
        binaries = self._builder.build(program.launches, partial(self._observer.progress, "Building kernels"))
        for launch, binary in zip(program.launches, binaries, strict=True):
            self._observer.built(launch, binary)
        return Loaded(program, plan, binaries)


_current: ContextVar[Session] = ContextVar("session")


def _execute_in_current_session(graph: Graph, arguments: Sequence[Any]) -> list[Any]:
    session = _current.get(None)
    if session is None:
        raise Error(NO_SCOPE)
    return session.execute(graph, arguments)


BACKEND = Backend("togsim", _execute_in_current_session)
