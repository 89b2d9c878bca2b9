"""Work that no elementwise expression describes well: matmuls, sliding windows, scans and sorting."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import ClassVar, Self

from attrs import evolve, frozen

from togsim_graph_ir.expr import Dim, Expr
from togsim_target import DType, Number

ARRAY_TYPES = (DType.F32, DType.BF16, DType.F16, DType.I8)


@frozen
class Operand:
    """A place in a buffer, `offset` elements from its start."""

    buffer: str
    offset: int = 0

    def relocated(self, moves: Mapping[str, Operand]) -> Operand:
        """The same element, once element 0 of each buffer that `moves` names is at another place."""
        start = moves.get(self.buffer)
        return self if start is None else Operand(start.buffer, start.offset + self.offset)


@frozen
class ContractionDim:
    """A dimension, and how many elements one step of it moves in the inputs and in the weights."""

    dim: Dim
    input_stride: int
    weight_stride: int


@frozen
class Window:
    """Filter position t of output o reads the input at `o * stride + t * dilation - padding`, if that exists."""

    dim: Dim
    input_stride: int
    input_extent: int
    filter_size: int = 1
    weight_stride: int = 0
    stride: int = 1
    dilation: int = 1
    padding: int = 0

    @property
    def is_plain(self) -> bool:
        return (self.filter_size, self.stride, self.padding, self.input_extent) == (1, 1, 0, self.dim.extent)


@frozen
class Routing:
    """Data chooses the weights of each position of a contraction's first batch, from among so many `groups`.

    The int32 `table` has how many positions are in use, and then the group of each. The results of the others are
    undefined, and cost nothing.
    """

    table: Operand
    groups: int


@frozen
class Contraction:
    """out[batches, windows, n] = the sum, over k and every filter position, of inputs x weights.

    A GEMM has one plain window, for M. A BMM adds a batch. A convolution has a window for its images and one for each
    spatial axis, and a batch for its groups. An operand that is None is computed in the kernel, as the feed of that
    name.
    """

    inputs: Operand | None
    weights: Operand | None
    dtype: DType
    batches: tuple[ContractionDim, ...]
    windows: tuple[Window, ...]
    n: ContractionDim
    k: ContractionDim
    # The share of the work that is not padding.
    useful: Fraction = Fraction(1)
    routing: Routing | None = None

    @property
    def output_dims(self) -> tuple[Dim, ...]:
        return (*(batch.dim for batch in self.batches), *(window.dim for window in self.windows), self.n.dim)

    @property
    def dims(self) -> tuple[Dim, ...]:
        return (*self.output_dims, self.k.dim)

    @property
    def operands(self) -> tuple[Operand, ...]:
        return tuple(operand for operand in (self.inputs, self.weights, self.routing and self.routing.table) if operand)

    @property
    def weight_axes(self) -> list[tuple[int, int]]:
        """The sizes and strides of the weights' batches, N and K."""
        first, *others = ((dim.extent, stride) for dim, stride in self.strides_of("weights"))
        return [(self.routing.groups, first[1]) if self.routing else first, *others]

    def strides_of(self, role: str) -> list[tuple[Dim, int]]:
        """The dimensions of "inputs" or "weights", apart from filter positions."""
        if role == "inputs":
            parts: list[ContractionDim | Window] = [*self.batches, *self.windows, self.k]
            return [(part.dim, part.input_stride) for part in parts]
        return [(part.dim, part.weight_stride) for part in (*self.batches, self.n, self.k)]

    @property
    def accumulator_dtype(self) -> DType:
        return DType.I32 if self.dtype is DType.I8 else self.dtype.computed_as

    @property
    def filter_size(self) -> int:
        return math.prod(window.filter_size for window in self.windows)

    @property
    def macs(self) -> int:
        return int(math.prod(dim.extent for dim in self.dims) * self.filter_size * self.useful)

    def relocated(self, dims: Mapping[Dim, Dim], moves: Mapping[str, Operand]) -> Contraction:
        def moved[T: (ContractionDim, Window)](part: T) -> T:
            return evolve(part, dim=dims[part.dim])

        return Contraction(
            self.inputs and self.inputs.relocated(moves),
            self.weights and self.weights.relocated(moves),
            self.dtype,
            tuple(moved(batch) for batch in self.batches),
            tuple(moved(window) for window in self.windows),
            moved(self.n),
            moved(self.k),
            self.useful,
            self.routing and evolve(self.routing, table=self.routing.table.relocated(moves)),
        )


@frozen
class Stencil:
    """Gives, for each filter position in row-major order, the input that it reads; `fill` stands for the padding.

    Pooling and depthwise convolution are expressions over these, so each input crosses from DRAM only once.
    """

    inputs: Operand
    dtype: DType
    fill: Number
    channel: Window
    windows: tuple[Window, ...]

    @property
    def output_dims(self) -> tuple[Dim, ...]:
        return (*(window.dim for window in self.windows), self.channel.dim)

    @property
    def dims(self) -> tuple[Dim, ...]:
        return self.output_dims

    @property
    def operands(self) -> tuple[Operand, ...]:
        return (self.inputs,)

    @property
    def macs(self) -> int:
        return 0

    def relocated(self, dims: Mapping[Dim, Dim], moves: Mapping[str, Operand]) -> Stencil:
        return evolve(
            self,
            inputs=self.inputs.relocated(moves),
            channel=evolve(self.channel, dim=dims[self.channel.dim]),
            windows=tuple(evolve(window, dim=dims[window.dim]) for window in self.windows),
        )


def _triangle(side: int) -> int:
    return max(0, side) * (side + 1) // 2


@frozen
class Attention:
    """A softmax between two matmuls. The second one's missing operand is the probabilities.

    The feed `scores` is an expression of the first matmul, which is given under the number SCORES. The results are the
    second matmul, each query's total, and each query's largest score, of which the first two are not yet normalised.
    That feed hides at least the keys that are more than `behind` positions before their query, or `ahead` after it.
    """

    SCORES: ClassVar[int] = 3

    scoring: Contraction
    weighing: Contraction
    queries: Dim
    behind: int | None = None
    ahead: int | None = None

    @property
    def keys(self) -> Dim:
        return self.weighing.k.dim

    @property
    def rows(self) -> tuple[Dim, ...]:
        """The dimensions of one softmax's result."""
        return tuple(dim for dim in self.scoring.output_dims if dim != self.keys)

    @property
    def features(self) -> Dim:
        """Those of the values."""
        return next(dim for dim in self.weighing.output_dims if dim not in self.rows)

    @property
    def dims(self) -> tuple[Dim, ...]:
        return (*self.rows, self.features, self.keys, self.scoring.k.dim)

    @property
    def operands(self) -> tuple[Operand, ...]:
        return self.scoring.operands + self.weighing.operands

    @property
    def macs(self) -> int:
        """Hidden scores are no useful work."""
        queries, keys = self.queries.extent, self.keys.extent

        def up_to(distance: int) -> int:
            """The pairs in which the key is at most so far after the query."""
            return (
                _triangle(queries + distance)
                - _triangle(distance)
                - _triangle(queries + distance - keys)
                + _triangle(distance - keys)
            )

        visible = up_to(keys if self.ahead is None else self.ahead) - (
            0 if self.behind is None else up_to(-self.behind - 1)
        )
        return (self.scoring.macs + self.weighing.macs) * max(0, visible) // (queries * keys)

    def relocated(self, dims: Mapping[Dim, Dim], moves: Mapping[str, Operand]) -> Attention:
        products = (product.relocated(dims, moves) for product in (self.scoring, self.weighing))
        return Attention(next(products), next(products), dims[self.queries], self.behind, self.ahead)


@frozen
class _Along:
    """Work along one dimension, on feeds alone."""

    across: tuple[Dim, ...]
    along: Dim

    @property
    def dims(self) -> tuple[Dim, ...]:
        return (*self.across, self.along)

    @property
    def operands(self) -> tuple[Operand, ...]:
        return ()

    @property
    def macs(self) -> int:
        return 0

    def relocated(self, dims: Mapping[Dim, Dim], moves: Mapping[str, Operand]) -> Self:
        return evolve(self, across=tuple(dims[dim] for dim in self.across), along=dims[self.along])


@frozen
class Scan(_Along):
    """Gives the running result of `combine(so far, next)` over the feed `values`."""

    combine: Expr
    identity: Number


@frozen
class SortingNetwork(_Along):
    """Gives the feeds `keys` and `places` after the bitonic merges of these `levels`, within blocks of `block`.

    Level n leaves runs of 2^n sorted, alternately up and down; above the block, only its exchanges within a block are
    made. `precedes(key, place, other key, other place)` is the order, in which `last_key` pads.
    """

    block: int
    levels: range
    precedes: Expr
    last_key: Number


type Template = Contraction | Attention | Stencil | Scan | SortingNetwork
