"""The action of the vector unit: one compute tile that fills a buffer."""

from collections.abc import Callable, Sequence
from functools import cached_property

from attrs import frozen
from mlir import ir

from togsim_ir.control import compute_tile, fold
from togsim_ir.lanes import VectorShape
from togsim_ir.vectors import Vec
from togsim_tile.graph import Apply, Const, Reduce
from togsim_tile.lowering.buffers import Buffer, Here, Seen
from togsim_tile.lowering.layout import Grid, Layout
from togsim_tile.lowering.terms import Frame, Term, in_order
from togsim_tile.shapes import Shape, long_axes

type Carried = Sequence[ir.Value]

# Estimates, for choosing a width: a trip of a loop, and an instruction that waits for the one before.
_TRIP_CYCLES, _OPERATION_CYCLES = 3, 2


@frozen(eq=False, slots=False)
class Sweep:
    """Evaluates `value` over a shape, each term in the outermost loop that it varies with; perhaps reduces it too."""

    shape: Shape
    layout: Layout
    value: Term
    result: Buffer
    source: str
    reduction: Reduce | None = None

    @cached_property
    def _terms(self) -> list[Term]:
        return in_order(self.value)

    @cached_property
    def buffers(self) -> Sequence[Buffer]:
        return list(dict.fromkeys([*(term.buffer for term in self._terms if term.buffer), self.result]))

    @cached_property
    def live_bytes(self) -> int:
        """The most that is in registers at once, for each element. Constants travel in scalar registers."""
        terms = [term for term in self._terms if not isinstance(term.node, Const)]
        last_use = {operand: when for when, term in enumerate(terms) for operand in term.operands}
        innermost = len(self.value.varies_along)
        live: set[Term] = set()
        most = self.result.dtype.bytes
        for when, term in enumerate(terms):
            live = {each for each in live if last_use.get(each, 0) >= when or len(each.varies_along) < innermost}
            live.add(term)
            sizes = [each.node.dtype.computed_as.bytes for each in live]
            temporary = term.node.op.temporary_bytes if isinstance(term.node, Apply) and not term.buffer else 0
            most = max(most, sum(sizes) + 2 * max(sizes) + temporary)
        return most

    def cycles(self, vector: VectorShape) -> float:
        """Roughly. Reported cycles never come from it."""
        operation = _OPERATION_CYCLES + vector.width / 4
        total = Grid(self.shape, self.layout, vector).vectors * (_TRIP_CYCLES + operation * (1 + len(self._terms)))
        if self.reduction and self.reduction.axis in (self.layout.row, self.layout.lane):
            total += self.result.grid(vector).vectors * vector.lanes.bit_length() * (vector.rows + 4 * operation)
        return total

    def emit(self, here: Here) -> None:
        for buffer in self.buffers:
            if buffer.is_loaded:
                here.tag(buffer).wait()
        places = {buffer: here.place(buffer) for buffer in self.buffers}
        with compute_tile():
            frame = Frame(Grid(self.shape, self.layout, here.vector), here, places)
            self._visit(frame, long_axes(self.result.shape), [], self._one_result)

    def _visit(
        self, frame: Frame, axes: Sequence[int], carried: Carried, body: Callable[[Frame, Carried], Carried]
    ) -> Carried:
        frame.settle(self._terms)
        if not axes:
            return body(frame, carried)
        axis = min(axes, key=lambda each: (frame.grid.count(each) > 1, -sum(each in term.axes for term in self._terms)))
        inner = [each for each in axes if each != axis]
        return fold(
            frame.grid.count(axis), carried, lambda n, values: self._visit(frame.entered(axis, n), inner, values, body)
        )

    def _one_result(self, frame: Frame, carried: Carried) -> Carried:
        vector = self._reduced(frame, self.reduction) if self.reduction else frame.values[self.value]
        vector.store(frame.place(Seen(self.result, tuple(range(len(self.shape))))), self.result.dtype)
        return carried

    def _reduced(self, frame: Frame, node: Reduce) -> Vec:
        assert node.op.identity is not None
        identity, combine = node.op.identity(node.dtype), node.op.lowering

        def add(inner: Frame, partial: Carried) -> Carried:
            value, inside = inner.values[self.value], inner.inside([node.axis])
            value = value if inside is None else inside.select(value, identity)
            return [combine(Vec(partial[0], node.dtype), value).value]

        (partial,) = self._visit(frame, [node.axis], [Vec.constant(identity, node.dtype, frame.width).value], add)
        result = Vec(partial, node.dtype)
        if node.axis == self.layout.row:
            (result,) = frame.grid.vector.fold_rows([result], combine)
        return frame.grid.vector.reduce_lanes([result], combine)[0] if node.axis == self.layout.lane else result
