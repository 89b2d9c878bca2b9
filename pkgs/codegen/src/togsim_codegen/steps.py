"""The actions that run on the vector unit. Each is one compute tile."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

from attrs import field, frozen
from mlir import ir

from togsim_codegen.cost import Cost
from togsim_codegen.emission import Emission, ScratchpadBuffer
from togsim_codegen.frame import Frame, Resident
from togsim_codegen.geometry import Geometry, VectorLayout
from togsim_codegen.registers import Pressure
from togsim_graph_ir import Apply, Checked, Dim, Expr, Reduce, identity_of, postorder
from togsim_ir.control import compute_tile, fold
from togsim_ir.primitives import PRIMITIVES, SPECIAL_FUNCTIONS
from togsim_ir.scalars import Scalar
from togsim_ir.vectors import Vec
from togsim_target import CompilerTarget

type Carried = Sequence[ir.Value]

# Cycles for a tile's call and set-up, for one trip of a loop, and for one instruction that waits for the one before.
ENTRY_CYCLES, _TRIP_CYCLES, OPERATION_CYCLES = 16, 3, 2
# Below so many vectors in a tile, and above so many expressions, longer code buys little.
_WORTH_INTERLEAVING, _MOST_INTERLEAVED_NODES = 32, 40

_SLOW = frozenset(
    {*SPECIAL_FUNCTIONS, "truediv", "reciprocal", "sqrt", "rsqrt", "sigmoid", "floordiv", "remainder", "pow"}
)


def _cycles(node: Expr) -> int:
    if not isinstance(node, Apply):
        return OPERATION_CYCLES
    return OPERATION_CYCLES * (6 if node.primitive in _SLOW else 3 if node.primitive in ("maximum", "minimum") else 1)


@frozen(eq=False)
class VectorLoop:
    """Visits every vector of a tile, evaluating each expression in the outermost loop that it varies with."""

    geometry: Geometry
    resident: Mapping[Expr, Resident]
    roots: Sequence[Expr]

    @cached_property
    def nodes(self) -> list[Expr]:
        return postorder(self.roots, self.resident.__contains__)

    def _abreast(self, dims: frozenset[Dim]) -> int:
        """How many vectors are evaluated in lockstep, so that an in-order core has work while one's results are due."""
        if self.geometry.vectors(dims) < _WORTH_INTERLEAVING or len(self.nodes) > _MOST_INTERLEAVED_NODES:
            return 1
        if any(isinstance(node, Checked) for node in self.nodes):
            return 1
        pressure, width = Pressure.of(self.roots), self.geometry.layout.shape.width
        return next((vectors for vectors in (4, 2) if pressure.fits(width, vectors)), 1)

    def cycles(self, dims: frozenset[Dim]) -> float:
        work = sum(self.geometry.vectors(node.dims) * _cycles(node) for node in self.nodes)
        return (work + self.geometry.vectors(dims) * _TRIP_CYCLES) / math.sqrt(self._abreast(dims))

    def start(self, here: Emission) -> Frame:
        """Waits for the loads that the sweep reads."""
        for spad in dict.fromkeys(self.resident[node].spad for node in self.nodes if node in self.resident):
            if spad.loaded:
                here.tag(spad).wait()
        return Frame(self.geometry, here, self.resident)

    def visit(
        self, frame: Frame, dims: frozenset[Dim], carried: Carried, body: Callable[[Frame, Carried], Carried]
    ) -> Carried:
        frame.settle(self.nodes)
        if not dims:
            return body(frame, carried)
        # Single trips first, as they cost nothing; then the dimension that the most work depends on.
        dim = min(
            self.geometry.ordered(dims),
            key=lambda dim: (self.geometry.vectors([dim]) > 1, -sum(dim in node.dims for node in self.nodes)),
        )

        count = self.geometry.vectors([dim])
        swept = dims.union(frame.within)
        abreast = min(count, self._abreast(swept)) if len(dims) == 1 and self.nodes else 1

        def trip(vectors: int, number: Scalar, values: Carried) -> Carried:
            frames = [frame.entered(dim, number * abreast + vector) for vector in range(vectors)]
            for node in self.nodes if vectors > 1 else ():
                for each in frames:
                    each.settle([node])
            for each in frames:
                values = self.visit(each, dims - {dim}, values, body)
            return values

        trips, left = divmod(count, abreast)
        return trip(left, Scalar(trips), fold(trips, carried, partial(trip, abreast)))


@frozen(eq=False)
class MapStep:
    """Fills buffers, all over the same dimensions, with the values of expressions."""

    geometry: Geometry
    resident: Mapping[Expr, Resident]
    results: Sequence[tuple[Expr, ScratchpadBuffer]]

    @cached_property
    def _loop(self) -> VectorLoop:
        return VectorLoop(self.geometry, self.resident, [value for value, _ in self.results])

    def cost(self, target: CompilerTarget) -> Cost:
        return Cost(ENTRY_CYCLES + self._loop.cycles(self.results[0][1].dims))

    def emit(self, here: Emission) -> None:
        def store(frame: Frame, carried: Carried) -> Carried:
            for value, spad in self.results:
                frame.values[value].store(frame.place(Resident(spad)), spad.dtype)
            return carried

        frame = self._loop.start(here)
        with compute_tile():
            self._loop.visit(frame, self.results[0][1].dims, [], store)


def combining_cycles(layout: VectorLayout, reduced: frozenset[Dim]) -> int:
    """Roughly what it takes to finish a reduction within one vector."""
    rows = layout.shape.rows.bit_length() - 1 if layout.dims[-1] in reduced else 0
    lanes = layout.shape.lanes.bit_length() - 1 if layout.lane in reduced else 0
    return 6 * OPERATION_CYCLES * rows + (layout.shape.rows + 7 * OPERATION_CYCLES) * lanes


@frozen(eq=False)
class ReduceStep:
    """Works on reductions over the same dimensions, whose partial results are whole vectors in their buffers.

    It starts from those if it `resumes`, adds the current tile if it `accumulates`, and if it `finishes`, combines the
    elements of each vector so that all of them hold the result.
    """

    geometry: Geometry
    resident: Mapping[Expr, Resident]
    results: Mapping[Reduce, ScratchpadBuffer]
    resumes: bool = field(default=False, kw_only=True)
    accumulates: bool = field(default=False, kw_only=True)
    finishes: bool = field(default=False, kw_only=True)

    @cached_property
    def _loop(self) -> VectorLoop:
        return VectorLoop(self.geometry, self.resident, [node.operands[0] for node in self.results if self.accumulates])

    @property
    def _first(self) -> Reduce:
        return next(iter(self.results))

    def cost(self, target: CompilerTarget) -> Cost:
        each = 2 * OPERATION_CYCLES + self.finishes * combining_cycles(self.geometry.layout, self._first.over)
        swept = self._first.dims | self._first.over if self.accumulates else self._first.dims
        return Cost(
            ENTRY_CYCLES + self._loop.cycles(swept) + self.geometry.vectors(self._first.dims) * each * len(self.results)
        )

    def emit(self, here: Emission) -> None:
        frame = self._loop.start(here)
        with compute_tile():
            self._loop.visit(frame, self._first.dims, [], self._one_result)

    def _one_result(self, frame: Frame, carried: Carried) -> Carried:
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
            if self.finishes and layout.lane in node.over:
                result = layout.shape.reduce_lanes(result, PRIMITIVES[node.primitive])
            result.store(place, node.dtype)
        return carried

    def _combine(self, frame: Frame, partials: Carried) -> Carried:
        # The tail is masked here, not by the loads' fill, which anything between a load and this would change.
        inside = frame.inside(self._first.over)
        combined = []
        for node, so_far in zip(self.results, partials, strict=True):
            value = frame.values[node.operands[0]]
            value = value if inside is None else inside.select(value, identity_of(node))
            combined.append(PRIMITIVES[node.primitive](Vec(so_far, node.dtype), value).value)
        return combined
