"""The loops within a compute tile."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache

from attrs import frozen

from togsim_cost_model.registers import in_order
from togsim_cost_model.vector_loop import End, InnerLoop
from togsim_graph_ir import Dim, Expr
from togsim_ir.control import fold, repeat
from togsim_ir.scalars import Scalar
from togsim_loops.emission import Emission
from togsim_loops.frame import Frame, Resident
from togsim_loops.geometry import Geometry
from togsim_loops.software_pipeline import Carried, Finish, SoftwarePipeline

type Ends = tuple[End, ...]
# For one trip of an outer loop, which starts the one within it.
_OUTER_TRIP_CYCLES, _BARE_TRIP_CYCLES = 5, 2
_FEW_VECTORS = 4
# The scalar registers have room for pointers to so many buffers. Each further one is saved and restored around a loop.
_POINTERS, _SPILL_CYCLES = 6, 4


@lru_cache(maxsize=4096)
def _dependants(ends: Ends, dim: Dim) -> int:
    return sum(dim in node.dims for node in in_order(tuple(end.value for end in ends)))


@frozen(eq=False)
class VectorLoop:
    """Visits every vector of a tile, evaluating each expression in the outermost loop that it varies with."""

    geometry: Geometry
    resident: Mapping[Expr, Resident]
    ends: Ends

    @cached_property
    def nodes(self) -> Sequence[Expr]:
        return in_order(tuple(end.value for end in self.ends))

    def _order(self, dims: frozenset[Dim]) -> list[tuple[Dim, int]]:
        """The loops and their vectors. Single trips cost nothing; then comes the one that most work depends on."""
        counts = [(dim, count) for dim, count in self.geometry.counts.items() if dim in dims]
        order = sorted(counts, key=lambda each: (each[1] > 1, -_dependants(self.ends, each[0]), each[1]))
        if len(order) > 1 and order[-1][1] <= _FEW_VECTORS and order[-2][1] > 2 * order[-1][1] and self.ends:
            # Few vectors cannot hide each other's latency, so it may pay to compute more in a longer loop.
            return min((order, [*order[:-2], order[-1], order[-2]]), key=self._nest_cycles)
        return order

    def _inner_loop(self, dim: Dim | None) -> InnerLoop:
        stored = tuple((node, self.resident[node].spad.dtype) for node in self.nodes if node in self.resident)
        return InnerLoop.of(self.ends, stored, dim, self.geometry.layout.shape.width)

    def cycles(self, dims: frozenset[Dim], around: frozenset[Dim] = frozenset()) -> float:
        """For a visit of `dims`, within one of the dimensions `around` them."""
        loops = self._order(around) + self._order(dims)
        return self._nest_cycles(loops, unrolls=bool(dims)) if loops else 2 * len(self.ends)

    def _nest_cycles(self, loops: Sequence[tuple[Dim, int]], unrolls: bool = True) -> float:
        *outer, (inner, count) = loops
        total, trips, visited, loop = 0.0, 1, set[Dim](), self._inner_loop(inner)
        work = dict(loop.outer_work)
        for dim, vectors in outer:
            trips *= vectors
            visited.add(dim)
            settled = [work.pop(each) for each in list(work) if each <= visited]
            total += trips * (sum(settled) + _OUTER_TRIP_CYCLES * (vectors > 1))
        buffers = {self.resident[node].spad.viewed or self.resident[node].spad for node, _ in loop.stored}
        total += trips * _SPILL_CYCLES * max(0, len(buffers) - _POINTERS)
        if not self.ends:
            return total + trips * count * _BARE_TRIP_CYCLES
        return total + trips * (
            loop.unrolled(count).cycles if unrolls else count * (loop.unrolled(1).cycles + _BARE_TRIP_CYCLES)
        )

    def wait(self, here: Emission) -> None:
        """For the loads that it reads."""
        for spad in dict.fromkeys(self.resident[node].spad for node in self.nodes if node in self.resident):
            if spad.loaded:
                here.tag(spad).wait()

    def frame(self, here: Emission) -> Frame:
        return Frame(self.geometry, here, self.resident)

    def visit_singly(self, frame: Frame, dims: frozenset[Dim], body: Callable[[Frame], None]) -> None:
        """For outer loops, whose body has loops of its own."""
        frame.settle(self.nodes)
        if not dims:
            body(frame)
            return
        dim, count = self._order(dims)[0]
        with repeat(count) as number:
            self.visit_singly(frame.entered(dim, number), dims - {dim}, body)

    def visit_together(
        self, frame: Frame, dims: frozenset[Dim], together: int, body: Callable[[Sequence[Frame]], None]
    ) -> None:
        """`body` gets several vectors at a time, along the dimension that has most."""
        dim = max(self.geometry.ordered(dims), key=self.geometry.counts.__getitem__)
        trips, left = divmod(self.geometry.counts[dim], together)

        def along(outer: Frame) -> None:
            with repeat(trips) as number:
                body([outer.entered(dim, number * together + vector) for vector in range(together)])
            if left:
                body([outer.entered(dim, Scalar(trips * together + vector)) for vector in range(left)])

        self.visit_singly(frame, dims - {dim}, along)

    def visit(self, frame: Frame, dims: frozenset[Dim], carried: Carried, finish: Finish) -> Carried:
        frame.settle(self.nodes)
        if not dims:
            values = list(carried)
            for number in range(len(self.ends)):
                finish.advanced(number, frame, values)
            return values
        (dim, count), *inner = self._order(dims)
        if inner:
            return fold(
                count, carried, lambda at, values: self.visit(frame.entered(dim, at), dims - {dim}, values, finish)
            )
        return SoftwarePipeline(self._inner_loop(dim).unrolled(count), frame, dim, finish).emit(carried)
