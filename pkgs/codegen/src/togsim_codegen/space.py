"""The ways in which one kernel can be mapped onto a chip. docs/mapping.md names the parameters for users."""

import math
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cache

from attrs import define, field, frozen

from togsim_codegen.planner import Plan
from togsim_cost_model.cost import Cost
from togsim_graph_ir import Dim
from togsim_ir.axis import ceil_div, round_up
from togsim_loops.geometry import VectorLayout
from togsim_loops.pipeline import Schedule

# Tiles of a multiple of so many elements mostly start on a DRAM request.
_ALIGNED_ELEMENTS = 16


@frozen(eq=False)
class Parameter:
    """The search tries `options`, of which the first need the least scratchpad.

    `admit` gives the value that stands for a pinned one, or None if that breaks the `rule`.
    """

    options: Sequence[int]
    rule: str
    admit: Callable[[int], int | None]


@define
class Appraisal:
    """A plan's bytes with the stack, of which `resident_bytes` hold whole operands. It has a `cost` once it has fit."""

    size_bytes: int
    resident_bytes: int
    cost: Cost | None = None


@frozen(eq=False)
class Space:
    """The mappings that agree on `fixed`. `make` takes a value for each parameter, in order.

    Each of `starts` lists parameters that a search begins as large as they fit. Only `preferred` spaces are searched
    unless a pin or the autotuner asks for another, and one wins only below `margin` times the time of those before it.

    The `coupled` parameters may be better all larger, or all smaller, though no one of them is.

    Values with one `identity` make the same plan, in all spaces that share their `appraisals`.
    """

    fixed: Mapping[str, int]
    parameters: Mapping[str, Parameter]
    make: Callable[[Schedule, Sequence[int]], Plan]
    starts: Sequence[Sequence[int]] = ((),)
    preferred: bool = True
    margin: float = 1
    coupled: Sequence[int] = ()
    identity: Callable[[Sequence[int]], Hashable] = tuple
    appraisals: dict[tuple[Schedule, Hashable], Appraisal] = field(factory=dict)


def among(*options: int, also: Iterable[int] = ()) -> Parameter:
    allowed = sorted({*options, *also})
    rule = f"from {allowed[0]} to {allowed[-1]}" if len(allowed) > 2 else " or ".join(map(str, allowed))
    return Parameter(options, rule, lambda value: value if value in allowed else None)


@cache
def _sizes(extent: int, quantum: int) -> list[int]:
    """Ascending: multiples of `quantum` that cut the extent into nearly equal tiles, and then all of it."""
    sizes, parts = {extent}, 2
    while min(sizes) > quantum:
        sizes.add(min(extent, round_up(ceil_div(extent, parts), quantum)))
        parts = parts + 1 if parts < 4 else parts * 3 // 2 if parts.bit_count() == 1 else parts * 4 // 3
    return sorted(sizes)


def tile(dim: Dim, quantum: int) -> Parameter:
    extent = dim.extent
    if dim.dynamic:
        options = _sizes(round_up(extent, quantum), quantum)
        return Parameter(options, f"a multiple of {quantum}", lambda value: None if value % quantum else value)

    def admit(value: int) -> int | None:
        return extent if value >= extent else value if value % quantum == 0 else None

    return Parameter(_sizes(extent, quantum), f"a multiple of {quantum}, or at least the extent of {extent}", admit)


@frozen
class ArraySide:
    """A dimension that runs along one side of an array, which has `size` cells and reaches only so many lanes.

    If the dimension also runs along the rows of vectors, a partial tile is a multiple of `rows`. With
    `costly_padding`, passes are cut evenly even on an array that reaches all lanes.
    """

    dim: Dim
    size: int
    lanes: int
    rows: int = 1
    costly_padding: bool = False

    @property
    def _step(self) -> int:
        """What one array pass covers in a tile of several. It spreads the extent evenly over the fewest passes."""
        if self.size == self.lanes and not self.costly_padding:
            return self.lanes
        most = self.size // self.rows * self.rows or 1 << self.size.bit_length() - 1
        if self.dim.dynamic or self.rows > self.size:
            return most
        even = round_up(ceil_div(self.dim.extent, ceil_div(self.dim.extent, most)), self.rows)
        return aligned if (aligned := round_up(even, _ALIGNED_ELEMENTS)) <= most and not self.costly_padding else even

    @property
    def _whole(self) -> int:
        """The tile that covers all of it. Along rows, padding is work for the vector unit, so there is little."""
        extent, passes = self.dim.extent, ceil_div(self.dim.extent, self._step)
        if extent <= self.size:
            return extent
        return passes * (
            round_up(ceil_div(extent, passes), self.rows) if self._step % self.rows == 0 < self.rows - 1 else self._step
        )

    def idle_lanes(self, tile: int) -> int:
        if tile > self.size and tile == self._whole and not self.dim.dynamic:
            return self.lanes - tile // ceil_div(self.dim.extent, self._step)
        return self.lanes - self._step if tile > self.size else 0

    @property
    def tile(self) -> Parameter:
        extent, side, rows, step = self.dim.extent, self.size, self.rows, self._step
        if self.dim.dynamic:
            return tile(self.dim, math.lcm(step, rows))
        whole = self._whole
        options = _sizes(whole, math.lcm(step, rows)) if extent > side else [whole]

        def admit(value: int) -> int | None:
            return (
                whole
                if value >= extent
                else value
                if value % rows == 0 and (value <= side or value % step == 0)
                else None
            )

        rule = f"at most the array's side of {side}, or a multiple of {step}"
        return Parameter(options, rule + (f", and a multiple of {rows}" if rows > 1 else ""), admit)

    def nesting(self, weights: Collection[int], rows: int) -> Parameter:
        """Tiles of whole `rows` that divide each weight or are a multiple of it, or else all of the dimension."""
        usual, extent = self.tile, self.dim.extent
        whole = None if self.dim.dynamic else usual.options[-1]

        def admit(value: int) -> int | None:
            nests = value % rows == 0 and all(value % each == 0 or each % value == 0 for each in weights)
            return usual.admit(value) if nests or (whole and value >= extent) else None

        common = math.lcm(self._step, rows, *weights)
        few = (size for size in range(rows, self.size + 1, rows) if admit(size) == size)
        sizes = [*usual.options, *_sizes(round_up(extent, common), common), *sorted(few)[-1:]]
        options = sorted({size for each in sizes if (size := admit(each))})
        listed = ", ".join(map(str, sorted(weights)))
        return Parameter(
            options, f"{usual.rule}, and a multiple of {rows} and a divisor or multiple of {listed}", admit
        )


def all_of(parameter: Parameter) -> Parameter:
    """The same dimension, which a fused reduction needs in one tile."""
    whole = parameter.options[-1]
    rule = f"at least {whole}, since a reduction along it is fused into the kernel"
    return Parameter([whole], rule, lambda value: whole if parameter.admit(value) == whole else None)


def tile_names(count: int, letter: str = "") -> list[str]:
    return [f"TILE_{letter}"] if letter and count == 1 else [f"TILE_{letter}{number}" for number in range(1, count + 1)]


def tiles_along(dims: Sequence[Dim], layout: VectorLayout) -> dict[str, Parameter]:
    return dict(zip(tile_names(len(dims)), (tile(dim, layout.span(dim)) for dim in dims), strict=True))
