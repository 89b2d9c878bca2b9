"""How an inner loop over vectors is unrolled and scheduled, and so how long it takes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial

from attrs import evolve, field, frozen

from togsim_cost_model.issue import of_conversion, of_rounding, stages_of
from togsim_cost_model.registers import element_bytes, in_order, is_leaf, temporary_bytes
from togsim_cost_model.schedule import Stage, Trip, registers_needed, scheduled
from togsim_graph_ir import Cast, Checked, Dim, Expr, Index
from togsim_target import DType

# Of the 32, some are lost between groups of different sizes, and more beside the one that masks must be in.
_REGISTERS, _REGISTERS_BESIDE_MASKS = 28, 26
_UNROLLINGS, _TOGETHER = (2, 3, 4, 7, 8, 16), (1, 2, 3, 4)
# Longer code takes longer to compile, so it has to gain this share, and a trip may have at most so many stages.
_LEAST_GAIN, _MOST_STAGES = 0.08, 240


@frozen
class End:
    """What finally takes a value: a store of this type, or the instructions of a reduction, by their units.

    A reduction keeps `carried` vectors from trip to trip. One that stores too, as a scan does, stores what it carries.
    """

    value: Expr
    stored: DType | None = None
    units: str = ""
    carried: int = 0


@frozen(eq=False)
class Body:
    """The stages of one vector, and for each the expression or the number of the end that it belongs to.

    The leaves in `reloaded` do not vary along the loop, and are loaded for each run of vectors that go `together`.
    """

    stages: tuple[Stage, ...]
    owners: Sequence[Expr | int]
    reloaded: frozenset[Expr]
    registers: int
    together: int = 1

    def trip(self, vectors: int) -> Trip:
        return scheduled(self.stages, vectors, self.together, self.registers)


@frozen
class Unrolled:
    """A loop with so many `vectors` on each trip. Those that are left over follow it. `cycles` is for all of them."""

    body: Body
    vectors: int
    cycles: float


def _registers(size_bytes: int, width: int) -> int:
    return max(1, width * size_bytes // 8)


def _stages(
    nodes: Sequence[Expr], ends: Sequence[End], stored: Mapping[Expr, DType], inner: Dim | None, width: int
) -> tuple[tuple[Stage, ...], list[Expr | int]]:
    stages, owners, last = list[Stage](), list[Expr | int](), dict[Expr, int]()
    size = partial(_registers, width=width)

    def add(owner: Expr | int, stage: Stage) -> tuple[int]:
        stages.append(stage)
        owners.append(owner)
        return (len(stages) - 1,)

    for node in nodes:
        own, shared = element_bytes(node), inner not in node.dims
        operands = tuple(last[each] for each in node.operands if each in last and not is_leaf(node))
        if is_leaf(node):
            raw = stored[node].bytes
            loaded = add(node, Stage("l", (), size(raw), size(raw), shared=shared, access="load"))
            add(node, Stage(of_conversion(stored[node]), loaded, size(own), size(own), raw, shared))
        else:
            widest = max([own, *map(element_bytes, node.operands)])
            narrow = min(node.to.bytes, element_bytes(node.operands[0])) if isinstance(node, Cast) else widest
            runs = stages_of(node)
            for number, units in enumerate(runs, 1):
                result = node.to.bytes if isinstance(node, Cast) and number < len(runs) else own
                operands = add(node, Stage(units, operands, size(result), size(widest), narrow, shared))
        last[node] = len(stages) - 1
    for number, end in enumerate(ends):
        operands, own = (last[end.value],) if end.value in last else (), end.value.dtype.bytes
        if end.carried:
            combined = add(number, Stage(end.units, operands, 0, size(own), own, carries=True))
            operands = combined
        if end.stored:
            raw, units = end.stored.bytes, of_rounding(end.value.dtype, end.stored) or "c" * (end.stored is DType.BOOL)
            converted = add(number, Stage(units, operands, size(raw), size(max(raw, own)), min(raw, own)))
            add(number, Stage("l", converted, 0, size(raw), access="store"))
    return tuple(stages), owners


@frozen(cache_hash=True)
class InnerLoop:
    """Evaluates what varies along `inner` of the values that `ends` take. `stored` has the type of each leaf."""

    ends: tuple[End, ...]
    stored: tuple[tuple[Expr, DType], ...]
    inner: Dim | None
    width: int
    _unrolled: dict[int, Unrolled] = field(factory=dict, eq=False, init=False)

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(ends: tuple[End, ...], stored: tuple[tuple[Expr, DType], ...], inner: Dim | None, width: int) -> "InnerLoop":
        return InnerLoop(ends, stored, inner, width)

    @cached_property
    def _nodes(self) -> Sequence[Expr]:
        return in_order(tuple(end.value for end in self.ends))

    @cached_property
    def outer_work(self) -> Sequence[tuple[frozenset[Dim], float]]:
        """The cycles of the expressions that do not vary along the loop, by what they do vary with."""
        nodes, work = [node for node in self._nodes if node.dims and self.inner not in node.dims], []
        for dims in dict.fromkeys(node.dims for node in nodes):
            stages, _ = _stages([node for node in nodes if node.dims == dims], (), dict(self.stored), None, self.width)
            work.append((dims, float(scheduled(stages, 1, 1, 0).cycles)))
        return work

    def _body(self, reloads: bool, together: int) -> Body:
        varying = [node for node in self._nodes if self.inner in node.dims]
        used = {each for node in varying if not is_leaf(node) for each in node.operands}
        hoisted = {each for each in used.union(end.value for end in self.ends).difference(varying) if each.dims}
        reloaded = frozenset(each for each in hoisted & used if reloads and is_leaf(each))
        nodes = [node for node in self._nodes if self.inner in node.dims or node in reloaded]
        stages, owners = _stages(nodes, self.ends, dict(self.stored), self.inner, self.width)
        kept = [element_bytes(each) for each in hoisted - reloaded]
        kept += [end.value.dtype.bytes for end in self.ends for _ in range(end.carried)]
        # An index has a vector of its lanes' own parts, and a long primitive has temporaries.
        kept += [element_bytes(node) for node in varying if isinstance(node, Index)]
        kept.append(max([0, *(temporary_bytes(node) - 2 * element_bytes(node) for node in varying)]))
        masks = any(node.dtype is DType.BOOL for node in nodes) or any("aa" in stage.units for stage in stages)
        taken = sum(_registers(size, self.width) for size in kept if size)
        return Body(stages, owners, reloaded, (_REGISTERS_BESIDE_MASKS if masks else _REGISTERS) - taken, together)

    @cached_property
    def _bodies(self) -> Sequence[Body]:
        """Those that stay in registers, or else the one that needs fewest."""
        bodies = []
        for reloads in (False, True):
            single = self._body(reloads, together=1)
            if single.reloaded or not reloads:
                every = (evolve(single, together=count) for count in _TOGETHER)
                fitting = [each for each in every if registers_needed(each.stages, each.together) <= each.registers]
                bodies += fitting[: not reloads] + fitting[not reloads :][-2:]
        return bodies or [single]

    def _options(self, count: int) -> Iterator[tuple[Body, int]]:
        """The shortest code first. An index check branches, so nothing could be placed within it."""
        unrolls = bool(self.ends) and not any(
            isinstance(node, Checked) and self.inner in node.dims for node in self._nodes
        )
        for vectors in (1, *_UNROLLINGS) if unrolls else (1,):
            for body in self._bodies:
                length = (vectors + count % vectors) * len(body.stages)
                suits = vectors % body.together == 0 and (vectors in (2, 3, 4, 8) or count % vectors == 0)
                if (vectors == 1 and body is self._bodies[0]) or (
                    suits and vectors <= count and length <= _MOST_STAGES
                ):
                    yield body, vectors

    def unrolled(self, count: int) -> Unrolled:
        """The best way to visit `count` vectors."""
        if count not in self._unrolled:
            best = None
            for body, vectors in self._options(count):
                trips, left = divmod(count, vectors)
                cycles = trips * body.trip(vectors).cycles + (body.trip(left).cycles if left else 0)
                if best is None or cycles < (1 - _LEAST_GAIN * (vectors > best.vectors)) * best.cycles:
                    best = Unrolled(body, vectors, cycles)
            assert best is not None
            self._unrolled[count] = best
        return self._unrolled[count]
