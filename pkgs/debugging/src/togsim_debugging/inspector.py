"""How a debugging tool sees a run for values."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from togsim.loaded import Loaded
from togsim.tile_program import TileCall
from togsim_graph_ir import Launch
from togsim_frontend.captured_graph import Graph
from togsim_spike import Region
from togsim_target import Error


class Finding(Error):
    """A fault in a kernel, and not in the user's input."""

    @classmethod
    def of(cls, launch: Launch, fault: str) -> "Finding":
        return cls(f"{launch.source}: kernel {launch.name} ({', '.join(launch.ops)}) {fault}")


class Inspector:
    """Surrounds each call and each launch. By default it does nothing."""

    @contextmanager
    def call(self, work: Graph | TileCall, loaded: Loaded, arguments: Sequence[Any]) -> Iterator[None]:
        yield

    @contextmanager
    def launch(self, loaded: Loaded, index: int, regions: Sequence[Region]) -> Iterator[None]:
        yield


@contextmanager
def all_of(contexts: Iterable[AbstractContextManager[None]]) -> Iterator[None]:
    with ExitStack() as stack:
        for context in contexts:
            stack.enter_context(context)
        yield


def named_regions(loaded: Loaded, index: int, regions: Sequence[Region]) -> dict[str, Region]:
    """By the names of their buffers. An empty buffer has none."""
    at = {region.address: region for region in regions}
    names = [name for name in loaded.program.launches[index].arguments if loaded.program.buffers[name].elements]
    return {name: at[loaded.plan.addresses[name]] for name in names}
