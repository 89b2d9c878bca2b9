"""Flash attention: scores exist one tile at a time, and the softmax is corrected as the keys go by."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from attrs import evolve, frozen

from togsim_codegen.cost import Cost
from togsim_codegen.emission import Action, Emission, ScratchpadBuffer
from togsim_codegen.frame import Resident
from togsim_codegen.geometry import Geometry, VectorLayout, loop_over
from togsim_codegen.pipeline import OnTrip, Pipeline, Schedule, emit_all, total_cost
from togsim_codegen.planner import Arguments, Plan, Scope, plan_values
from togsim_codegen.space import Space, array_tile, tile, tile_names
from togsim_codegen.steps import MapStep, ReduceStep
from togsim_codegen.templates.operands import MatmulOperands
from togsim_codegen.widths import vector_shapes, widest
from togsim_graph_ir import Attention, Dim, Expr, Group, Reduce, apply, const, intern, padded, template_result
from togsim_ir import Loop
from togsim_ir.control import branch
from togsim_ir.lanes import VectorShape
from togsim_target import CompilerTarget, DType

# Clear of the numbers of the template's results.
_FIRST_PRIVATE = 100


@frozen(eq=False)
class _UnlessMasked:
    """Skips a tile of keys that all come after every query of the tile."""

    queries: Loop
    keys: Loop
    actions: Sequence[Action]

    def cost(self, target: CompilerTarget) -> Cost:
        ends = (min(self.keys.extent, (trip + 1) * self.queries.tile) for trip in range(self.queries.trips))
        visited = sum(math.ceil(end / self.keys.tile) for end in ends)
        return total_cost(self.actions, target) * (visited / (self.queries.trips * self.keys.trips))

    def emit(self, here: Emission) -> None:
        branch(here.at[self.keys] < here.at[self.queries] + self.queries.tile, partial(emit_all, self.actions, here))


def _value(scope: Scope, spad: ScratchpadBuffer) -> Expr:
    """Names what a buffer holds, for this scope's steps."""
    node = template_result(spad.dims, spad.dtype, _FIRST_PRIVATE + scope.buffers.index(spad))
    scope.resident[node] = Resident(spad)
    return node


def _assign(scope: Scope, *results: tuple[Expr, ScratchpadBuffer]) -> Action:
    return MapStep(scope.geometry, scope.require(value for value, _ in results), results)


def _running(
    scope: Scope, primitive: str, value: Expr, keys: Dim, spad: ScratchpadBuffer, finishes: bool
) -> ReduceStep:
    node = intern(Reduce(dtype=value.dtype, primitive=primitive, over=frozenset({keys}), operands=(value,)))
    return ReduceStep(
        scope.geometry, scope.require([value]), {node: spad}, resumes=True, accumulates=True, finishes=finishes
    )


def _multiply(
    scope: Scope, operands: MatmulOperands, missing: ScratchpadBuffer, accumulator: ScratchpadBuffer
) -> Action:
    work = operands.work
    inputs = operands.load_inputs(scope, work.inputs) if work.inputs else missing
    return operands.matmul(
        inputs, operands.load_weights(scope, work.weights, False) if work.weights else missing, accumulator
    )


def _plan(
    group: Group,
    work: Attention,
    arguments: Arguments,
    shape: VectorShape,
    target: CompilerTarget,
    schedule: Schedule,
    sizes: Sequence[int],
) -> Plan:
    first, second = work.scoring, work.weighing
    loops = {dim: loop_over(dim, size) for dim, size in zip(work.dims, sizes, strict=True)}
    keys, k = work.keys, loops[first.k.dim]
    by_key, by_column = (
        Geometry(VectorLayout(shape, each.n.dim, each.windows[-1].dim), {dim: loops[dim] for dim in each.output_dims})
        for each in (first, second)
    )
    scoring, weighing = (
        MatmulOperands(each, geometry, loops, [True] * len(each.windows), target)
        for each, geometry in ((first, by_key), (second, by_column))
    )
    pipeline = Pipeline(list(loops.values()), schedule, len(work.rows))
    scope = Scope(by_key, arguments, pipeline, [])
    final = evolve(scope, geometry=by_column, actions=[], resident={})
    out = final.actions
    rows, minus_infinity, zero = frozenset(work.rows), const(-math.inf, DType.F32), const(0, DType.F32)
    scores, accumulator = (each.scratch("sums", DType.F32, frozenset(each.geometry.loops)) for each in (scope, final))
    weights = scope.scratch("probabilities", first.dtype, scores.dims)
    top, old_top, total, decay = (scope.scratch(kind, DType.F32, rows) for kind in ("top", "old_top", "total", "decay"))
    multiply, weigh = _multiply(scope, scoring, weights, scores), _multiply(scope, weighing, weights, accumulator)

    scope.resident[template_result(scores.dims, DType.F32, Attention.SCORES)] = Resident(scores)
    score, largest = padded(dict(group.feeds)["scores"], keys, -math.inf), _value(scope, top)
    # A row that is masked out so far would otherwise subtract infinity from itself.
    shift = apply("where", apply("eq", largest, minus_infinity), zero, largest)
    shrink = apply("exp", apply("sub", _value(scope, old_top), shift))
    correct = [
        _assign(scope, (shrink, decay), (apply("mul", _value(scope, total), shrink), total), (largest, old_top)),
        _assign(final, (apply("mul", _value(final, accumulator), _value(final, decay)), accumulator)),
    ]
    # The total stays spread over the lanes until the end.
    add_up = _running(scope, "add", padded(_value(scope, weights), keys, 0), keys, total, finishes=False)
    softmax = [
        _running(scope, "maximum", score, keys, top, finishes=True),
        _assign(scope, (apply("exp", apply("sub", score, shift)), weights)),
        *(correct if loops[keys].moves else []),
        add_up,
    ]
    tile = [
        OnTrip([k], last=False, actions=[_assign(scope, (zero, scores))]),
        multiply,
        OnTrip([k], last=True, actions=[*softmax, weigh]),
    ]
    start = [
        _assign(scope, (minus_infinity, top), (minus_infinity, old_top), (zero, total)),
        _assign(final, (zero, accumulator)),
    ]
    out.append(evolve(add_up, accumulates=False, finishes=True))
    final.provide(group, [accumulator, total, top])
    plan_values(final, group)
    pipeline.body.append(OnTrip([loops[keys], k], last=False, actions=start))
    pipeline.body += [_UnlessMasked(loops[work.queries], loops[keys], tile)] if work.causal else tile
    pipeline.body.append(OnTrip([loops[keys], k], last=True, actions=out))
    return Plan(scope.buffers, pipeline)


def attention_spaces(group: Group, work: Attention, arguments: Arguments, target: CompilerTarget) -> Iterator[Space]:
    first, second = work.scoring, work.weighing
    along_rows = {first.windows[-1].dim, second.windows[-1].dim}
    sides: dict[Dim, int] = {}
    for matmul in (first, second):
        for dim, side in ((matmul.k.dim, target.sa_rows), (matmul.n.dim, target.sa_cols)):
            sides[dim] = min(side, sides.get(dim, side))
    heads = [dim for dim in work.rows if dim != work.queries]
    names = dict(zip(heads, tile_names(len(heads), "B"), strict=True))
    names |= {work.queries: "TILE_M", work.keys: "TILE_N", first.k.dim: "TILE_K", work.features: "TILE_V"}
    starts = [(), [work.dims.index(dim) for dim in (first.k.dim, work.features)]]
    for number, shape in enumerate(vector_shapes(first.windows[-1].dim.extent, widest(group), target)):
        rows = {dim: shape.rows if dim in along_rows else 1 for dim in work.dims}
        sizes = {dim: tile(dim, rows[dim]) for dim in work.dims}
        sizes |= {dim: array_tile(dim, side, target.lanes, rows[dim]) for dim, side in sides.items()}
        parameters = {names[dim]: sizes[dim] for dim in work.dims}
        make = partial(_plan, group, work, arguments, shape, target)
        yield Space({"VECTOR_WIDTH": shape.width}, parameters, make, starts, preferred=not number)
