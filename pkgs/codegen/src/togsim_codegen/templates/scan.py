"""A scan: independent sequences fill the vectors, and step along together."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from attrs import frozen
from mlir import ir

from togsim_codegen.planner import Plan, Scope, plan_values
from togsim_codegen.space import Space, tiles_along
from togsim_codegen.widths import vector_shapes, widest
from togsim_cost_model.vector_loop import End
from togsim_graph_ir import Expr, Group, Scan, const, postorder
from togsim_ir.axis import ceil_div
from togsim_ir.vectors import Vec
from togsim_loops.arguments import Arguments
from togsim_loops.emission import Emission, ScratchpadBuffer
from togsim_loops.frame import Frame, Resident
from togsim_loops.geometry import Geometry, VectorLayout, loop_over
from togsim_loops.pipeline import OnTrip, Pipeline, Schedule
from togsim_loops.software_pipeline import Finish
from togsim_loops.steps import MapStep, Step
from togsim_loops.vector_loop import VectorLoop
from togsim_target import CompilerTarget


@frozen(eq=False)
class _ScanStep(Step):
    """Carries on from `carry`, writing every running result of one tile."""

    geometry: Geometry
    resident: Mapping[Expr, Resident]
    work: Scan
    value: Expr
    carry: ScratchpadBuffer
    running: ScratchpadBuffer

    @property
    def _loop(self) -> VectorLoop:
        combining = "a" * (len(postorder([self.work.combine])) - 2)
        return VectorLoop(self.geometry, self.resident, (End(self.value, self.value.dtype, combining, carried=1),))

    def cycles(self) -> float:
        return self._loop.cycles(frozenset({self.work.along}), self.carry.dims)

    def wait(self, here: Emission) -> None:
        self._loop.wait(here)

    def emit_within_tile(self, here: Emission) -> None:
        vector_loop, dtype = self._loop, self.value.dtype

        def advance(_: int, frame: Frame, carried: list[ir.Value]) -> Vec:
            result = frame.call(self.work.combine, Vec(carried[0], dtype), frame.values[self.value])
            carried[0] = result.value
            return result

        finish = Finish(vector_loop.ends, {0: self.running}, advance)

        def sequences(frame: Frame) -> None:
            place = frame.place(Resident(self.carry))
            (last,) = vector_loop.visit(
                frame, frozenset({self.work.along}), [Vec.load(place, dtype, frame.width).value], finish
            )
            Vec(last, dtype).store(place, dtype)

        vector_loop.visit_singly(vector_loop.frame(here), self.carry.dims, sequences)


def _plan(
    group: Group, work: Scan, arguments: Arguments, layout: VectorLayout, schedule: Schedule, sizes: Sequence[int]
) -> Plan:
    geometry = Geometry(layout, {dim: loop_over(dim, size) for dim, size in zip(work.dims, sizes, strict=True)})
    pipeline = Pipeline(list(geometry.loops.values()), schedule, len(work.across))
    scope = Scope(geometry, arguments, pipeline, pipeline.body)
    value = dict(group.feeds)["values"]
    carry = scope.scratch("carry", value.dtype, frozenset(work.across))
    running = scope.scratch("running", value.dtype, frozenset(work.dims))
    restart = MapStep(geometry, {}, [(const(work.identity, value.dtype), carry)])
    step = _ScanStep(geometry, scope.require([value]), work, value, carry, running)
    pipeline.body += [OnTrip([geometry.loops[work.along]], last=False, actions=[restart]), step]
    scope.provide(group, [running])
    plan_values(scope, group)
    return Plan(scope.buffers, pipeline)


def scan_spaces(group: Group, work: Scan, arguments: Arguments, target: CompilerTarget) -> Iterator[Space]:
    *_, row, lane = sorted(work.across, key=lambda dim: dim.extent)
    for number, shape in enumerate(vector_shapes(row.extent, widest(group), target)):
        layout = VectorLayout(shape, lane, row)
        make = partial(_plan, group, work, arguments, layout)
        yield Space(layout.described(work.dims), tiles_along(work.dims, layout), make, preferred=not number)
    for shape in vector_shapes(ceil_div(lane.extent, target.lanes), widest(group), target):
        layout = VectorLayout(shape, lane, None)
        make, fills_more = (
            partial(_plan, group, work, arguments, layout),
            row.extent < shape.rows <= lane.extent // target.lanes,
        )
        yield Space(layout.described(work.dims), tiles_along(work.dims, layout), make, preferred=fills_more)
