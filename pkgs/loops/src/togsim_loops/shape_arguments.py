"""The numbers that follow from a call's shapes: constants in a static kernel, and arguments of a generic one."""

from collections.abc import Callable, Hashable, Mapping

from attrs import define, evolve, field

from togsim_ir import Axis, Loop, Tile
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Transfer, Walk


@define(eq=False)
class ShapeArguments:
    """A kernel is generic if it has a way to get a `new_argument`. `values` are then this call's, in order.

    A number is known by its role and never by its value, so the code does not change when two happen to be equal.
    """

    new_argument: Callable[[], Scalar] | None = None
    values: list[int] = field(factory=list)
    _by_role: dict[Hashable, Scalar] = field(factory=dict)

    @property
    def generic(self) -> bool:
        return self.new_argument is not None

    def __call__(self, value: int, *role: Hashable) -> Scalar:
        if self.new_argument is None:
            return Scalar(value)
        if role not in self._by_role:
            self._by_role[role] = self.new_argument()
            self.values.append(value)
        return self._by_role[role]

    def extent(self, loop: Loop) -> Scalar:
        return self(loop.extent, "extent", loop) if loop.dynamic else Scalar(loop.extent)

    def trips(self, loop: Loop) -> Scalar:
        return self(loop.trips, "trips", loop) if loop.dynamic else Scalar(loop.trips)

    def _clamp(self, axis: Axis, base: Scalar, role: Hashable) -> tuple[Scalar, Scalar] | None:
        def reaching(position: Scalar) -> Scalar:
            return ((position - base).at_least(0) + (axis.step - 1)) // axis.step

        if axis.valid is not None:
            start, stop = (self(end, "valid", role, side) for side, end in enumerate(axis.valid))
            return reaching(start), reaching(stop).at_most(axis.size)
        if isinstance(axis.loop, Loop) and (axis.loop.dynamic or axis.clamp()) and not axis.modulus:
            end = (self.extent(axis.loop) + (axis.divisor - 1)) // axis.divisor
            return Scalar(0), reaching(end).at_most(axis.size)
        return None

    def generalised(self, transfer: Transfer, tile: Tile, at: Mapping[Loop, Scalar]) -> Transfer:
        """The transfer of this tile, with its address, strides and clamps worked out from arguments."""
        index, walks = self(tile.dram_offset, "offset", tile), []
        for name, axis in tile.axes.items():
            base = sum(
                (at[loop] * factor for loop, factor in axis.base.terms if loop.moves), Scalar(axis.base.constant)
            )
            base = base // axis.divisor % axis.modulus if axis.modulus else base // axis.divisor
            step = int(axis.dram_stride)
            walk = Walk(axis.size, step * axis.step, tile.slot_strides[name], self._clamp(axis, base, (tile, name)))
            stride = Scalar(step) if abs(step) <= 1 else self(step, "stride", tile, name)
            walks.append(
                walk if stride.known is not None else evolve(walk, dram_stride=0, run_time_stride=stride * axis.step)
            )
            index += base * stride
        return evolve(transfer, dram_index=index, walks=tuple(walks))
