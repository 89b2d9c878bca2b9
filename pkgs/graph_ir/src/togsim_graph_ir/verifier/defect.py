"""How the verifier reports what it finds, and the checks on buffers that every kind of step needs."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from togsim_graph_ir.graph import Graph
from togsim_graph_ir.view import Buffer, View
from togsim_target import DType

# RISC-V's Sv48 has 48 bits of address, so no size or stride can usefully be larger.
MAX_ELEMENTS = 1 << 48


class Defect(Exception):
    """A broken rule. `path` leads from the graph to the part that breaks it, by objects and by names of fields."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.path: list[object] = []


def require(holds: object, message: str) -> None:
    if not holds:
        raise Defect(message)


@contextmanager
def within(part: object) -> Iterator[None]:
    """Adds the part to the path of any defect found in the block."""
    try:
        yield
    except Defect as defect:
        defect.path.insert(0, part)
        raise


def buffer_named(name: str, graph: Graph) -> Buffer:
    if name not in graph.buffers:
        raise Defect(f"the buffer {name!r} is not declared")
    return graph.buffers[name]


def check_access(name: str, dtype: DType, graph: Graph) -> None:
    """A step may read a buffer's bits as another type, of the same width."""
    held = buffer_named(name, graph).dtype
    if held.bits != dtype.bits:
        raise Defect(f"the buffer {name!r} holds {held.value}, and is accessed as {dtype.value}")


def check_span(name: str, offset: int, axes: Iterable[tuple[int, int]], graph: Graph) -> None:
    """Every element that these (extent, stride) pairs reach from the offset lies in the buffer."""
    reaches = [(extent - 1) * stride for extent, stride in axes]
    first, last = offset + sum(min(each, 0) for each in reaches), offset + sum(max(each, 0) for each in reaches)
    if first < 0 or last >= graph.buffers[name].elements:
        raise Defect(f"elements {first} to {last} of {name!r} are accessed, and it has {graph.buffers[name].elements}")


def check_view(view: View, graph: Graph) -> None:
    check_access(view.buffer, view.dtype, graph)
    require(len(view.sizes) == len(view.strides), f"a view of {view.buffer!r} needs one stride for each size")
    require(all(0 <= size <= MAX_ELEMENTS for size in view.sizes), f"a view cannot have the sizes {list(view.sizes)}")
    if 0 not in view.sizes:
        check_span(view.buffer, view.offset, zip(view.sizes, view.strides, strict=True), graph)
