"""Writes a computed buffer's elements as expressions of the narrower buffers that they come from."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from attrs import define, evolve, field, frozen

from togsim_graph_ir import (
    Checked,
    Dim,
    Expr,
    Graph,
    Group,
    Index,
    Load,
    Origin,
    apply,
    as_index,
    bounds,
    cast,
    const,
    dense_elements,
    intern,
    postorder,
    rewrite,
    true,
)
from togsim_target import DType

# A buffer with so many times fewer elements than the operand holds scales or the like, and stays as it is.
_SMALL = 8
# Sources are narrow if they take at most this share of the operand's bytes.
_NARROW = 0.8


@frozen
class Expansion:
    """A buffer's element at `position`, the bytes of each buffer that all of them come from, and the work's origin."""

    position: Dim
    value: Expr
    sources: Mapping[str, int]
    origin: Origin

    @property
    def codes(self) -> str:
        """The source that holds most."""
        return max(self.sources, key=self.sources.__getitem__)

    def at(self, index: Index, guard: Expr) -> Expr:
        def guarded(node: Expr) -> Expr:
            if not isinstance(node, Load | Checked) or guard is true():
                return node
            return intern(evolve(node, operands=(node.operands[0], apply("and", node.operands[1], guard))))

        return rewrite(rewrite([self.value], {}, guarded), {self.position: index})[0]


def _is_pointwise(step: object) -> bool:
    if not isinstance(step, Group) or step.template or step.reduced or len(step.stores) != 1:
        return False
    (store,) = step.stores
    return store.index.is_affine and not (store.scatters or store.accumulates)


def _is_code(dtype: DType) -> bool:
    return dtype.is_float8 or not (dtype.is_float or dtype is DType.BOOL)


def _coordinate(position: Dim, extent: int, stride: int) -> Index:
    quotient = apply("floordiv", as_index(position), const(stride, DType.I64))
    return as_index(apply("remainder", quotient, const(extent, DType.I64)))


def _element(position: Dim, pieces: Sequence[Group], values: Sequence[Expr]) -> Expr | None:
    """None unless the groups fill the buffer between them, as equal parts of a concatenation do."""
    starts = [piece.stores[0].index.constant for piece in pieces]
    shapes = {tuple(sorted((dim.extent, stride) for dim, stride in piece.stores[0].index.terms)) for piece in pieces}
    apart = {later - earlier for earlier, later in pairwise(starts)} or {1}
    if starts[0] or len(shapes) > 1 or len(apart) > 1:
        return None
    if dense_elements([*shapes.pop(), (len(pieces), step := apart.pop())]) != position.extent:
        return None
    which, element = _coordinate(position, len(pieces), step), None
    for number in reversed(range(len(pieces))):
        (store,) = pieces[number].stores
        own = {dim: _coordinate(position, dim.extent, stride) for dim, stride in store.index.terms}
        value = cast(rewrite([values[number]], own)[0], store.dtype)
        element = apply("where", apply("eq", which, const(number, DType.I64)), value, element) if element else value
    return element


@define
class Producers:
    """The steps of a graph that write each buffer."""

    graph: Graph
    _writers: defaultdict[str, list[int]] = field(factory=lambda: defaultdict(list))

    def __attrs_post_init__(self) -> None:
        for number, step in enumerate(self.graph.steps):
            for name in step.writes:
                self._writers[name].append(number)

    @cached_property
    def _loads_codes(self) -> bool:
        return any(_is_code(load.stored) for step in self.graph.steps if isinstance(step, Group) for load in step.loads)

    def pieces(self, name: str, reader: int) -> list[Group]:
        """The pointwise groups that write a buffer, if they are its only writers and the reader could do their work."""
        numbers = self._writers[name]
        pieces = [
            step for number in numbers if isinstance(step := self.graph.steps[number], Group) and _is_pointwise(step)
        ]
        if not pieces or len(pieces) < len(numbers) or numbers[-1] >= reader or name in self.graph.given:
            return []
        for number, piece in zip(numbers, pieces, strict=True):
            if any(number <= later <= reader for source in piece.reads for later in self._writers[source]):
                return []
        return sorted(pieces, key=lambda piece: piece.stores[0].index.constant)

    def narrow(self, name: str, dtype: DType, reader: int) -> Expansion | None:
        """If the buffer is made of far fewer bytes, among which are integers or 8-bit floats."""
        buffers = self.graph.buffers
        found = self.expansion(name, dtype, reader, buffers[name].elements // _SMALL) if self._loads_codes else None
        if found is None or sum(found.sources.values()) > _NARROW * buffers[name].size_bytes:
            return None
        for load in (node for node in postorder([found.value]) if isinstance(node, Load)):
            if _is_code(load.stored) and 8 * found.sources.get(load.buffer, 0) >= buffers[name].elements:
                return found
        return None

    def expansion(self, name: str, dtype: DType, reader: int, least_elements: int) -> Expansion | None:
        """It looks through the buffers of at least so many elements that are no smaller than their own sources."""
        graph, pieces = self.graph, self.pieces(name, reader)
        if not pieces or any(piece.stores[0].dtype is not dtype for piece in pieces):
            return None
        sources, origin = dict[str, int](), sum((piece.origin for piece in pieces), Origin())
        inner: dict[tuple[str, DType], Expansion | None] = {}

        def inlined(node: Expr) -> Expr:
            nonlocal origin
            if not isinstance(node, Load):
                return node
            buffer, key = graph.buffers[node.buffer], (node.buffer, node.stored)
            is_large = buffer.elements >= least_elements and bounds(node.index) is not None
            if is_large and key not in inner:
                inner[key] = self.expansion(*key, reader, least_elements)
            found, share = (
                inner[key] if is_large else None,
                math.prod(dim.extent for dim in node.dims) / buffer.elements,
            )
            if found and sum(found.sources.values()) > buffer.size_bytes:
                found = None
            is_filled = node.buffer in graph.written or node.buffer in graph.given
            for source, size_bytes in (
                found.sources if found else {node.buffer: buffer.size_bytes * is_filled}
            ).items():
                sources[source] = max(sources.get(source, 0), round(size_bytes * min(1, share)))
            origin += found.origin if found else Origin()
            return found.at(node.index, node.guard) if found else node

        position = Dim.fresh(graph.buffers[name].elements)
        value = _element(position, pieces, rewrite([piece.stores[0].value for piece in pieces], {}, inlined))
        return Expansion(position, value, sources, origin) if value and sources else None
