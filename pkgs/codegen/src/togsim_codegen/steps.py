"""The actions that run on the vector unit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, partial, reduce

from attrs import field, frozen

from togsim_codegen.emission import Emission, ScratchpadBuffer
from togsim_codegen.frame import Frame, Resident
from togsim_codegen.geometry import Geometry, VectorLayout
from togsim_codegen.vector_loop import Carried, Ends, VectorLoop
from togsim_cost_model.cost import Cost
from togsim_cost_model.issue import of_primitive, of_store
from togsim_graph_ir import Dim, Expr, Reduce, identity_of
from togsim_ir.control import compute_tile
from togsim_ir.lanes import VectorShape
from togsim_ir.primitives import PRIMITIVES
from togsim_ir.scratchpad import Place
from togsim_ir.vectors import Vec
from togsim_target import CompilerTarget

# For the scalar code before a compute tile, its call, and its own start and end.
ENTRY_CYCLES = 22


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
    return tuple((value, of_store(spad.dtype)) for value, spad in results)


def _store(results: Results, frames: Sequence[Frame], carried: Carried) -> Carried:
    for value, spad in results:
        converted = [frame.values[value].cast(spad.dtype) for frame in frames]
        for frame, vector in zip(frames, converted, strict=True):
            vector.store(frame.place(Resident(spad)), spad.dtype)
    return carried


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
        self._loop.visit(self._loop.frame(here), self.results[0][1].dims, [], partial(_store, self.results))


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
        masks = "aa" * (not self.neutral and any(map(self.geometry.is_ragged, self._first.over)))
        combined = tuple((node.operands[0], masks + of_primitive(node.primitive, node.dtype)) for node in self.results)
        return VectorLoop(self.geometry, self.resident, combined + _stores(self.stores) if self.accumulates else ())

    @property
    def _first(self) -> Reduce:
        return next(iter(self.results))

    def cycles(self) -> float:
        layout, first = self.geometry.layout, self._first
        each = sum(
            3 + self.finishes * combining_cycles(layout, first.over, len(of_primitive(node.primitive, node.dtype)))
            for node in self.results
        )
        return (
            self._loop.cycles(first.over if self.accumulates else frozenset(), first.dims)
            + self.geometry.vectors(first.dims) * each
        )

    def wait(self, here: Emission) -> None:
        self._loop.wait(here)

    def emit_within_tile(self, here: Emission) -> None:
        self._loop.visit_singly(self._loop.frame(here), self._first.dims, self._one_result)

    def _one_result(self, frame: Frame) -> None:
        places = {node: frame.place(Resident(spad)) for node, spad in self.results.items()}
        partials: Carried = [
            Vec.load(place, node.dtype, frame.width).value
            if self.resumes
            else Vec.constant(identity_of(node), node.dtype, frame.width).value
            for node, place in places.items()
        ]
        if self.accumulates:
            partials = self._loop.visit(frame, self._first.over, partials, self._combine)
        layout = self.geometry.layout
        for (node, place), so_far in zip(places.items(), partials, strict=True):
            result = Vec(so_far, node.dtype)
            if self.finishes and layout.dims[-1] in node.over:
                result = layout.shape.fold_rows(result, PRIMITIVES[node.primitive])
            if self.finishes and layout.lane in node.over and layout.dims[-1] in node.over:
                _finish_one_row(result, place, node, layout.shape)
                continue
            if self.finishes and layout.lane in node.over:
                result = layout.shape.reduce_lanes(result, PRIMITIVES[node.primitive])
            result.store(place, node.dtype)

    def _combine(self, frames: Sequence[Frame], partials: Carried) -> Carried:
        _store(self.stores, frames, partials)
        # The tail is masked here, not by the loads' fill, which anything between a load and this would change.
        masks = [None if self.neutral else frame.inside(self._first.over) for frame in frames]
        combined = []
        for node, so_far in zip(self.results, partials, strict=True):
            values = [frame.values[node.operands[0]] for frame in frames]
            values = [
                each if mask is None else mask.select(each, identity_of(node))
                for each, mask in zip(values, masks, strict=True)
            ]
            combined.append(_fold(node, [Vec(so_far, node.dtype), *values]).value)
        return combined


def _fold(node: Reduce, values: Sequence[Vec]) -> Vec:
    """Of floats, an extreme that heeds NaNs takes five instructions. This takes fewer where there are several."""
    if node.primitive != "maximum" or not node.dtype.is_float or len(values) < 3:
        return reduce(PRIMITIVES[node.primitive], values)
    # A sum of squares is a NaN only if one of them is.
    squares = reduce(lambda total, value: PRIMITIVES["fma"](value, value, total), values[1:], values[0] * values[0])
    return squares.compare("eq", squares).select(reduce(PRIMITIVES["fmax"], values), squares)


def _finish_one_row(rows: Vec, place: Place, node: Reduce, shape: VectorShape) -> None:
    """The rows are all alike. Crossing lanes takes a cycle for each, so the narrowest vector does it for all."""
    narrow = VectorShape(1, shape.rows // shape.width, shape.lanes)
    rows.store(place, node.dtype)
    result = narrow.reduce_lanes(Vec.load(place, node.dtype, 1), PRIMITIVES[node.primitive])
    for part in range(shape.width):
        result.store(place + part * narrow.rows * narrow.lanes, node.dtype)
