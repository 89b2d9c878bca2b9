"""The loops within a compute tile."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import zip_longest

from attrs import evolve, frozen
from mlir import ir

from togsim_codegen.emission import Emission
from togsim_codegen.frame import Frame, Resident
from togsim_codegen.geometry import Geometry
from togsim_cost_model.issue import trip_cycles
from togsim_cost_model.registers import Pressure, in_order, is_leaf
from togsim_graph_ir import Checked, Dim, Expr
from togsim_ir.control import fold, repeat
from togsim_ir.scalars import Scalar

type Carried = Sequence[ir.Value]
# Values, each with the units of the instructions that finally take it.
type Ends = tuple[tuple[Expr, str], ...]

# For one trip of an outer loop, which starts the one within it.
_OUTER_TRIP_CYCLES = 5
_LOCKSTEPS = (1, 2, 3, 4, 8)
# Longer code takes longer to compile, so it has to gain this share, and may have at most so many expressions.
_LEAST_GAIN, _MOST_NODES = 0.08, 200


@frozen
class _Lockstep:
    """An inner loop that evaluates several vectors on each trip, so that an in-order core has work while it waits.

    The leaves in `reloaded` do not vary along the loop, but there are no registers to keep them in.
    """

    vectors: int
    reloaded: frozenset[Expr]
    cycles: float


@lru_cache(maxsize=4096)
def _locksteps(ends: Ends, inner: Dim, width: int) -> Sequence[_Lockstep]:
    roots = tuple(value for value, _ in ends)
    nodes, pressure, options = in_order(roots), Pressure.of(roots), []
    varying = [node for node in nodes if inner in node.dims]
    leaves = frozenset(
        each for node in varying if not is_leaf(node) for each in node.operands if is_leaf(each)
    ).difference(varying)
    unrolls = bool(ends) and not any(isinstance(node, Checked) for node in nodes)
    for vectors in _LOCKSTEPS:
        if vectors == 1 or (unrolls and pressure.fits(width, vectors) and vectors * len(varying) <= _MOST_NODES):
            reloaded = frozenset() if pressure.fits(width, vectors, keeps_leaves=True) else leaves
            body = [node for node in nodes if inner in node.dims or node in reloaded]
            options.append(_Lockstep(vectors, reloaded, trip_cycles(body, reloaded, ends, width, vectors)))
    return options


@lru_cache(maxsize=4096)
def _lockstep(ends: Ends, inner: Dim, width: int, count: int) -> tuple[_Lockstep, float]:
    """The best for a loop over `count` vectors, and the cycles of that loop."""
    single, *others = options = _locksteps(ends, inner, width)
    best, least = single, count * single.cycles
    for option in others:
        trips, left = divmod(count, option.vectors)
        cycles = trips * option.cycles + (next(each.cycles for each in options if each.vectors >= left) if left else 0)
        if trips and cycles < (1 - _LEAST_GAIN) * least:
            best, least = option, cycles
    return best, least


@lru_cache(maxsize=4096)
def _outer_work(ends: Ends, inner: Dim | None, width: int) -> Sequence[tuple[frozenset[Dim], float]]:
    """The cycles of the expressions that do not vary along the inner loop, by what they do vary with."""
    nodes = [node for node in in_order(tuple(value for value, _ in ends)) if inner not in node.dims]
    return [
        (dims, trip_cycles([node for node in nodes if node.dims == dims], frozenset(), (), width, 1))
        for dims in dict.fromkeys(node.dims for node in nodes if node.dims)
    ]


@lru_cache(maxsize=4096)
def _dependants(ends: Ends, dim: Dim) -> int:
    return sum(dim in node.dims for node in in_order(tuple(value for value, _ in ends)))


@frozen(eq=False)
class VectorLoop:
    """Visits every vector of a tile, evaluating each expression in the outermost loop that it varies with."""

    geometry: Geometry
    resident: Mapping[Expr, Resident]
    ends: Ends

    @cached_property
    def nodes(self) -> Sequence[Expr]:
        return in_order(tuple(value for value, _ in self.ends))

    def _order(self, dims: frozenset[Dim]) -> list[tuple[Dim, int]]:
        """The loops and their vectors. Single trips cost nothing; then comes the one that most work depends on."""
        counts = [(dim, count) for dim, count in self.geometry.counts.items() if dim in dims]
        return sorted(counts, key=lambda each: (each[1] > 1, -_dependants(self.ends, each[0]), each[1]))

    def cycles(self, dims: frozenset[Dim], around: frozenset[Dim] = frozenset()) -> float:
        """For a visit of `dims`, within one of the dimensions `around` them."""
        loops, width = self._order(around) + self._order(dims), self.geometry.layout.shape.width
        if not loops:
            return sum(len(units) for _, units in self.ends)
        *outer, (inner, count) = loops
        total, trips, visited = 0.0, 1, set[Dim]()
        work = dict(_outer_work(self.ends, inner, width))
        for dim, vectors in outer:
            trips *= vectors
            visited.add(dim)
            settled = [work.pop(each) for each in list(work) if each <= visited]
            total += trips * (sum(settled) + _OUTER_TRIP_CYCLES * (vectors > 1))
        return total + trips * _lockstep(self.ends, inner, width, count if dims else 1)[1] * (1 if dims else count)

    def wait(self, here: Emission) -> None:
        """For the loads that it reads."""
        for spad in dict.fromkeys(self.resident[node].spad for node in self.nodes if node in self.resident):
            if spad.loaded:
                here.tag(spad).wait()

    def frame(self, here: Emission) -> Frame:
        return Frame(self.geometry, here, self.resident)

    def visit_singly(self, frame: Frame, dims: frozenset[Dim], body: Callable[[Frame], None]) -> None:
        """For outer loops, whose body has loops of its own."""
        frame.settle(self.nodes)
        if not dims:
            body(frame)
            return
        dim, count = self._order(dims)[0]
        with repeat(count) as number:
            self.visit_singly(frame.entered(dim, number), dims - {dim}, body)

    def visit(
        self, frame: Frame, dims: frozenset[Dim], carried: Carried, body: Callable[[Sequence[Frame], Carried], Carried]
    ) -> Carried:
        """`body` gets the frames of the vectors that are in lockstep, with every expression evaluated."""
        frame.settle(self.nodes)
        if not dims:
            return body([frame], carried)
        (dim, count), *inner = self._order(dims)
        if inner:
            return fold(
                count, carried, lambda at, values: self.visit(frame.entered(dim, at), dims - {dim}, values, body)
            )
        lockstep = _lockstep(self.ends, dim, frame.width, count)[0]
        kept = {node: value for node, value in frame.values.items() if count == 1 or node not in lockstep.reloaded}

        def trip(vectors: int, number: Scalar, values: Carried) -> Carried:
            first = number * lockstep.vectors
            frames = [evolve(frame, values=kept).entered(dim, first + vector) for vector in range(vectors)]
            if not frames:
                return values
            for node in (node for node in self.nodes if node not in kept):
                is_shared = dim not in node.dims
                deque(zip_longest(*(each.stages(node) for each in frames[: 1 if is_shared else None])), maxlen=0)
                for each in frames if is_shared else ():
                    each.values[node] = frames[0].values[node]
            return body(frames, values)

        trips, left = divmod(count, lockstep.vectors)
        return trip(left, Scalar(trips), fold(trips, carried, partial(trip, lockstep.vectors)))
