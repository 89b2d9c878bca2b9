"""Few channels leave most lanes idle, so a stencil can work on several strips of its images side by side."""

from collections.abc import Iterator, Sequence
from itertools import product

from attrs import evolve, frozen

from togsim_cost_model.registers import is_leaf
from togsim_graph_ir import Dim, Group, Index, Stencil, is_direct, postorder, true
from togsim_ir import Axis, Loop
from togsim_loops.emission import Action
from togsim_loops.geometry import axis_name
from togsim_loops.moves import Move

# Each strip takes transfers of its own.
_MOST_STRIPS = 8


@frozen
class Strips:
    """An axis is cut into `count` strips, each as long as `dim`, and each takes the lanes of one set of `channels`."""

    dim: Dim
    count: int
    channels: Dim
    stride: int

    def spread[T: Action](self, actions: Sequence[T]) -> list[T | Move]:
        """Each transfer of the first strip becomes one for every strip."""
        return [each for action in actions for each in (self._moves(action) if isinstance(action, Move) else [action])]

    def _moves(self, move: Move) -> Iterator[Move]:
        tile, name, lanes = move.tile, axis_name(self.dim), self.channels.extent
        for number in range(self.count):
            axes, offset = {**tile.axes, tile.lane: evolve(tile.axes[tile.lane], size=lanes)}, tile.dram_offset
            axis, distance = axes.get(name, Axis(1, 0)), number * self.dim.extent
            if isinstance(axis.loop, Loop):
                offset += distance * int(axis.dram_stride)
            elif axis.loop.terms:
                # A patch's clamp has to follow it, since only the image's own edges are padded.
                axes[name] = evolve(axis, loop=axis.loop + distance * self.stride)
            yield evolve(move, tile=evolve(tile, axes=axes, dram_offset=offset), start=move.start + number * lanes)


def in_strips(group: Group, work: Stencil, lanes: int) -> Iterator[tuple[Group, Stencil, Strips]]:
    """The work on the first strip, if its values do not depend on their positions."""
    values = postorder([store.value for store in group.stores], is_leaf)
    if (
        group.reduced
        or any(dim.dynamic for dim in work.dims)
        or any(isinstance(node, Index) for node in values)
        or any(not store.index.is_affine or store.accumulates for store in group.stores)
        or any(not is_direct(load) or load.guard is not true() for load in group.loads)
    ):
        return
    counts = range(2, min(_MOST_STRIPS, lanes // work.channel.dim.extent) + 1)
    pairs = product(counts, work.windows[:-1])
    cuts = [(count, window) for count, window in pairs if window.dim.extent % count == 0 and window.dim.extent > count]
    for count, window in sorted(cuts, key=lambda cut: cut[0], reverse=True)[:1]:
        dim = Dim(window.dim.serial, window.dim.extent // count)
        first = group.relocated({}, {window.dim: dim})
        assert isinstance(first.template, Stencil)
        yield first, first.template, Strips(dim, count, work.channel.dim, window.stride)
