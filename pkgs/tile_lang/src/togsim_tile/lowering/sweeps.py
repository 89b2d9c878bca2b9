"""The action of the vector unit: one compute tile that fills a buffer."""

from collections.abc import Mapping, Sequence

from attrs import field, frozen

from togsim_graph_ir import Cast, Expr
from togsim_ir.axis import Position
from togsim_loops.frame import Resident
from togsim_loops.steps import MapStep, ReduceStep
from togsim_tile.lowering.actions import Located
from togsim_tile.lowering.buffers import Buffer, Placement, Seen
from togsim_tile.lowering.layout import Layout, dims_of
from togsim_tile.lowering.terms import Reduction
from togsim_tile.shapes import Ragged, Shape, long_axes


@frozen(eq=False)
class Terms:
    """The expressions of one pass over a shape: where its `leaves` are, and which of the user's lines made the rest."""

    shape: Shape
    layout: Layout
    leaves: dict[Expr, Seen] = field(factory=dict)
    sources: dict[Expr, str] = field(factory=dict)
    known: dict[object, Expr] = field(factory=dict)


@frozen(eq=False)
class Sweep:
    terms: Terms
    value: Expr
    result: Buffer
    source: str

    @property
    def buffers(self) -> Sequence[Buffer]:
        return list(dict.fromkeys([*(seen.buffer for seen in self.terms.leaves.values()), self.result]))

    @property
    def evaluated(self) -> Expr:
        """What each vector of the shape gives. A store rounds to a 16-bit float by itself."""
        value = self.value
        is_rounding = isinstance(value, Cast) and value.to is self.result.dtype and value.to is not value.dtype
        return value.operands[0] if is_rounding or isinstance(value, Reduction) else value

    def lowered(self, placement: Placement) -> Located:
        shape, result = self.terms.shape, self.result
        geometry = placement.vectors.geometry(shape, self.terms.layout)
        resident = {leaf: Resident(placement.view(seen, shape)) for leaf, seen in self.terms.leaves.items()}
        kept = tuple(axis if axis in long_axes(result.shape) else None for axis in range(len(shape)))
        spad = placement.view(Seen(result, kept), shape)
        starts: Mapping[object, Position] = {
            dim: length.start for dim, length in zip(dims_of(shape), shape, strict=True) if isinstance(length, Ragged)
        }
        return Located(
            ReduceStep(geometry, resident, {self.value: spad}, accumulates=True, finishes=True)
            if isinstance(self.value, Reduction)
            else MapStep(geometry, resident, [(self.evaluated, spad)]),
            self.source,
            {loop: starts.get(dim, Position()) for dim, loop in geometry.loops.items()},
            self.terms.sources,
        )
