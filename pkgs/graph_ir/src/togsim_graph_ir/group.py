"""A group: the work of one kernel."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from attrs import evolve, field, frozen

from togsim_graph_ir.algebra import as_index, linear, rewrite
from togsim_graph_ir.expr import Dim, Expr, Index, Load, TemplateResult, intern, postorder
from togsim_graph_ir.guards import Guard
from togsim_graph_ir.origin import Origin
from togsim_graph_ir.templates import Attention, Operand, Scan, SortingNetwork, Template
from togsim_target import DType


@frozen
class Store:
    """Writes each element once, unless it `scatters`: then every point of the nest writes, wherever its index says."""

    buffer: str
    dtype: DType
    index: Index
    value: Expr
    scatters: bool = False
    accumulates: bool = False


@frozen(cache_hash=True)
class Group:
    """Stores over a nest of parallel dimensions, whose values may reduce over further ones or come from a template.

    `feeds` are the expressions that the template takes in, by the names that it knows them by. `spad_bytes` is
    the scratchpad that resident tensors leave for its tiles and stack on each core, if that is less than all of it.
    """

    parallel: tuple[Dim, ...]
    reduced: tuple[Dim, ...]
    stores: tuple[Store, ...]
    template: Template | None = None
    feeds: tuple[tuple[str, Expr], ...] = ()
    origin: Origin = field(factory=Origin, eq=False)
    spad_bytes: int | None = field(default=None, eq=False)

    @property
    def dims(self) -> tuple[Dim, ...]:
        return self.parallel + self.reduced

    @property
    def every_dim(self) -> tuple[Dim, ...]:
        """Those of the template too."""
        return tuple(dict.fromkeys(self.dims + (self.template.dims if self.template else ())))

    @cached_property
    def nodes(self) -> list[Expr]:
        return postorder(self._roots)

    @property
    def _roots(self) -> list[Expr]:
        return [root for store in self.stores for root in (store.index, store.value)] + [fed for _, fed in self.feeds]

    @property
    def template_functions(self) -> tuple[Expr, ...]:
        """The expressions that the template holds itself: a scan's combiner, or a sort's comparator."""
        if isinstance(self.template, Scan):
            return (self.template.combine,)
        return (self.template.precedes,) if isinstance(self.template, SortingNetwork) else ()

    @property
    def is_attention_op(self) -> bool:
        """Whether the program asked for fused attention. It may instead have written out what became the template."""
        return isinstance(self.template, Attention) and any("attention" in op for op in self.origin.ops)

    @cached_property
    def results(self) -> Sequence[TemplateResult]:
        """The template's results that the stores use."""
        return [node for node in postorder(store.value for store in self.stores) if isinstance(node, TemplateResult)]

    @cached_property
    def loads(self) -> Sequence[Load]:
        return [node for node in self.nodes if isinstance(node, Load)]

    @property
    def _operands(self) -> tuple[Operand, ...]:
        return self.template.operands if self.template else ()

    @cached_property
    def reads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(each.buffer for each in self._operands), *(load.buffer for load in self.loads)]))

    @cached_property
    def writes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(store.buffer for store in self.stores))

    @cached_property
    def buffers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.reads + self.writes))

    @property
    def overlapping_reads(self) -> set[str]:
        """The buffers from which one tile may read what another writes. Reading just what it overwrites is safe."""
        operands = {operand.buffer for operand in self._operands}
        return {
            store.buffer
            for store in self.stores
            if store.buffer in operands
            or any(
                load.buffer == store.buffer and (store.scatters or load.index is not store.index) for load in self.loads
            )
        }

    def rewritten(self, dims: Mapping[Dim, Index], rule: Callable[[Expr], Expr] = lambda node: node) -> Group:
        """The same nest with its stores' expressions rewritten."""
        roots = iter(rewrite(self._roots, dims, rule))
        stores = tuple(evolve(store, index=as_index(next(roots)), value=next(roots)) for store in self.stores)
        return evolve(self, stores=stores, feeds=tuple((name, next(roots)) for name, _ in self.feeds))

    def substituted(self, dims: Mapping[Dim, Index]) -> Group:
        """The same work over new dimensions, which take the places of the ones that they express."""

        def replaced(old: tuple[Dim, ...]) -> tuple[Dim, ...]:
            terms = [sorted(dims[dim].terms, key=lambda term: -term[1]) if dim in dims else [(dim, 1)] for dim in old]
            return tuple(dict.fromkeys(new for term in terms for new, _ in term))

        return evolve(self.rewritten(dims), parallel=replaced(self.parallel), reduced=replaced(self.reduced))

    @cached_property
    def arguments(self) -> tuple[Operand, ...]:
        """Each of its buffers, with the first element that it touches there.

        A kernel is passed these addresses, so work on different slices of a tensor can share one. Where a guard is no
        box, the kernel falls back on element 0 and has to know the buffer's bounds, so that buffer is passed whole.
        """
        starts = [(operand.buffer, operand.offset) for operand in self._operands]
        starts += [(load.buffer, 0 if Guard.of(load.guard).rest else load.index.constant) for load in self.loads]
        starts += [(store.buffer, store.index.constant) for store in self.stores]
        return tuple(Operand(name, max(0, min(at for each, at in starts if each == name))) for name in self.buffers)

    def relocated(self, moves: Mapping[str, Operand], dims: Mapping[Dim, Dim] | None = None) -> Group:
        """The same work, with element 0 of each buffer that `moves` names at another place, and on other `dims`."""

        def shifted(buffer: str, index: Index) -> Index:
            return linear([(index, 1)], moves[buffer].offset) if moves[buffer].offset else index

        def move_load(node: Expr) -> Expr:
            if not isinstance(node, Load) or node.buffer not in moves:
                return node
            operands = shifted(node.buffer, node.index), node.guard
            return intern(evolve(node, buffer=moves[node.buffer].buffer, operands=operands))

        def move_store(store: Store) -> Store:
            if store.buffer not in moves:
                return store
            return evolve(store, buffer=moves[store.buffer].buffer, index=shifted(store.buffer, store.index))

        group = self.rewritten({old: as_index(new) for old, new in (dims or {}).items()}, move_load)
        renamed = {dim: dim for dim in self.every_dim} | dict(dims or {})
        return Group(
            tuple(renamed[dim] for dim in self.parallel),
            tuple(renamed[dim] for dim in self.reduced),
            tuple(map(move_store, group.stores)),
            self.template.relocated(renamed, moves) if self.template else None,
            group.feeds,
            self.origin,
            self.spad_bytes,
        )

    @cached_property
    def canonical(self) -> Group:
        """The group on buffers `arg0`, `arg1`, ... that start at its `arguments`, so that equal work is equal."""
        return self._numbered(self.arguments, ())

    def numbered(self, dynamic: Collection[int] = ()) -> Group:
        """Like `canonical`, but on whole buffers. The dimensions with the numbers `dynamic` become dynamic."""
        return self._numbered([Operand(name, 0) for name in self.buffers], dynamic)

    def _numbered(self, arguments: Sequence[Operand], dynamic: Collection[int]) -> Group:
        moves = {each.buffer: Operand(f"arg{number}", -each.offset) for number, each in enumerate(arguments)}
        dims = {dim: Dim(number, dim.extent, number in dynamic) for number, dim in enumerate(self.every_dim)}
        return self.relocated(moves, dims)
