"""The pass that runs a chain a band at a time, where its intermediates are too large for the scratchpad."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate, islice, takewhile

from attrs import evolve, frozen

from togsim_graph_ir import Buffer, Graph, Group, Lifetime, Operand, Step, accesses_of, fresh_name
from togsim_graph_passes.assign_memory_spaces import TILE_SHARE, intermediates_of
from togsim_graph_passes.bands import Band, Chain
from togsim_graph_passes.base import RESIDENT_SHARE, CostDrivenPass

_LONGEST_CHAIN = 12
_MOST_BANDS = 64
# A chain is cut along the batch, and then perhaps along the rows of each image.
_MOST_LEVELS = 2
# Shares of the scratchpad: for a tensor that is worth cutting; for weights that can stay.
_LARGE_SHARE, _WEIGHTS_SHARE = 0.18, 0.125
# Bands overlap where a filter reaches across their edge. They may compute so many times what the chain did.
_MOST_RECOMPUTED = 1.25
# Less DRAM traffic is worth this much more time, which is within the estimate's error.
_SLACK = 1.03
# The whole chain may take this much less than one of its bands suggests.
_SAMPLING_ERROR = 1.05


@frozen
class _Banded:
    """What replaces a chain of `length` groups."""

    length: int
    groups: Sequence[Group]
    buffers: Mapping[str, Buffer]
    saved_bytes: int


@frozen
class DepthFirst(CostDrivenPass):
    """Afterwards a chain whose intermediates do not fit goes a band of the batch or of the rows at a time, if it pays.

    Each band has small buffers of its own, which `assign_memory_spaces` can keep in the scratchpad.
    """

    name = "depth_first"

    @property
    def _capacity(self) -> int:
        return self.target.spad_bytes * self.target.kernel_cores

    def rewrite(self, graph: Graph) -> Graph:
        lifetimes, buffers, steps, index = intermediates_of(graph), dict(graph.buffers), list[Step](), 0
        spilled = self._spilled(graph, lifetimes)
        while index < len(graph.steps):
            options = (
                self._options(evolve(graph, buffers=buffers), index, lifetimes, spilled)
                if spilled.intersection(graph.steps[index].writes)
                else ()
            )
            best = max(options, key=lambda each: each.saved_bytes, default=None)
            if best is not None and self._pays(best, graph, index, spilled):
                steps += best.groups
                buffers |= best.buffers
                index += best.length
            else:
                steps.append(graph.steps[index])
                index += 1
        used = {name for step in steps for name in (*step.reads, *step.writes)}
        kept = {name: buffer for name, buffer in buffers.items() if name in used or name not in lifetimes}
        return evolve(graph, buffers=kept, steps=tuple(steps))

    def _spilled(self, graph: Graph, lifetimes: Mapping[str, Lifetime]) -> set[str]:
        """The large intermediates that are live while there is too little room for all."""
        sizes = {name: graph.buffers[name].size_bytes for name in lifetimes}
        live = _live_bytes(sizes, lifetimes, len(graph.steps))
        return {
            name
            for name, each in lifetimes.items()
            if sizes[name] >= _LARGE_SHARE * self._capacity
            and max(live[each.first : each.last + 1]) > (1 - TILE_SHARE) * self._capacity
        }

    def _options(
        self, graph: Graph, start: int, lifetimes: Mapping[str, Lifetime], spilled: Collection[str]
    ) -> Iterator[_Banded]:
        """For each chain from this step on that ends where a spilled tensor does."""
        groups: list[Group] = []
        for end, step in enumerate(graph.steps[start : start + _LONGEST_CHAIN], start):
            if not isinstance(step, Group) or self.estimator.is_pinned(step, graph):
                return
            groups.append(step)
            written = {name for group in groups for name in group.writes}
            private = {
                name
                for name in written & lifetimes.keys()
                if start <= lifetimes[name].first and lifetimes[name].last <= end
            }
            if not any(lifetimes[name].last == end for name in private.intersection(spilled)):
                continue
            buffers = dict(graph.buffers)
            if (banded := self._banded(groups, private, buffers, _MOST_LEVELS)) is None:
                return
            own = {name: buffer for name, buffer in buffers.items() if name not in graph.buffers}
            saved = _traffic(groups, graph.buffers, private.intersection(spilled))
            outer = {name for group in groups for name in group.reads} - private
            again = {name: _traffic(banded, buffers, [name]) - _traffic(groups, buffers, [name]) for name in outer}
            staying = sum(buffers[name].size_bytes for name in outer if again[name] >= buffers[name].size_bytes)
            added = 0 if staying <= _WEIGHTS_SHARE * self._capacity else sum(again.values())
            if saved > 2 * added:
                # No later chain can keep a tensor that this one ends in.
                cut = _traffic(groups, buffers, written.intersection(spilled) - private)
                yield _Banded(len(groups), banded, own, saved - added - 2 * cut)

    def _banded(
        self, groups: Sequence[Group], private: Collection[str], buffers: dict[str, Buffer], levels: int
    ) -> list[Group] | None:
        """The chain in the fewest bands that fit. Their buffers are added to `buffers`."""
        if not levels or (chain := Chain.of(groups, private)) is None:
            return None
        extent = min(dim.extent for dim in chain.dims)
        # Bands of one size share their kernels.
        counts = [
            count for count in range(2, min(extent, _MOST_BANDS) + 1) if extent % count == 0 or count.bit_count() == 1
        ]
        fitting = (count for count in counts if self._fits(next(islice(chain.bands(count), 1, None)), buffers))
        count = next(fitting, counts[-1])
        bands = list(takewhile(lambda band: band is not None, chain.bands(count)))
        parts = [band for band in bands if band is not None]
        every = [group for band in parts for group in band.groups]
        if len(parts) < count or _traffic(every, buffers, private) > _MOST_RECOMPUTED * _traffic(
            groups, buffers, private
        ):
            return None
        result: list[Group] = []
        for band in parts:
            moves = {}
            for name, span in band.spans.items():
                moves[name] = Operand(fresh_name(f"{name}_band", buffers), -max(0, span.start))
                buffers[moves[name].buffer] = Buffer(buffers[name].dtype, _within(span, buffers[name]))
            moved: list[Group] | None = [group.relocated(moves) for group in band.groups]
            if moved and not self._fits(band, buffers):
                moved = self._banded(moved, [each.buffer for each in moves.values()], buffers, levels - 1)
            if moved is None:
                return None
            result += moved
        return result

    def _fits(self, band: Band | None, buffers: Mapping[str, Buffer]) -> bool:
        if band is None:
            return False
        sizes = {name: _within(span, buffers[name]) * buffers[name].dtype.bytes for name, span in band.spans.items()}
        users = {name: [index for index, group in enumerate(band.groups) if name in group.buffers] for name in sizes}
        lifetimes = {name: Lifetime(each[0], each[-1]) for name, each in users.items()}
        return max(_live_bytes(sizes, lifetimes, len(band.groups))) <= RESIDENT_SHARE * self._capacity

    def _pays(self, banded: _Banded, graph: Graph, start: int, spilled: Collection[str]) -> bool:
        whole = [step for step in graph.steps[start : start + banded.length] if isinstance(step, Group)]
        most, groups = _SLACK * self.cycles(graph, *whole, spilled=spilled), banded.groups
        # Bands differ at their edges, and each kind takes a search, so one from the middle is tried first.
        start = len(groups) // banded.length // 2 * banded.length
        sample = groups[start : start + banded.length]
        share = _traffic(sample, banded.buffers, banded.buffers) / max(
            1, _traffic(groups, banded.buffers, banded.buffers)
        )
        if share and self.cycles(graph, *sample, new=banded.buffers) > _SAMPLING_ERROR * share * most:
            return False
        return self.cycles(graph, *groups, new=banded.buffers) <= most


def _within(span: range, buffer: Buffer) -> int:
    """How many of these elements the buffer has."""
    return max(0, min(span.stop, buffer.elements) - max(0, span.start))


def _live_bytes(sizes: Mapping[str, int], lifetimes: Mapping[str, Lifetime], steps: int) -> list[int]:
    changes = [0] * (steps + 1)
    for name, lifetime in lifetimes.items():
        changes[lifetime.first] += sizes[name]
        changes[lifetime.last + 1] -= sizes[name]
    return list(accumulate(changes))


def _traffic(groups: Sequence[Group], buffers: Mapping[str, Buffer], names: Collection[str]) -> int:
    """The bytes of these buffers that the groups touch, if each makes one pass."""
    accesses = (each for group in groups if not set(group.buffers).isdisjoint(names) for each in accesses_of(group))
    return sum(each.elements * buffers[each.buffer].dtype.bytes for each in accesses if each.buffer in names)
