"""What one compute tile evaluates, a vector at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from attrs import evolve, field, frozen

from togsim_ir.builder import source_location
from togsim_ir.lanes import trap_if
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place
from togsim_ir.vectors import Vec
from togsim_target import DType
from togsim_tile.graph import Apply, Cast, Checked, Const, Iota, Node, Zeroed
from togsim_tile.lowering.buffers import Buffer, Here, Seen
from togsim_tile.lowering.layout import Grid
from togsim_tile.shapes import Ragged


@frozen(eq=False)
class Term:
    """A value within a compute tile, whose axis i is the tile's `axes[i]`. It is in a buffer, or is computed."""

    node: Node
    axes: tuple[int | None, ...]
    operands: tuple[Term, ...] = ()
    buffer: Buffer | None = None

    @property
    def varies_along(self) -> set[int]:
        return {axis for axis in self.axes if axis is not None}


def in_order(root: Term) -> list[Term]:
    """Operands first."""
    ordered: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in ordered:
            for operand in term.operands:
                visit(operand)
            ordered[term] = None

    visit(root)
    return list(ordered)


def elementwise(node: Const | Apply | Cast, operands: Sequence[Vec], width: int) -> Vec:
    """16-bit floats are held as fp32 and rounded after every op, so no value depends on what is fused."""
    if isinstance(node, Const):
        vector = Vec.constant(node.value, node.dtype.computed_as, width)
    else:
        vector = node.op.lowering(*operands) if isinstance(node, Apply) else operands[0]
    return vector.cast(node.dtype).cast(node.dtype.computed_as)


@frozen(eq=False)
class Frame:
    """One vector of a grid: `vectors` is its number along each axis whose loop is open."""

    grid: Grid
    here: Here
    places: Mapping[Buffer, Place]
    vectors: Mapping[int, Scalar] = field(factory=dict)
    values: dict[Term, Vec] = field(factory=dict)

    @property
    def width(self) -> int:
        return self.grid.vector.width

    def entered(self, axis: int, vector: Scalar) -> Frame:
        return evolve(self, vectors={**self.vectors, axis: vector}, values=dict(self.values))

    def settle(self, terms: Sequence[Term]) -> None:
        """Evaluates those that no inner loop changes."""
        for term in terms:
            if term not in self.values and term.varies_along.issubset(self.vectors):
                with source_location(term.node.source):
                    self.values[term] = self._evaluate(term)

    def place(self, seen: Seen) -> Place:
        steps = (number * seen.pitch(axis, self.grid.vector) for axis, number in self.vectors.items())
        return self.places[seen.buffer] + sum(steps, Scalar(0))

    def inside(self, axes: Iterable[int]) -> Vec | None:
        """Which elements are valid along these axes; None if all always are."""
        masks = []
        for axis in sorted(axes):
            length = self.grid.shape[axis]
            if isinstance(length, Ragged):
                valid = (Scalar(length.stop) - self.here.position(length.start)).at_most(length.size)
            elif length % self.grid.span(axis):
                valid = Scalar(length)
            else:
                continue
            left = valid - self.vectors[axis] * self.grid.span(axis)
            masks.append(self._steps(axis, DType.I32) < Vec.splat(left, DType.I32, self.width))
        return reduce(Vec.__and__, masks) if masks else None

    def _steps(self, axis: int | None, dtype: DType) -> Vec:
        """Each element's distance from the vector's first position."""
        layout, vector = self.grid.layout, self.grid.vector
        if axis is None or axis not in (layout.row, layout.lane):
            return Vec.constant(0, dtype, self.width)
        if layout.row == layout.lane:
            return Vec.iota(dtype, self.width)
        return vector.row_numbers(dtype) if axis == layout.row else vector.lane_numbers(dtype)

    def _evaluate(self, term: Term) -> Vec:
        node, operands = term.node, [self.values[operand] for operand in term.operands]
        if term.buffer is not None:
            return Vec.load(self.place(Seen(term.buffer, term.axes)), node.dtype, self.width)
        match node:
            case Iota():
                axis, first = term.axes[node.axis], self.here.position(node.start)
                first += 0 if axis is None else self.vectors[axis] * self.grid.span(axis)
                return self._steps(axis, node.dtype) + Vec.splat(first, node.dtype, self.width)
            case Zeroed():
                inside = self.inside(axis for axis in [term.axes[node.axis]] if axis is not None)
                return operands[0] if inside is None else inside.select(operands[0], 0)
            case Checked():
                return self._checked(node, operands[0], self.inside(term.varies_along))
        assert isinstance(node, Const | Apply | Cast), "other values are in buffers"
        return elementwise(node, operands, self.width)

    def _checked(self, node: Checked, index: Vec, inside: Vec | None) -> Vec:
        wide = index.cast(DType.I64 if index.dtype.bytes == 8 or node.dtype is DType.I64 else DType.I32)
        wrapped = (wide < 0).select(wide + node.bound, wide) if index.dtype.is_signed else wide
        failed = wrapped.bitcast(DType.U64 if wide.dtype is DType.I64 else DType.U32) >= node.bound
        trap_if(failed if inside is None else failed & inside, index, node.bound, site=len(self.here.checks))
        self.here.checks.append(node)
        return wrapped.cast(node.dtype)
