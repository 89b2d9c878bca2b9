"""A group: the work of one kernel."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import cached_property

from attrs import evolve, field, frozen

from togsim_frontend.loops.algebra import as_index, rewrite
from togsim_frontend.loops.expr import Dim, Expr, Given, Index, Load, intern, postorder
from togsim_frontend.loops.templates import Template
from togsim_frontend.program import Launch
from togsim_ir import DType


@frozen
class Origin:
    """The PyTorch ops behind some work, and the user's line and `nn.Module` that asked for the first of them."""

    ops: tuple[str, ...] = ()
    source: str = ""
    module: str = ""

    def __add__(self, other: Origin) -> Origin:
        return Origin(
            tuple(dict.fromkeys(self.ops + other.ops)), self.source or other.source, self.module or other.module
        )


@frozen
class Store:
    """Writes each element once, unless it `scatters`: then every point of the nest writes, wherever its index says."""

    buffer: str
    dtype: DType
    index: Index
    value: Expr
    scatters: bool = False
    accumulates: bool = False


@frozen
class Group:
    """Stores over a nest of parallel dimensions, whose values may reduce over further ones or come from a template.

    `feeds` are the expressions that the template takes in, by the names that it knows them by. A `prebuilt` launch
    runs in place of the stores, which then only say what it writes.
    """

    parallel: tuple[Dim, ...]
    reduced: tuple[Dim, ...]
    stores: tuple[Store, ...]
    template: Template | None = None
    feeds: tuple[tuple[str, Expr], ...] = ()
    origin: Origin = field(factory=Origin, eq=False)
    prebuilt: Launch | None = field(default=None, eq=False)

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
    def results(self) -> list[Given]:
        """The template's results that the stores use."""
        return [node for node in postorder(store.value for store in self.stores) if isinstance(node, Given)]

    @property
    def loads(self) -> list[Load]:
        return [node for node in self.nodes if isinstance(node, Load)]

    @cached_property
    def reads(self) -> tuple[str, ...]:
        operands = self.template.buffers if self.template else self.prebuilt.arguments if self.prebuilt else ()
        return tuple(dict.fromkeys([*operands, *(load.buffer for load in self.loads)]))

    @cached_property
    def writes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(store.buffer for store in self.stores))

    @property
    def buffers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.reads + self.writes))

    @property
    def overlapping_reads(self) -> set[str]:
        """The buffers from which one tile may read what another writes. Reading just what it overwrites is safe."""
        operands = self.template.buffers if self.template else ()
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

    def anonymous(self, dynamic: Collection[int] = ()) -> tuple[Group, dict[str, str]]:
        """The group with dimensions and buffers numbered in order, so that equal work is equal; and its buffers.

        The dimensions with the numbers `dynamic` become so.
        """
        buffers = {name: f"arg{number}" for number, name in enumerate(self.buffers)}
        dims = {dim: Dim(number, dim.extent, number in dynamic) for number, dim in enumerate(self.every_dim)}
        group = self.rewritten(
            {old: as_index(new) for old, new in dims.items()},
            lambda node: intern(evolve(node, buffer=buffers[node.buffer])) if isinstance(node, Load) else node,
        )
        return Group(
            tuple(dims[dim] for dim in self.parallel),
            tuple(dims[dim] for dim in self.reduced),
            tuple(evolve(store, buffer=buffers[store.buffer]) for store in group.stores),
            self.template.renamed(dims, buffers) if self.template else None,
            group.feeds,
            self.origin,
        ), buffers
