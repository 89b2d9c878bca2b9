"""How a simulation tells its caller what it is doing, and how a debugging tool sees its launches."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager

from togsim_executor.program import Program
from togsim_spike import Region


class Observer:
    """Is told what a simulation does, and by default ignores it."""

    def progress(self, activity: str, done: int, total: int) -> None:
        """`total` is 0 for work that has no steps."""

    def loaded(self, imported: str, optimised: str, program: Program) -> None:
        """Called once for each graph, with its text before and after the graph passes."""

    @contextmanager
    def launch(self, program: Program, index: int, regions: Mapping[str, Region]) -> Iterator[None]:
        """Surrounds each launch that runs for its values. `regions` has the memory of its buffers."""
        yield


@contextmanager
def all_of(contexts: Iterable[AbstractContextManager[None]]) -> Iterator[None]:
    with ExitStack() as stack:
        for context in contexts:
            stack.enter_context(context)
        yield


class Observers(Observer):
    """Tells each of several."""

    def __init__(self, observers: Iterable[Observer]) -> None:
        self._observers = list(observers)

    def progress(self, activity: str, done: int, total: int) -> None:
        for each in self._observers:
            each.progress(activity, done, total)

    def loaded(self, imported: str, optimised: str, program: Program) -> None:
        for each in self._observers:
            each.loaded(imported, optimised, program)

    @contextmanager
    def launch(self, program: Program, index: int, regions: Mapping[str, Region]) -> Iterator[None]:
        with all_of(each.launch(program, index, regions) for each in self._observers):
            yield
