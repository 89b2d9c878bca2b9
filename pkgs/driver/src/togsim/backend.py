"""The `torch.compile` backend. It hands each call of a captured graph to whoever is running graphs at the time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from togsim_frontend.capture.backend import Backend, Runner
from togsim_frontend.capture.scope import NO_SCOPE, capture_scope
from togsim_frontend.captured_graph import Graph
from togsim_target import Error

_runner: ContextVar[Runner] = ContextVar("runner")


@contextmanager
def running_graphs(runner: Runner, keep_graphs: bool) -> Iterator[None]:
    token = _runner.set(runner)
    try:
        with capture_scope(keep_graphs):
            yield
    finally:
        _runner.reset(token)


def run_graph(graph: Graph, arguments: Sequence[Any]) -> Sequence[Any]:
    runner = _runner.get(None)
    if runner is None:
        raise Error(NO_SCOPE)
    return runner(graph, arguments)


BACKEND = Backend("togsim", run_graph)
