"""The actions that run on the vector unit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial, reduce
from itertools import product

from attrs import evolve, field, frozen
from mlir import ir

from togsim_cost_model.cost import Cost
from togsim_cost_model.issue import of_primitive
from togsim_cost_model.vector_loop import End
from togsim_graph_ir import Dim, Expr, Reduce, identity_of
from togsim_ir.control import compute_tile
from togsim_ir.lanes import VectorShape
from togsim_ir.primitives import PRIMITIVES
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.vectors import Vec
from togsim_loops.emission import Emission, ScratchpadBuffer
from togsim_loops.frame import Frame, Resident
from togsim_loops.geometry import Geometry, VectorLayout
from togsim_loops.software_pipeline import Carried, Finish
from togsim_loops.vector_loop import Ends, VectorLoop
from togsim_target import CompilerTarget

# For the scalar code before a compute tile, its call, and its own start and end.
ENTRY_CYCLES = 18
# A vector that is being finished has a shifted copy, so this many bytes for each element of width 1 fit the registers.
_MOST_FINISHED, _FINISHING_ROOM = 4, 96
_FOLDING_WIDTH = 2


class Step(ABC):
    """Work on the vector unit. Alone, it is a compute tile of its own."""

    @abstractmethod
    def cycles(self) -> float:
        """An estimate, without the tile's entry."""

    @abstractmethod
    def wait(self, here: Emission) -> None:
        """For the loads that it reads."""

    @abstractmethod
    def emit_within_tile(self, here: Emission) -> None:
        """Writes its loops."""

    def cost(self, target: CompilerTarget) -> Cost:
        return Cost(ENTRY_CYCLES + self.cycles())

    def emit(self, here: Emission) -> None:
        self.wait(here)
        with compute_tile():
            self.emit_within_tile(here)


@frozen(eq=False)
class Steps(Step):
    """Several in one compute tile."""

    steps: Sequence[Step]

    def cycles(self) -> float:
        return sum(step.cycles() + 4 for step in self.steps)

    def wait(self, here: Emission) -> None:
        for step in self.steps:
            step.wait(here)

    def emit_within_tile(self, here: Emission) -> None:
        for step in self.steps:
            step.emit_within_tile(here)


type Results = Sequence[tuple[Expr, ScratchpadBuffer]]


def _stores(results: Results) -> Ends:
    return tuple(End(value, spad.dtype) for value, spad in results)


@frozen(eq=False)
class MapStep(Step):
    """Fills buffers, all over the same dimensions, with the values of expressions."""

    geometry: Geometry
    resident: Mapping[Expr, Resident]
    results: Results

    @cached_property
    def _loop(self) -> VectorLoop:
        return VectorLoop(self.geometry, self.resident, _stores(self.results))

    @cached_property
    def _cycles(self) -> float:
        return self._loop.cycles(self.results[0][1].dims)

    def cycles(self) -> float:
        return self._cycles

    def wait(self, here: Emission) -> None:
        self._loop.wait(here)

    def emit_within_tile(self, here: Emission) -> None:
        finish = Finish(self._loop.ends, {number: spad for number, (_, spad) in enumerate(self.results)})
        self._loop.visit(self._loop.frame(here), self.results[0][1].dims, [], finish)


def combining_cycles(layout: VectorLayout, reduced: frozenset[Dim], instructions: int = 1) -> int:
    """Roughly what it takes to finish a reduction within one vector, by a primitive of so many instructions."""
    rows = layout.shape.rows.bit_length() - 1 if layout.dims[-1] in reduced else 0
    lanes = layout.shape.lanes.bit_length() - 1 if layout.lane in reduced else 0
    crossing = layout.shape.rows // (layout.shape.width if rows else 1)
    return (4 + instructions) * rows + (crossing + 9 + instructions) * lanes


@frozen(eq=False)
class ReduceStep(Step):
    """Works on reductions over the same dimensions, whose partial results are whole vectors in their buffers.

    It starts from those if it `resumes`, adds the current tile if it `accumulates`, and if it `finishes`, combines the
    elements of each vector so that all of them hold the result. On its way through the tile, it also `stores` some
    values. It leaves out whatever lies beyond the tensor, unless the values there are `neutral` already.
    """

    geometry: Geometry
    resident: Mapping[Expr, Resident]
    results: Mapping[Reduce, ScratchpadBuffer]
    resumes: bool = field(default=False, kw_only=True)
    accumulates: bool = field(default=False, kw_only=True)
    finishes: bool = field(default=False, kw_only=True)
    stores: Results = field(default=(), kw_only=True)
    neutral: bool = field(default=False, kw_only=True)

    @cached_property
    def _loop(self) -> VectorLoop:
        geometry, over = self.geometry, self._first.over - self._in_one_vector
        # Along the inner loop, which is usually the longest, only the vectors at the end need a mask.
        longest = max(geometry.ordered(over), key=geometry.counts.__getitem__, default=None)
        masked = (dim for dim in over if dim != longest or 2 * geometry.whole_vectors(dim) <= geometry.counts[dim])
        masks = "ka" * (not self.neutral and any(map(geometry.is_ragged, masked)))
        combined = tuple(
            End(node.operands[0], units=masks + "am", carried=2)
            if _is_float_maximum(node)
            else End(node.operands[0], units=masks + of_primitive(node.primitive, node.dtype), carried=1)
            for node in self.results
        )
        return VectorLoop(self.geometry, self.resident, combined + _stores(self.stores) if self.accumulates else ())

    @cached_property
    def _in_one_vector(self) -> frozenset[Dim]:
        """Along these, what lies beyond the tensor keeps to its own elements, and can be masked once at the end."""
        geometry = self.geometry
        dims = self._first.over.intersection(geometry.layout.dims)
        return frozenset(
            dim for dim in dims if not geometry.loops[dim].moves and geometry.size(dim) <= geometry.layout.span(dim)
        )

    @property
    def _first(self) -> Reduce:
        return next(iter(self.results))

    @cached_property
    def _finished_together(self) -> int:
        """How many results of one reduction are finished at once, in a loop of their own if that is more than one."""
        layout, first = self.geometry.layout, self._first
        if (
            not self.finishes
            or len(first.over.intersection(layout.dims)) == len(layout.dims)
            or not first.over.intersection(layout.dims)
        ):
            return 1
        largest = max(node.dtype.bytes for node in self.results) * self._finishing_shape.width
        most = max((self.geometry.counts[dim] for dim in first.dims), default=1)
        return max(1, min(most, _MOST_FINISHED, _FINISHING_ROOM // largest))

    @property
    def _finishing_shape(self) -> VectorShape:
        """Rows are combined in narrower vectors, whose parts need no rotation to meet."""
        shape = self.geometry.layout.shape
        width = min(shape.width, _FOLDING_WIDTH) if self.geometry.layout.row in self._first.over else shape.width
        return VectorShape(width, shape.rows * width // shape.width, shape.lanes)

    def cycles(self) -> float:
        layout, first, together = self.geometry.layout, self._first, self._finished_together
        combining = (
            combining_cycles(layout, first.over, len(of_primitive(node.primitive, node.dtype))) for node in self.results
        )
        each = 3 * len(self.results) + self.finishes * sum(combining) * (1 if together == 1 else 1.3 / together)
        return (
            self._loop.cycles(first.over if self.accumulates else frozenset(), first.dims)
            + self.geometry.vectors(first.dims) * each
        )

    def wait(self, here: Emission) -> None:
        self._loop.wait(here)

    def emit_within_tile(self, here: Emission) -> None:
        frame, dims = self._loop.frame(here), self._first.dims
        if self._finished_together == 1:
            self._loop.visit_singly(frame, dims, self._one_result)
            return
        if self.accumulates or not self.resumes:
            evolve(self, finishes=False).emit_within_tile(here)
        VectorLoop(self.geometry, {}, ()).visit_together(frame, dims, self._finished_together, self._finish)

    def _finish(self, frames: Sequence[Frame]) -> None:
        shape = self._finishing_shape
        starts = range(0, self.geometry.layout.shape.rows * shape.lanes, shape.rows * shape.lanes)
        for node, spad in self.results.items():
            places = [frame.place(Resident(spad)) for frame in frames]
            parts = ([Vec.load(place + start, node.dtype, shape.width) for place in places] for start in starts)
            vectors = reduce(partial(_pairwise, PRIMITIVES[node.primitive]), parts)
            results = self._combined(node, vectors, shape)
            for start, (place, result) in product(starts, zip(places, results, strict=True)):
                result.store(place + start, node.dtype)

    def _combined(self, node: Reduce, vectors: list[Vec], shape: VectorShape) -> list[Vec]:
        """Along the rows if the reduction runs along them, and otherwise along the lanes if it runs along those."""
        layout, combine = self.geometry.layout, PRIMITIVES[node.primitive]
        if layout.dims[-1] in node.over:
            return shape.fold_rows(vectors, combine)
        return shape.reduce_lanes(vectors, combine) if layout.lane in node.over else vectors

    def _one_result(self, frame: Frame) -> None:
        places = {node: frame.place(Resident(spad)) for node, spad in self.results.items()}
        partials: Carried = [
            Vec.load(place, node.dtype, frame.width).value
            if self.resumes
            else Vec.constant(identity_of(node), node.dtype, frame.width).value
            for node, place in places.items()
        ]
        if self.accumulates:
            partials = self._accumulated(frame, partials)
        layout = self.geometry.layout
        for (node, place), so_far in zip(places.items(), partials, strict=True):
            result = Vec(so_far, node.dtype)
            (result,) = self._combined(node, [result], layout.shape) if self.finishes else [result]
            if self.finishes and node.over.issuperset(layout.dims):
                _finish_one_row(result, place, node, layout.shape)
            else:
                result.store(place, node.dtype)

    def _accumulated(self, frame: Frame, partials: Carried) -> Carried:
        """A maximum that heeds NaNs takes five instructions. A sum of squares beside a plain one finds them in one."""
        nodes = list(self.results)
        starts = [Vec(value, node.dtype) for node, value in zip(nodes, partials, strict=True)]
        squares = {number: start * start for number, start in enumerate(starts) if _is_float_maximum(nodes[number])}
        places = {number: place for place, number in enumerate(squares, len(nodes))}

        def combine(number: int, frame: Frame, carried: list[ir.Value]) -> Vec:
            node = nodes[number]
            value, so_far = frame.values[node.operands[0]], Vec(carried[number], node.dtype)
            # The tail is masked here, not by the loads' fill, which anything between a load and this would change.
            if not self.neutral and (mask := frame.inside(node.over - self._in_one_vector)) is not None:
                value = mask.select(value, identity_of(node))
            carried[number] = PRIMITIVES["fmax" if number in places else node.primitive](so_far, value).value
            if place := places.get(number):
                carried[place] = PRIMITIVES["fma"](value, value, Vec(carried[place], node.dtype)).value
            return Vec(carried[number], node.dtype)

        stores = {number: spad for number, (_, spad) in enumerate(self.stores, len(nodes))}
        finish = Finish(self._loop.ends, stores, combine)
        values = list(
            self._loop.visit(frame, self._first.over, [*partials, *(x.value for x in squares.values())], finish)
        )
        for number, place in places.items():
            largest, total = (Vec(values[each], nodes[number].dtype) for each in (number, place))
            values[number] = total.compare("eq", total).select(largest, total).value
        last = evolve(frame, within={**frame.within, **dict.fromkeys(self._in_one_vector, Scalar(0))})
        if self.neutral or (mask := last.inside(self._in_one_vector)) is None:
            return values[: len(nodes)]
        pairs = zip(nodes, values, strict=False)
        return [mask.select(Vec(value, node.dtype), identity_of(node)).value for node, value in pairs]


def _pairwise(combine: Callable[..., Vec], left: Sequence[Vec], right: Sequence[Vec]) -> list[Vec]:
    return list(map(combine, left, right))


def _is_float_maximum(node: Reduce) -> bool:
    return node.primitive == "maximum" and node.dtype.is_float


def _finish_one_row(rows: Vec, place: Place, node: Reduce, shape: VectorShape) -> None:
    """The rows are all alike. Crossing lanes takes a cycle for each, so the narrowest vector does it for all."""
    narrow = VectorShape(1, shape.rows // shape.width, shape.lanes)
    rows.store(place, node.dtype)
    (result,) = narrow.reduce_lanes([Vec.load(place, node.dtype, 1)], PRIMITIVES[node.primitive])
    for part in range(shape.width):
        result.store(place + part * narrow.rows * narrow.lanes, node.dtype)
