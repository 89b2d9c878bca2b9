"""Flash attention: scores exist one tile at a time, and the softmax is corrected as the keys go by."""

import math
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve, frozen

from togsim_codegen.planner import Plan, Scope, plan_values
from togsim_codegen.space import ArraySide, Space, tile, tile_names
from togsim_codegen.templates.key_band import ByVisibility, KeyBand
from togsim_codegen.templates.operands import MatmulOperands
from togsim_codegen.templates.overlap import Overlapped, block_of, blocks_together
from togsim_codegen.templates.priming import PrimedPair
from togsim_codegen.templates.tile_matmul import MOST_ROWS, TileMatmul
from togsim_codegen.widths import vector_shapes, widest
from togsim_graph_ir import (
    Apply,
    Attention,
    Contraction,
    Dim,
    Expr,
    Group,
    Load,
    Reduce,
    TemplateResult,
    apply,
    const,
    intern,
    padded,
    template_result,
    value_of,
    within_band,
    without_scale,
)
from togsim_ir import Loop
from togsim_ir.lanes import VectorShape
from togsim_loops.arguments import Arguments
from togsim_loops.emission import Action, ScratchpadBuffer
from togsim_loops.frame import Resident
from togsim_loops.geometry import Geometry, VectorLayout, loop_over
from togsim_loops.pipeline import OnTrip, Pipeline, Schedule
from togsim_loops.steps import MapStep, ReduceStep, Step, Steps
from togsim_target import CompilerTarget, DType

# The number of the template's result that has each query's largest score.
_TOP = 2
# Clear of the numbers of the template's results.
_FIRST_PRIVATE = 100
_LOWEST = -float.fromhex("0x1.fffffep127")
# The value of OVERLAP at which a trip also starts the scores of the next.
_ACROSS_TRIPS = 2
# A mask is stored if it serves so many vectors of scores.
_LEAST_SHARING = 3
# So many sets of queries hide each other's latencies in a softmax.
_SETS_TOGETHER = 4


def _value(scope: Scope, spad: ScratchpadBuffer) -> Expr:
    """Names what a buffer holds, for this scope's steps."""
    node = template_result(spad.dims, spad.dtype, _FIRST_PRIVATE + scope.buffers.index(spad))
    scope.resident[node] = Resident(spad)
    return node


def _assign(scope: Scope, *results: tuple[Expr, ScratchpadBuffer]) -> MapStep:
    return MapStep(scope.geometry, scope.require(value for value, _ in results), results)


def _running(
    scope: Scope, primitive: str, value: Expr, keys: Dim, spad: ScratchpadBuffer, *stores: ScratchpadBuffer
) -> ReduceStep:
    """Adds a value to what a buffer holds, and may store it too. Beyond the last key, it has to be neutral."""
    node = intern(Reduce(dtype=value.dtype, primitive=primitive, over=frozenset({keys}), operands=(value,)))
    kept = [(value, each) for each in stores]
    return ReduceStep(
        scope.geometry, scope.require([value]), {node: spad}, resumes=True, accumulates=True, stores=kept, neutral=True
    )


@frozen(eq=False)
class _Softmax:
    """What each query keeps while its keys go by. `scope` is laid out as the scores, and `final` as the result."""

    scope: Scope
    final: Scope
    work: Attention
    scores: ScratchpadBuffer
    probabilities: ScratchpadBuffer
    accumulator: ScratchpadBuffer
    top: ScratchpadBuffer
    old_top: ScratchpadBuffer
    total: ScratchpadBuffer
    decay: ScratchpadBuffer

    def within(self, block: Mapping[Dim, int]) -> "_Softmax":
        scope, final = (evolve(each, geometry=evolve(each.geometry, block=block)) for each in (self.scope, self.final))
        return evolve(self, scope=scope, final=final)

    def start(self, clears: bool) -> Action:
        # From minus infinity, a query that is masked out so far would subtract infinity from itself.
        lowest, zero = const(_LOWEST, DType.F32), const(0, DType.F32)
        first = _assign(self.scope, (lowest, self.top), (lowest, self.old_top), (zero, self.total))
        return Steps([first, _assign(self.final, (zero, self.accumulator))]) if clears else first

    def find_top(self, score: Expr) -> Step:
        """Also leaves the scores as they count. It may pass over a NaN, which then spoils the sum."""
        is_raw = isinstance(score, TemplateResult)
        return evolve(
            _running(self.scope, "fmax", score, self.work.keys, self.top, *[self.scores] * (not is_raw)), finishes=True
        )

    def weigh(self, scale: float, corrects: bool) -> Step:
        """The total stays spread over a vector until the end."""
        scope, final, largest = self.scope, self.final, _value(self.scope, self.top)

        def weight(spad: ScratchpadBuffer) -> Expr:
            return apply("exp", _scaled(apply("sub", _value(scope, spad), largest), scale))

        shrunk = apply("mul", _value(scope, self.total), weight(self.old_top))
        correct = [
            _assign(scope, (weight(self.old_top), self.decay), (shrunk, self.total), (largest, self.old_top)),
            _assign(
                final, (apply("mul", _value(final, self.accumulator), _value(final, self.decay)), self.accumulator)
            ),
        ]
        return Steps(
            [
                *correct * corrects,
                _running(scope, "add", weight(self.scores), self.work.keys, self.total, self.probabilities),
            ]
        )

    def finish(self, scale: float) -> Action:
        """With a `scale` of 1, the largest scores stay as they are."""
        add_up = _running(self.scope, "add", _value(self.scope, self.scores), self.work.keys, self.total)
        rescale = _assign(self.scope, (_scaled(_value(self.scope, self.top), scale), self.top))
        return Steps([evolve(add_up, accumulates=False, finishes=True), *[rescale] * (scale != 1)])


def _scaled(value: Expr, scale: float) -> Expr:
    return value if scale == 1 else apply("mul", value, const(scale, DType.F32))


@frozen
class _Planner:
    group: Group
    work: Attention
    arguments: Arguments
    shape: VectorShape
    widest: int
    overlaps: int
    sides: Mapping[Dim, ArraySide]
    target: CompilerTarget

    def _operands(self, matmul: Contraction, loops: Mapping[Dim, Loop]) -> MatmulOperands:
        n, k = (self.sides[part.dim].idle_lanes(loops[part.dim].tile) for part in (matmul.n, matmul.k))
        layout = VectorLayout(self.shape, matmul.n.dim, matmul.windows[-1].dim, n)
        geometry = Geometry(layout, {dim: loops[dim] for dim in matmul.output_dims})
        return MatmulOperands(matmul, geometry, loops, [True] * len(matmul.windows), self.target, k)

    def _multiply(
        self, scope: Scope, operands: MatmulOperands, feed: str, probabilities: ScratchpadBuffer, sums: ScratchpadBuffer
    ) -> TileMatmul:
        work, role, given = operands.work, self.work.role, dict.fromkeys(("inputs", "weights"), probabilities)
        if isinstance(gathered := dict(self.group.feeds).get(feed), Load):
            own = evolve(scope, geometry=operands.geometry_of(role, self.widest))
            given[role] = own.gather_pages(gathered, self.work.keys)
        inputs = operands.load_inputs(scope, work.inputs) if work.inputs else given["inputs"]
        weights = operands.load_weights(scope, work.weights, False) if work.weights else given["weights"]
        return operands.matmul(inputs, weights, sums)

    def plan(self, schedule: Schedule, sizes: Sequence[int]) -> Plan:
        work, overlaps = self.work, self.overlaps
        loops = {dim: loop_over(dim, size) for dim, size in zip(work.dims, sizes, strict=True)}
        keys, k = loops[work.keys], loops[work.scoring.k.dim]
        scoring, weighing = (self._operands(each, loops) for each in (work.scoring, work.weighing))
        band = KeyBand(work, loops[work.queries], keys, scoring.geometry.is_ragged(work.keys))
        skips = keys.moves and (work.behind, work.ahead) != (None, None) and self.target.profile.skips_masked_keys
        limit = band if skips else None
        pipeline = Pipeline(list(loops.values()), schedule, len(work.rows) + 1, limit=limit, staggers=True)
        scope = Scope(scoring.geometry, self.arguments, pipeline, [])
        final = evolve(scope, geometry=weighing.geometry, actions=[], resident={})
        scores, accumulator = (
            each.scratch("sums", DType.F32, frozenset(each.geometry.loops)) for each in (scope, final)
        )
        probabilities = scope.scratch("probabilities", work.probabilities_dtype, scores.dims)
        kept = [scope.scratch(kind, DType.F32, frozenset(work.rows)) for kind in ("top", "old_top", "total", "decay")]
        softmax = _Softmax(scope, final, work, scores, probabilities, accumulator, *kept)
        multiply = self._multiply(scope, scoring, "keys", probabilities, scores)
        weigh = self._multiply(scope, weighing, "values", probabilities, accumulator)
        scope.resident[template_result(scores.dims, DType.F32, Attention.SCORES)] = Resident(scores)
        score, scale = without_scale(dict(self.group.feeds)["scores"])
        scope.require([score])

        together = _sharing_a_softmax(multiply)
        block = block_of(multiply, work.scoring, scoring.geometry.layout, together)
        by_blocks = bool(overlaps) and work.scoring.n.dim == work.queries and together != multiply.blocks
        steps = softmax.within(block) if by_blocks else softmax
        prepare, find_top = self._top(scope, steps, score, band)
        due = OnTrip([k], last=True, actions=[find_top, steps.weigh(scale, keys.moves)])
        clear = OnTrip([k], last=False, actions=[_assign(scope, (const(0, DType.F32), scores))])
        overlapped = Overlapped(multiply, due, block, together=together)
        matmuls: list[Action] = [*([overlapped] if by_blocks else [multiply, due]), OnTrip([k], True, [weigh])]
        if by_blocks and overlaps == _ACROSS_TRIPS and schedule.buffers > 1 and not k.moves and pipeline.moves:
            # A call's sizes may not decide a generic kernel's code.
            matmuls = [(PrimedPair if pipeline.is_dynamic else PrimedPair.balanced)(overlapped, weigh, pipeline.trips)]
        needs_top = any(node.number == _TOP for node in self.group.results)
        final.actions.append(softmax.finish(scale if needs_top else 1))
        final.provide(self.group, [accumulator, softmax.total, softmax.top])
        plan_values(final, self.group)
        visited = limit.share if limit else 1
        pipeline.body += [
            OnTrip([keys, k], False, [softmax.start(clears=not weigh.overwrites)], visited),
            *scope.actions,
            *(OnTrip([k], True, [each]) for each in prepare),
            *[clear] * (not multiply.overwrites),
            *matmuls,
            OnTrip([keys, k], True, final.actions, visited),
        ]
        return Plan(scope.buffers, pipeline)

    def _top(self, scope: Scope, softmax: _Softmax, score: Expr, band: KeyBand) -> tuple[list[Action], Action]:
        """What comes before the scores, and what finds their largest.

        Most tiles need no mask, neither the user's nor one for the end of the keys.
        """
        geometry, keys = scope.geometry, self.work.keys
        clear, masked = within_band(score, self.work), padded(score, keys, -math.inf) if band.is_ragged else score
        has_gaps = band.loop.tile % geometry.layout.span(keys) or (
            keys == geometry.layout.lane and geometry.layout.idle_lanes
        )
        always = clear is masked or has_gaps or not (band.loop.dynamic or band.queries.dynamic or band.clear_share)
        prepare, masked = _with_shared_mask(scope, masked)
        if always:
            return prepare, softmax.find_top(masked)
        finding = ByVisibility(band, [softmax.find_top(clear)], [softmax.find_top(masked)])
        return [ByVisibility(band, [], [each]) for each in prepare], finding


def _sharing_a_softmax(matmul: TileMatmul) -> list[int]:
    """Along each dimension, how many blocks of scores share a softmax: all of the keys', and a few sets of queries."""
    *outer, keys = matmul.blocks
    # The arrays would run dry during a softmax of more than a round or two.
    in_round = max(2, matmul.target.num_systolic_array_per_core // keys)
    return [*blocks_together(outer, min(_SETS_TOGETHER, in_round)), keys]


def _with_shared_mask(scope: Scope, score: Expr) -> tuple[list[Action], Expr]:
    """A mask that several of a tile's heads share is worked out once, as a ceiling of plus or minus infinity.

    The ceiling makes infinity of a NaN that can be seen, which spoils the sum just the same.
    """
    conditions, seen = list[Expr](), score
    while isinstance(seen, Apply) and seen.primitive == "where" and value_of(seen.operands[2]) == -math.inf:
        conditions.append(seen.operands[0])
        seen = seen.operands[1]
    dims = frozenset[Dim]().union(*(each.dims for each in conditions))
    if not conditions or scope.geometry.vectors(seen.dims - dims) < _LEAST_SHARING:
        return [], score
    ceiling = const(math.inf, DType.F32)
    for condition in conditions:
        ceiling = apply("where", condition, ceiling, const(-math.inf, DType.F32))
    spad = scope.scratch("ceiling", DType.F32, dims)
    return [_assign(scope, (ceiling, spad))], apply("fmin", seen, _value(scope, spad))


def attention_spaces(group: Group, work: Attention, arguments: Arguments, target: CompilerTarget) -> Iterator[Space]:
    first, second = work.scoring, work.weighing
    along_rows = {first.windows[-1].dim, second.windows[-1].dim}
    cells: dict[Dim, int] = {}
    for matmul in (first, second):
        for dim, side in ((matmul.k.dim, target.pass_depth), (matmul.n.dim, target.sa_cols)):
            cells[dim] = min(side, cells.get(dim, side))
    heads = [dim for dim in work.rows if dim != work.queries]
    names = dict(zip(heads, tile_names(len(heads), "B"), strict=True))
    names |= {work.queries: "TILE_M", work.keys: "TILE_N", first.k.dim: "TILE_K", work.features: "TILE_V"}
    whole = [work.dims.index(dim) for dim in (first.k.dim, work.features)]
    starts = [whole, [*whole, *range(len(work.rows) - 1)], [*whole, work.dims.index(work.keys)]]
    coupled = [work.dims.index(dim) for dim in (work.queries, work.keys)]
    shapes = vector_shapes(first.windows[-1].dim.extent, most := widest(group), target)
    # A short tile may have fewer rows to go over in the next narrower vectors.
    is_short = first.windows[-1].dim.extent <= MOST_ROWS and first.windows[-1].dim.extent % shapes[0].rows
    for shape in shapes:
        rows = {dim: shape.rows if dim in along_rows else 1 for dim in work.dims}
        sides = {dim: ArraySide(dim, side, target.lanes, rows[dim]) for dim, side in cells.items()}
        parameters = {names[dim]: sides[dim].tile if dim in sides else tile(dim, rows[dim]) for dim in work.dims}
        is_promising = shape == shapes[0] or bool(is_short and 2 * shape.width == shapes[0].width)
        for overlaps in (0, _ACROSS_TRIPS, 1) if first.n.dim == work.queries else (0, 1, _ACROSS_TRIPS):
            planner = _Planner(group, work, arguments, shape, most, overlaps, sides, target)
            preferred = is_promising and overlaps in (0, _ACROSS_TRIPS * (first.n.dim == work.queries))
            fixed = {"OVERLAP": overlaps, "VECTOR_WIDTH": shape.width}
            yield Space(fixed, parameters, planner.plan, starts, preferred, coupled=coupled)
