"""Keeps the kernels of a graph with dynamic shapes the same from one call to the next.

Each call is lowered with its own plain sizes. A generic kernel takes all that follows from them as arguments, so with
the same mapping it has the same text, and is built once. Nothing here can make a value wrong: a kernel that does come
out different is simply built.
"""

from collections.abc import Hashable, Sequence

from attrs import define, field, frozen

from togsim_codegen.search import Pins
from togsim_graph_ir import Attention, Group, SortingNetwork, Step


@define
class DynamicKernelState:
    """One kernel through the calls. `dynamic` numbers the dimensions that have been seen to change."""

    first: Group
    generic: bool = False
    dynamic: frozenset[int] = frozenset()
    mapping: Pins = field(factory=dict)

    def observe(self, numbered: Group) -> None:
        self.generic |= numbered != self.first
        pairs = zip(numbered.every_dim, self.first.every_dim, strict=True)
        self.widen({number for number, (ours, first) in enumerate(pairs) if ours != first})

    def widen(self, numbers: set[int]) -> None:
        work = self.first.template
        # Padding these to a tile that suits any extent would multiply the work.
        fixed = (work.features, work.scoring.depth.dim) if isinstance(work, Attention) else ()
        numbers -= {dim.serial for dim in ((work.along,) if isinstance(work, SortingNetwork) else fixed)}
        if not numbers <= self.dynamic:
            self.generic, self.dynamic, self.mapping = True, self.dynamic | numbers, {}


def _outline(position: int, group: Group) -> Hashable:
    return position, type(group.template), len(group.parallel), len(group.every_dim), group.origin.ops


@frozen
class DynamicGraphState:
    """The kernels of one graph on one target. `cuts` start kernels of their own, so that the tiles fit."""

    cuts: set[str] = field(factory=set)
    _by_outline: dict[Hashable, DynamicKernelState] = field(factory=dict)

    @property
    def is_new(self) -> bool:
        return not self._by_outline

    def foresee(self, steps: Sequence[Step]) -> None:
        """Takes the graph's groups at other sizes, which tells at the first call what will change."""
        for position, group in enumerate(steps):
            if isinstance(group, Group):
                self._by_outline[_outline(position, group)] = DynamicKernelState(group.numbered())

    def of(self, position: int, group: Group) -> DynamicKernelState:
        numbered, outline = group.numbered(), _outline(position, group)
        if outline not in self._by_outline:
            self._by_outline[outline] = DynamicKernelState(numbered)
            self._by_outline[outline].widen({dim.serial for dim in numbered.every_dim if dim.extent > 1})
        self._by_outline[outline].observe(numbered)
        return self._by_outline[outline]
