"""Evaluates expressions on one vector, inside a compute tile."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import reduce

from attrs import evolve, field, frozen

from togsim_cost_model.issue import stages_of
from togsim_graph_ir import (
    Apply,
    Cast,
    Check,
    Checked,
    Const,
    Dim,
    Expr,
    InBoundsMask,
    Index,
    TemplateResult,
    bounds,
    postorder,
)
from togsim_ir.added import added_instruction
from togsim_ir.axis import Position
from togsim_ir.builder import source_location
from togsim_ir.lanes import VectorShape, trap_if
from togsim_ir.primitives import PRIMITIVES
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.vectors import INTEGER_OF_BYTES, Vec
from togsim_loops.emission import Emission, ScratchpadBuffer
from togsim_loops.geometry import Geometry, VectorLayout, axis_name
from togsim_loops.shape_arguments import ShapeArguments
from togsim_target import DType, signed


@frozen
class Resident:
    """A value in the scratchpad: position p of a dimension is `steps` (default 1) positions of its buffer apart."""

    spad: ScratchpadBuffer
    start: int = 0
    steps: Mapping[Dim, int] = field(factory=dict)


@frozen(eq=False, kw_only=True, repr=False)
class Coordinate(Expr):
    """`start`, plus each element's place within its tile along `dim`."""

    dim: Dim | None
    start: Position

    def _varies_with(self, inherited: frozenset[Dim]) -> frozenset[Dim]:
        return frozenset([self.dim] if self.dim else [])


@frozen(eq=False, kw_only=True, repr=False)
class RowNumber(Expr):
    """Each element's row within its vector."""


@frozen(eq=False, kw_only=True, repr=False)
class Instruction(Expr):
    """One that a plug-in adds."""

    name: str


def _is_small(node: Expr) -> bool:
    span = bounds(node) if isinstance(node, Index) and node.is_affine else None
    return span is not None and max(map(abs, span)) < 1 << 30


@frozen(eq=False)
class Frame:
    """`within` is the vector's first position inside the tile, for the dimensions whose loops are open."""

    geometry: Geometry
    here: Emission
    resident: Mapping[Expr, Resident]
    within: Mapping[Dim, Scalar] = field(factory=dict)
    values: dict[Expr, Vec] = field(factory=dict)
    # A dimension along which this vector is known to lie within the tensor.
    whole: Dim | None = None

    @staticmethod
    def of_width(width: int) -> Frame:
        """One outside any kernel, which can only `call` functions."""
        geometry = Geometry(VectorLayout(VectorShape(width, 1, 1), Dim(0, 1), None), {})
        return Frame(geometry, Emission({}, {}, {}, [], ShapeArguments(), Scalar(0)), {})

    @property
    def width(self) -> int:
        return self.geometry.layout.shape.width

    def entered(self, dim: Dim, vector: Scalar) -> Frame:
        within = {**self.within, dim: vector * self.geometry.layout.span(dim) + self.here.origin.get(dim, 0)}
        return evolve(self, within=within, values=dict(self.values))

    def settle(self, nodes: Sequence[Expr]) -> None:
        """Evaluates those of the nodes that no inner loop changes. Operands come first among `nodes`."""
        for node in nodes:
            if node not in self.values and node.dims.issubset(self.within):
                steps = range(2 if node in self.resident else len(stages_of(node)))
                self.values[node] = self.advanced(node, steps)

    def advanced(self, node: Expr, steps: range, so_far: Vec | None = None) -> Vec:
        """Takes some of the steps of a node, between which other vectors' instructions can come."""
        with source_location(self.here.sources[node]) if node in self.here.sources else nullcontext():
            for step in steps:
                so_far = self._first_step(node) if so_far is None else self._later_step(node, step, so_far)
        assert so_far is not None
        return so_far

    def _first_step(self, node: Expr) -> Vec:
        match node:
            case _ if node in self.resident:
                return Vec.load_as_stored(self.place(self.resident[node]), self.resident[node].spad.dtype, self.width)
            case Cast(bitwise=False):
                return self.values[node.operands[0]].cast(node.to)
            case Apply(primitive="sigmoid"):
                return -self.values[node.operands[0]]
        return self._evaluate(node)

    def _later_step(self, node: Expr, step: int, value: Vec) -> Vec:
        if node in self.resident:
            return value.cast(self.resident[node].spad.dtype.computed_as)
        if isinstance(node, Cast):
            return value.cast(node.dtype)
        return value + 1 if step == 2 else PRIMITIVES["exp" if step == 1 else "reciprocal"](value)

    def call(self, function: Expr, *arguments: Vec) -> Vec:
        """Evaluates an expression whose only variables are numbered parameters."""
        nodes = postorder([function])
        frame = evolve(
            self, values={node: arguments[node.number] for node in nodes if isinstance(node, TemplateResult)}
        )
        frame.settle(nodes)
        return frame.values[function]

    def positions(self, dim: Dim) -> Vec:
        """Each element's position in the whole tensor, as an int32."""
        first = self.here.at[self.geometry.loops[dim]] + self.within[dim]
        return self._steps(dim, DType.I32) + Vec.splat(first, DType.I32, self.width)

    def place(self, value: Resident) -> Place:
        tile, place = value.spad.layout, self.here.place(value.spad) + value.start
        for dim in self.geometry.ordered(value.spad.dims.intersection(self.within)):
            slots = tile.slot_strides[axis_name(dim)] * value.steps.get(dim, 1)
            if dim != self.geometry.layout.lane:
                place += self.within[dim] * (slots * tile.lanes)
            elif tile.idle_lanes:
                place += self.within[dim] // tile.active_lanes * (slots * tile.lanes)
            else:
                place += self.within[dim] * slots
        return place

    def inside(self, dims: Iterable[Dim]) -> Vec | None:
        """Which elements lie within the tensor along these dimensions; None if all always do."""
        masks = []
        for dim in self.geometry.ordered(frozenset(dims)):
            loop = self.geometry.loops[dim]
            if self.geometry.is_ragged(dim) and dim != self.whole:
                left = (self.here.shapes.extent(loop) - self.here.at[loop]).at_most(loop.tile) - self.within[dim]
                if self.geometry.layout.idle_lanes:
                    left = left.at_most(self.geometry.layout.span(dim))
                masks.append(self._steps(dim, DType.I32) < Vec.splat(left, DType.I32, self.width))
        return reduce(Vec.__and__, masks) if masks else None

    def _steps(self, dim: Dim, dtype: DType) -> Vec:
        """Each element's distance from the vector's first position."""
        layout = self.geometry.layout
        if dim == layout.lane:
            return Vec.iota(dtype, self.width) if layout.row is None else layout.shape.lane_numbers(dtype)
        return layout.shape.row_numbers(dtype) if dim == layout.row else Vec.constant(0, dtype, self.width)

    def _factor(self, factor: int, *role: Hashable) -> Scalar:
        return Scalar(factor) if abs(factor) == 1 else self.here.shapes(factor, "factor", *role)

    def _scaled(self, vector: Vec, factor: Scalar) -> Vec:
        return vector * Vec.splat(factor, vector.dtype, self.width)

    def _affine(self, index: Index, dtype: DType) -> Vec:
        first, spreads = self.here.shapes(index.constant, "constant", index), []
        for dim, coefficient in index.terms:
            factor = self._factor(coefficient, index, dim)
            first += (self.here.at[self.geometry.loops[dim]] + self.within[dim]) * factor
            if dim in self.geometry.layout.dims:
                spreads.append(self._scaled(self._steps(dim, dtype), factor))
        return reduce(Vec.__add__, [*spreads, Vec.splat(first, dtype, self.width)])

    def _constant(self, node: Const) -> Vec:
        """Any that could be a size, or its reciprocal, is an argument of a generic kernel."""
        if not self.here.shapes.generic or abs(node.value) in (0, 1) or not math.isfinite(node.value):
            return Vec.constant(node.value, node.dtype, self.width)
        bits = self.here.shapes(signed(node.dtype.bits_of(node.value), node.dtype.bytes), "constant", node)
        return Vec.splat(bits, INTEGER_OF_BYTES[node.dtype.bytes], self.width).bitcast(node.dtype)

    def _evaluate(self, node: Expr) -> Vec:
        operands = [self.values[operand] for operand in node.operands]
        match node:
            case Const():
                return self._constant(node)
            case Index():
                factors = (self._factor(factor, node, number) for number, factor in enumerate(node.factors))
                products = list(map(self._scaled, operands, factors))
                return reduce(Vec.__add__, [*products, self._affine(node, DType.I64)])
            case Apply(dtype=DType.BOOL, operands=(Index() as x, Index() as y)) if _is_small(x) and _is_small(y):
                return PRIMITIVES[node.primitive](self._affine(x, DType.I32), self._affine(y, DType.I32))
            case Apply(primitive="maximum" | "minimum", operands=(_, Const(dtype=DType.F32, value=limit))) if (
                not math.isnan(limit)
            ):
                return (operands[0] < limit if node.primitive == "maximum" else operands[0] > limit).select(
                    *operands[::-1]
                )
            case Apply():
                return PRIMITIVES[node.primitive](*operands)
            case Cast(bitwise=True):
                return operands[0].cast(node.source).bitcast(node.to).cast(node.dtype)
            case Coordinate(dim=None):
                return Vec.splat(self.here.position(node.start), node.dtype, self.width)
            case Coordinate(dim=Dim() as dim):
                first = self.here.position(node.start) + self.within[dim]
                return self._steps(dim, node.dtype) + Vec.splat(first, node.dtype, self.width)
            case RowNumber():
                return self.geometry.layout.shape.row_numbers(node.dtype)
            case Instruction():
                return added_instruction(node.name, *operands)
            case InBoundsMask():
                return self.inside(node.dims) or Vec.constant(True, DType.BOOL, self.width)
        assert isinstance(node, Checked), "loads, reductions and a template's values are resident"
        return self._checked(node, *operands)

    def _checked(self, node: Checked, index: Vec, guard: Vec) -> Vec:
        bound = self.here.shapes(node.bound, "bound", node)
        limit = Vec.splat(bound, DType.I64, self.width)
        wrapped = (index < 0).select(index + limit, index) if node.wraps else index
        failed = (wrapped.bitcast(DType.U64) >= limit.bitcast(DType.U64)) & guard
        if (inside := self.inside(node.dims)) is not None:
            failed &= inside
        layout = self.geometry.layout
        if layout.idle_lanes and layout.lane not in node.dims:
            # A load repeats such an index only across the lanes that are in use.
            failed &= self._steps(layout.lane, DType.I32) < Vec.constant(
                layout.span(layout.lane), DType.I32, self.width
            )
        trap_if(failed, index, bound, site=len(self.here.checks))
        self.here.checks.append(Check(node.user, node.complaint))
        return wrapped
