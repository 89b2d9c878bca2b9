"""Emits an inner loop over vectors in the order that its schedule gives."""

from collections.abc import Callable, Mapping, Sequence

from attrs import evolve, field, frozen
from mlir import ir

from togsim_cost_model.schedule import Order
from togsim_cost_model.vector_loop import End, Unrolled
from togsim_graph_ir import Dim, Expr
from togsim_ir.control import fold
from togsim_ir.scalars import Scalar
from togsim_ir.vectors import Vec
from togsim_loops.emission import ScratchpadBuffer
from togsim_loops.frame import Frame, Resident

type Carried = Sequence[ir.Value]
# The results of stages, by the stage's number and its vector's.
type InFlight = dict[tuple[int, int], Vec]


@frozen(eq=False)
class Finish:
    """What the ends do with a vector, by their numbers. `combine` updates the carried values in place."""

    ends: Sequence[End]
    stores: Mapping[int, ScratchpadBuffer] = field(factory=dict)
    combine: Callable[[int, Frame, list[ir.Value]], Vec] | None = None

    def advanced(
        self, number: int, frame: Frame, carried: list[ir.Value], steps: range | None = None, so_far: Vec | None = None
    ) -> Vec:
        """An end combines if it carries a value, and converts and stores if it has a buffer."""
        end, value = self.ends[number], so_far or frame.values[self.ends[number].value]
        every = ["combine"] * bool(end.carried) + ["convert", "store"] * bool(end.stored)
        for step in every if steps is None else every[steps.start : steps.stop]:
            if step == "combine":
                assert self.combine is not None
                value = self.combine(number, frame, carried)
            elif step == "convert":
                value = value.cast(self.stores[number].dtype)
            else:
                value.store(frame.place(Resident(self.stores[number])), self.stores[number].dtype)
        return value


@frozen(eq=False)
class SoftwarePipeline:
    """Visits the vectors along `dim`. The loop carries the values of those that a trip leaves unfinished."""

    unrolled: Unrolled
    frame: Frame
    dim: Dim
    finish: Finish

    def emit(self, carried: Carried) -> Carried:
        (prologue, trip, epilogue), step = self.unrolled.parts(), self.unrolled.vectors
        values: InFlight = {}
        reduced = list(carried)
        self._run(prologue, Scalar(0), 0, values, reduced)
        if trips := self.unrolled.trips:
            wanted = {key for item in (*trip, *epilogue) for key in self._operands(*item)}
            live = {key: value.dtype for key, value in values.items() if key in wanted}

            def taken_apart(given: Carried) -> tuple[InFlight, list[ir.Value]]:
                pairs = zip(live.items(), given, strict=False)
                return {key: Vec(value, dtype) for (key, dtype), value in pairs}, list(given[len(live) :])

            def body(number: Scalar, given: Carried) -> Carried:
                own, reduced = taken_apart(given)
                self._run(trip, number * step, (trips - 1) * step, own, reduced)
                return [*(own[stage, vector + step].value for stage, vector in live), *reduced]

            values, reduced = taken_apart(fold(trips, [*(values[key].value for key in live), *reduced], body))
        self._run(epilogue, Scalar(trips * step), trips * step, values, reduced)
        return reduced

    def _operands(self, stage: int, vector: int) -> list[tuple[int, int]]:
        body = self.unrolled.body
        first = vector - vector % body.together
        return [(each, first if body.stages[each].shared else vector) for each in body.stages[stage].operands]

    def _run(self, order: Order, first: Scalar, at_most: int, values: InFlight, carried: list[ir.Value]) -> None:
        """The vectors count from `first`, which is `at_most` some number."""
        body, frames = self.unrolled.body, dict[int, Frame]()
        kept = {node: value for node, value in self.frame.values.items() if node not in body.reloaded}
        for stage, vector in order:
            if vector not in frames:
                whole = self.dim if at_most + vector < self.frame.geometry.whole_vectors(self.dim) else None
                frames[vector] = evolve(self.frame, values=kept, whole=whole).entered(self.dim, first + vector)
            work, frame, so_far = body.works[stage], frames[vector], None
            for key in self._operands(stage, vector):
                if work.steps.start:
                    so_far = values[key]
                elif isinstance(operand := body.works[key[0]].owner, Expr):
                    frame.values[operand] = values[key]
            if isinstance(work.owner, Expr):
                values[stage, vector] = frame.advanced(work.owner, work.steps, so_far)
            else:
                values[stage, vector] = self.finish.advanced(work.owner, frame, carried, work.steps, so_far)
