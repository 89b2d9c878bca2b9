"""GEMM, BMM and convolution, with whatever is fused around them: one design, whose parameters are searched."""

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

from attrs import evolve, frozen

from togsim_codegen.planner import Plan, Scope, plan_values
from togsim_codegen.space import Appraisal, ArraySide, Parameter, Space, all_of, among, tile, tile_names
from togsim_codegen.templates.digit_loads import digit_weights, load_by_digits, with_row_numbers
from togsim_codegen.templates.operands import MatmulOperands
from togsim_codegen.templates.overlap import Overlapped, overlapped
from togsim_codegen.templates.priming import Primed
from togsim_codegen.templates.routing import RoutingTable
from togsim_codegen.templates.tile_matmul import TileMatmul
from togsim_codegen.widths import vector_shapes, widest
from togsim_graph_ir import Contraction, Dim, Group, Reduce, const, padded
from togsim_ir import Loop
from togsim_ir.axis import round_up
from togsim_ir.lanes import rows_of
from togsim_loops.arguments import Arguments
from togsim_loops.emission import Action, ScratchpadBuffer
from togsim_loops.frame import Resident
from togsim_loops.geometry import Geometry, VectorLayout, loop_over
from togsim_loops.pipeline import OnTrip, Pipeline, Schedule, total_cost
from togsim_loops.steps import MapStep, ReduceStep
from togsim_target import CompilerTarget, Error

# The value of SUB_TILES at which the inputs arrive in pieces too, and not only the weights.
_OF_BOTH = 2
# A block of so many array passes takes longer than storing a tile within the scratchpad.
_DEEP_PASSES = 4
# With less than this share of the lanes that M would fill, the search also tries M on the lanes in place of N.
_MUCH_FEWER = 0.8
_OTHER_OPERAND = {"inputs": "weights", "weights": "inputs"}


@frozen
class _Planner:
    """`columns_outside` keeps weights while the rows go by; otherwise inputs stay while the columns go by."""

    group: Group
    work: Contraction
    arguments: Arguments
    layout: VectorLayout
    widest: int
    columns_outside: bool
    target: CompilerTarget

    def plan(self, schedule: Schedule, values: Sequence[int]) -> Plan:
        work = self.work
        loops = {dim: loop_over(dim, size) for dim, size in zip(work.dims, values, strict=False)}
        switches = iter(values[len(loops) :])
        whole_filter = [window.filter_size == 1 or bool(next(switches)) for window in work.windows]
        sub_tiles, hold_inputs, hold_weights, primes = switches
        sides = (loops[part.dim] for part in (work.n, work.k))
        if (hold_inputs or hold_weights) and any(loop.trips > 1 and loop.tile % self.target.lanes for loop in sides):
            raise Error(f"to hold an operand, TILE_N and TILE_K must be multiples of {self.target.lanes}")
        n_side, k_side = _sides(work, self.target)
        layout = evolve(self.layout, idle_lanes=n_side.idle_lanes(loops[work.n.dim].tile))
        geometry = Geometry(layout, {dim: loops[dim] for dim in work.output_dims})
        operands = MatmulOperands(
            work, geometry, loops, whole_filter, self.target, k_side.idle_lanes(loops[work.k.dim].tile)
        )
        summed = [loops[work.k.dim], *(slide.filter_loop for slide in operands.patch.slides)]
        n, rows = loops[work.n.dim], [loops[window.dim] for window in work.windows]
        spatial = [n, *rows] if self.columns_outside else [*rows, n]
        batches = [loops[batch.dim] for batch in work.batches]
        folded = [loops[dim] for dim in _folded(self.group) if loops[dim].moves]
        batches = [loop for loop in batches if loop not in folded]
        # The tiles of one group follow each other, so its weights can stay.
        outer = [*batches[1:], n, batches[0], *rows] if work.routing else [*batches, *spatial]
        independent = len(batches) if work.routing else len(outer)
        pipeline = Pipeline([*outer, *folded, *summed], schedule, independent, staggers=True)
        epilogue: list[Action] = []
        is_deep = loops[work.k.dim].tile * work.filter_size >= _DEEP_PASSES * self.target.pass_depth
        # A store to another core's scratchpad queues behind the next tile's loads.
        scope = Scope(
            geometry, self.arguments, pipeline, epilogue, stores_seldom=is_deep and self.target.kernel_cores == 1
        )
        accumulator = scope.scratch("sums", work.accumulator_dtype, frozenset(work.output_dims))
        table = RoutingTable.of(work, batches[0], scope) if work.routing else None
        if work.inputs:
            inputs = operands.load_inputs(scope, work.inputs, bool(hold_inputs), sub_tiles == _OF_BOTH)
        else:
            inputs = self._prologue(scope, "inputs", operands, table)
        if work.weights:
            weights = operands.load_weights(scope, work.weights, bool(sub_tiles), bool(hold_weights))
        else:
            weights = self._prologue(scope, "weights", operands, table)
        if table:
            pipeline.limit = table
            pipeline.prologue.append(table)
        if table and work.weights:
            pipeline.prefetched[-1] = table.steer(pipeline.prefetched[-1])
        matmul = operands.matmul(inputs, weights, accumulator, operands.load_sides(scope, weights, inputs))
        scope.provide(self.group, [accumulator])
        summands = (node.operands[0] for node in self.group.nodes if isinstance(node, Reduce))
        load_by_digits(scope, [*(store.value for store in self.group.stores), *summands], self.group, table)
        before, after = self._epilogue(scope, [*folded, *summed] if folded else ())
        finish = OnTrip(summed, last=True, actions=epilogue)
        zero = const(0, work.accumulator_dtype), accumulator
        clearing: list[Action] = [OnTrip(summed, last=False, actions=[MapStep(geometry, {}, [zero])])]
        ways: list[tuple[list[Action], list[Action]] | None] = [
            overlapped(matmul, work, pipeline, finish, zero),
            (clearing * (not matmul.overwrites), [matmul, finish]),
        ]
        # Small blocks cost more in calls than they hide. But a call's sizes may not decide a generic kernel's code.
        possible = [way for way in ways if way][: 1 if pipeline.is_dynamic else None]
        if len(possible) > 1:
            possible.sort(key=lambda way: total_cost([*way[0], *way[1]], self.target).core)
        clear, rest = possible[0]
        clear, rest = [*before, *clear], [*rest, *after]
        if primes and schedule.buffers > 1 and pipeline.moves:
            at, first = next((at, each) for at, each in enumerate(rest) if isinstance(each, TileMatmul | Overlapped))
            rest[at] = Primed(first, rest[at + 1 :], pipeline.trips, pipeline.body)
            pipeline.body = []
        pipeline.body = [*clear, *pipeline.body, *rest]
        # Loads land in order, and the first block's epilogue should not wait for the last sub-tile.
        pipeline.prefetched.sort(key=lambda move: move.sub_tile is not None)
        return Plan(scope.buffers, pipeline)

    def identity(self, values: Sequence[int]) -> Hashable:
        """The order of two loops matters only if both move."""
        sizes = dict(zip(self.work.dims, values, strict=False))
        n, *rows = (loop_over(dim, sizes[dim]).moves for dim in (self.work.n.dim, *(w.dim for w in self.work.windows)))
        return *values, self.columns_outside and n and any(rows)

    def _epilogue(self, scope: Scope, reducing: Sequence[Loop]) -> tuple[list[Action], list[Action]]:
        """If the reduction goes on along these loops, also gives what comes before all of their trips, and after."""
        if not reducing:
            plan_values(scope, self.group)
            return [], []
        (node,), geometry = (each for each in self.group.nodes if isinstance(each, Reduce)), scope.geometry
        results = {node: scope.scratch("partial", node.dtype, node.dims)}
        scope.actions.append(
            ReduceStep(geometry, scope.require(node.operands), results, resumes=True, accumulates=True)
        )
        scope.resident[node] = Resident(results[node])
        last = evolve(scope, actions=[ReduceStep(geometry, {}, results, resumes=True, finishes=True)])
        last.store(self.group.stores, self.group.parallel)
        return [OnTrip(reducing, False, [ReduceStep(geometry, {}, results)])], [OnTrip(reducing, True, last.actions)]

    def _prologue(
        self, scope: Scope, role: str, operands: MatmulOperands, table: RoutingTable | None
    ) -> ScratchpadBuffer:
        """Computes an operand's tile on the vector unit, each time that the tile moves."""
        work, k, loops = self.work, self.work.k.dim, operands.loops
        actions: list[Action] = []
        inner = evolve(scope, geometry=operands.geometry_of(role, self.widest), actions=actions, resident={})
        layout = inner.geometry.layout
        value = dict(self.group.feeds)[role]
        if role == "weights" and digit_weights(self.group) and loops[k].tile % layout.shape.rows == 0:
            value = with_row_numbers(value, k, layout.shape.rows)
        load_by_digits(inner, [value], self.group, table)
        spad = inner.fill(role, padded(value, k, 0), frozenset(inner.geometry.loops), getattr(work.format, role))
        still = list(takewhile(lambda loop: loop not in spad.layout.loops, reversed(scope.pipeline.loops)))
        scope.pipeline.body.append(OnTrip(still, last=False, actions=actions))
        return spad


@lru_cache(maxsize=256)
def _folded(group: Group) -> Sequence[Dim]:
    """The batches along which the epilogue's one reduction can go on from tile to tile, such as groups of K."""
    work, reductions = group.template, [node for node in group.nodes if isinstance(node, Reduce)]
    assert isinstance(work, Contraction)
    if len(reductions) != 1 or any(store.index.dims.intersection(group.reduced) for store in group.stores):
        return ()
    return [batch.dim for batch in work.batches[bool(work.routing) :] if batch.dim in reductions[0].over]


def _sides(work: Contraction, target: CompilerTarget) -> tuple[ArraySide, ArraySide]:
    k = ArraySide(work.k.dim, target.pass_depth, target.lanes, work.format.side_step, target.is_output_stationary)
    return ArraySide(work.n.dim, target.sa_cols, target.lanes), k


def can_hold(work: Contraction, target: CompilerTarget) -> tuple[bool, bool]:
    """Whether a tile of the inputs, and of the weights, can be a part of one that holds all of them."""
    full = target.sa_rows == target.sa_cols == target.lanes and work.format.is_plain and not target.is_output_stationary
    full &= not work.routing and not any(dim.dynamic for dim in work.dims)
    return full and bool(work.inputs) and all(each.is_plain for each in work.windows), full and bool(work.weights)


def _orientations(group: Group, work: Contraction, target: CompilerTarget) -> Iterator[tuple[Group, Contraction, bool]]:
    """Each has another dimension along the rows of vectors, and says whether it is worth the heuristic's time."""
    yield group, work, True
    last, longest = work.windows[-1], max(work.windows, key=lambda window: window.dim.extent)
    if longest is not last and last.dim.extent > 1:
        windows = (*(window for window in work.windows if window is not longest), longest)
        yield group, evolve(work, windows=windows), last.dim.extent < min(rows_of(8, target), longest.dim.extent)
    is_matrix = not work.routing and work.is_matrix and work.format.is_plain and not digit_weights(group)
    if (
        is_matrix
        and (len(work.windows) == 1 or not group.feeds)
        and last.dim.extent > 1
        and last.dim not in group.reduced
    ):
        feeds = tuple((_OTHER_OPERAND[name], value) for name, value in group.feeds)
        # A reduction along rows stays within its lanes, and few columns would leave most lanes idle.
        narrow = 2 * work.n.dim.extent <= min(target.sa_cols, last.dim.extent)
        narrow |= _lanes_in_use(work.n.dim, target) < _MUCH_FEWER * _lanes_in_use(last.dim, target)
        yield evolve(group, feeds=feeds), work.transposed(), narrow or work.n.dim in group.reduced


def _lanes_in_use(dim: Dim, target: CompilerTarget) -> float:
    """The share of an array's columns, on average, if this dimension runs along them."""
    return dim.extent / round_up(dim.extent, target.sa_cols)


def _parameters(
    group: Group, named: Contraction, work: Contraction, layout: VectorLayout, target: CompilerTarget
) -> dict[str, Parameter]:
    """In the order that `work` has its dimensions, under the names that they have in `named`."""
    letters = [*tile_names(len(work.batches), "B"), *tile_names(len(work.windows), "M"), "TILE_N", "TILE_K"]
    names = dict(zip(named.dims, letters, strict=True))
    sizes = {dim: tile(dim, layout.span(dim)) for dim in work.dims}
    sizes |= {side.dim: side.tile for side in _sides(work, target)}
    sizes |= {work.batches[0].dim: among(1)} if work.routing else {}
    if weights := digit_weights(group):
        sizes[work.k.dim] = _sides(work, target)[1].nesting(weights, rows_of(1, target))
    # A reduction in the epilogue finds all of its other dimensions in one accumulator tile.
    whole = set(group.reduced).difference(_folded(group))
    parameters = {names[dim]: all_of(size) if dim in whole else size for dim, size in sizes.items()}
    for window in work.windows:
        if window.filter_size > 1:
            parameters[f"ALL_TAPS_{named.windows.index(window) + 1}"] = among(0, 1)
    cuts = [1] if len(work.sides) > 1 else [_OF_BOTH, 1]
    # A sub-tile for each group of K would cut DRAM's runs short.
    pieces = target.optimizes("subtile") and not _folded(group)
    parameters["SUB_TILES"] = among(0, *cuts) if pieces else among(0, also=cuts)
    for role, can in zip(("INPUTS", "WEIGHTS"), can_hold(work, target), strict=True):
        parameters[f"HOLD_{role}"] = among(0, also=[1] if can and work.n == named.n else [])
    can_prime = [] if work.routing else [1]
    # Priming holds the next loads back, and partial sums are chosen where those set the pace.
    parameters["PRIME"] = among(0, also=can_prime) if _folded(group) else among(0, *can_prime)
    return parameters


def contraction_spaces(
    group: Group, named: Contraction, arguments: Arguments, target: CompilerTarget
) -> Iterator[Space]:
    if named.format.cell_type(target) is None:
        raise Error(f"the arrays of {target.name} cannot multiply these types; run the pass legalize_matmuls first")
    most, k = widest(group), len(named.dims) - 1
    filter_positions = range(k + 1, k + 1 + sum(window.filter_size > 1 for window in named.windows))
    starts = [
        (),
        filter_positions,
        (k - 1, *filter_positions),
        (k - 1, k, *filter_positions, filter_positions.stop),
        range(k - 2, filter_positions.stop),
        (k, *filter_positions),
    ]
    for oriented, work, promising in _orientations(group, named, target):
        row = work.windows[-1]
        for number, shape in enumerate(vector_shapes(row.dim.extent, most, target)):
            layout = VectorLayout(shape, work.n.dim, row.dim)
            parameters = _parameters(group, named, work, layout, target)
            appraisals: dict[tuple[Schedule, Hashable], Appraisal] = {}
            for outside in (1,) if work.routing else (0, 1):
                fixed = {
                    "COLUMNS_OUTSIDE": outside,
                    "ROW_AXIS": named.output_dims.index(row.dim) - len(named.batches) + 1,
                    "VECTOR_WIDTH": shape.width,
                }
                planner = _Planner(oriented, work, arguments, layout, most, bool(outside), target)
                yield Space(
                    fixed,
                    parameters,
                    planner.plan,
                    starts,
                    promising and not number,
                    identity=planner.identity,
                    appraisals=appraisals,
                )
