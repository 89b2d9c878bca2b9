"""The `torch.compile` backend. It hands each call of a captured graph to whoever is running graphs at the time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from togsim_frontend import NO_SCOPE, Backend, CapturedGraph, GraphRunner, capture_scope
from togsim_target import Error

_runner: ContextVar[GraphRunner] = ContextVar("runner")


@contextmanager
def running_graphs(
    runner: GraphRunner, *, keep_graphs: bool, allow_host_ops: bool, is_ambient: bool = False, specialises: bool = False
) -> Iterator[None]:
    token = _runner.set(runner)
    try:
        with capture_scope(keep_graphs, allow_host_ops, is_ambient, specialises):
            yield
    finally:
        _runner.reset(token)


def run_graph(graph: CapturedGraph, arguments: Sequence[Any]) -> Sequence[Any]:
    runner = _runner.get(None)
    if runner is None:
        raise Error(NO_SCOPE)
    return runner(graph, arguments)


def set_ambient(opened: Callable[[], AbstractContextManager[object]]) -> None:
    """The device's work is done within `opened()` whenever nobody is running graphs."""
    BACKEND.ambient = lambda: opened() if _runner.get(None) is None else nullcontext()


BACKEND = Backend("togsim", run_graph)
