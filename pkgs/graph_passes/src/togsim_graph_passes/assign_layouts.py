"""The pass that chooses the order of each intermediate's axes."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from attrs import evolve, frozen

from togsim_graph_ir import Contraction, Graph, Group, Load, Operand, Stencil, Step, dense_elements, is_direct, true
from togsim_graph_passes.base import CostDrivenPass
from togsim_graph_passes.restride import MovedAxis, Relayout, restrided
from togsim_graph_passes.simplify import Simplify


class _Steps:
    """A graph's steps by their first positions, and which of them read and write each buffer."""

    def __init__(self, graph: Graph) -> None:
        self.at: dict[int, Step] = {}
        self.readers, self.writers = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
        for index, step in enumerate(graph.steps):
            self.put(index, step)

    def put(self, index: int, step: Step) -> None:
        self.remove(index)
        self.at[index] = step
        for users, names in ((self.readers, step.reads), (self.writers, step.writes)):
            for name in names:
                users[name].add(index)

    def remove(self, index: int) -> None:
        if (step := self.at.pop(index, None)) is not None:
            for name in (*step.reads, *step.writes):
                self.readers[name].discard(index)
                self.writers[name].discard(index)

    def users(self, name: str) -> set[int]:
        return self.readers[name] | self.writers[name]


@frozen
class AssignLayouts(CostDrivenPass):
    """Afterwards no copy is left that only changes a layout, if its neighbours can do as well without it.

    The intermediates of convolutions and pooling have their channels last. Inputs and outputs keep their layouts.
    """

    name = "assign_layouts"

    def rewrite(self, graph: Graph) -> Graph:
        steps, private = _Steps(graph), graph.written.difference(graph.live_out, graph.given)
        for index in range(len(graph.steps)):
            for relayout in _without_copy(index, steps, graph, private):
                old = steps.users(relayout.old) - {index}
                if (new := self._rewritten(old, steps, graph, relayout)) and self._pays(new, index, steps, graph):
                    steps.remove(index)
                    for position, group in new.items():
                        steps.put(position, group)
                    break
        settled, buffers = set[str](), dict(graph.buffers)
        for index in sorted(steps.at):
            for name, channels, inner in list(_channel_axes(steps.at[index], graph)):
                if name in private and name not in settled:
                    settled.add(name)
                    relayout = Relayout.swapping(name, graph.buffers[name].elements, channels, inner)
                    new = self._rewritten(steps.users(name), steps, graph, relayout)
                    for position, group in new.items():
                        steps.put(position, group)
                        buffers[name] = evolve(buffers[name], swapped=(channels, inner))
        ordered = tuple(step for _, step in sorted(steps.at.items()))
        return Simplify().rewrite(evolve(graph, buffers=buffers, steps=ordered))

    def _rewritten(self, users: Collection[int], steps: _Steps, graph: Graph, relayout: Relayout) -> dict[int, Group]:
        """Empty unless every one of them can take the new layout, and none would have to gather for it."""
        new = {}
        for index in users:
            step = steps.at[index]
            if not isinstance(step, Group) or self.estimator.is_pinned(step, graph):
                return {}
            group = restrided(step, relayout)
            if group is None or group.overlapping_reads or not self.fits(graph, group):
                return {}
            if all(map(is_direct, step.loads)) and not all(map(is_direct, group.loads)):
                return {}
            new[index] = group
        return new

    def _pays(self, new: dict[int, Group], copy: int, steps: _Steps, graph: Graph) -> bool:
        old = [step for index in (copy, *new) if isinstance(step := steps.at[index], Group)]
        return self.cycles(graph, *new.values()) <= self.cycles(graph, *old)


def _without_copy(index: int, steps: _Steps, graph: Graph, private: Collection[str]) -> Iterator[Relayout]:
    """If the step is a copy: its readers could read its source, or the source's writers could write its result."""
    group = steps.at[index]
    if not isinstance(group, Group) or group.template or group.reduced or len(group.stores) > 1:
        return
    store, load = group.stores[0], group.stores[0].value
    if not (isinstance(load, Load) and is_direct(load) and load.guard is true() and load.stored is store.dtype):
        return
    source, result = graph.buffers[load.buffer], graph.buffers[store.buffer]
    if store.scatters or not store.index.is_affine or load.buffer == store.buffer or source.dtype is not result.dtype:
        return
    read, written = ({dim: dict(each.terms).get(dim, 0) for dim in group.dims} for each in (load.index, store.index))
    if steps.writers[store.buffer] != {index} or max(steps.writers[load.buffer], default=-1) > index:
        return
    if dense_elements((dim.extent, stride) for dim, stride in written.items()) != result.elements:
        return
    if store.buffer in private:
        axes = [MovedAxis(dim.extent, written[dim], read[dim]) for dim in group.dims]
        yield Relayout.of(store.buffer, Operand(load.buffer, load.index.constant), axes)
    reads_all = dense_elements((dim.extent, stride) for dim, stride in read.items()) == source.elements
    if reads_all and load.buffer in private and store.buffer not in graph.given:
        axes = [MovedAxis(dim.extent, read[dim], written[dim]) for dim in group.dims]
        yield Relayout.of(load.buffer, Operand(store.buffer), axes)


def _channel_axes(step: Step, graph: Graph) -> Iterator[tuple[str, int, int]]:
    """The images that a convolution or a pooling reads or writes: each one's channels, and its elements in each."""
    work = step.template if isinstance(step, Group) else None
    if not isinstance(step, Group) or not isinstance(work, Contraction | Stencil) or len(work.windows) == 1:
        return
    taken, given = (work.k, work.n) if isinstance(work, Contraction) else (work.channel, work.channel)
    images = [
        (store.buffer, strides.get(given.dim, 0), [strides.get(window.dim, 0) for window in work.windows])
        for store in step.stores
        for strides in [dict(store.index.terms)]
    ]
    if work.inputs and taken.dim.extent > 1:
        positions = [window.input_stride for window in work.windows if window.input_extent > 1]
        images.append((work.inputs.buffer, taken.input_stride, positions))
    for name, inner, positions in images:
        elements = graph.buffers[name].elements
        image = min((stride for stride in positions if stride > inner), default=elements)
        if 1 < inner < image and image % inner == 0 and elements % image == 0:
            yield name, image // inner, inner
