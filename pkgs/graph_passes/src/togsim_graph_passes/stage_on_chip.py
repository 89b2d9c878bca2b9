"""The pass that gives a convolution a staging buffer, where it would use the arrays or DRAM badly without one."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve, frozen

from togsim_graph_ir import (
    Buffer,
    Contraction,
    ContractionDim,
    Dim,
    Graph,
    Group,
    Operand,
    Step,
    Store,
    View,
    Window,
    Workspace,
    dense_elements,
    linear,
    padded_copy,
)
from togsim_graph_passes.base import CostDrivenPass
from togsim_graph_passes.reshape import simplified
from togsim_graph_passes.restride import Relayout, restrided

# Staging adds kernels, and needs room that others could use, so it has to bring the time down to this share.
_CLEAR_WIN = 0.85
# The estimate takes DRAM to write scattered elements faster than it does.
_ANY_WIN = 1.1
# Patches are for convolutions whose channels fill at most this share of an array's rows.
_FEW_CHANNELS = 1 / 8


@frozen
class StageOnChip(CostDrivenPass):
    """Afterwards two kinds of convolution go through a buffer that later passes keep in the scratchpad, if that pays.

    One with few channels first copies each output row's patches, so that whole filters fill the arrays' rows and the
    pixels fill their columns. The phases of a transposed one, or of a gradient, write their interleaved elements there,
    so that DRAM gets whole requests.
    """

    name = "stage_on_chip"

    def rewrite(self, graph: Graph) -> Graph:
        buffers, replaced = dict(graph.buffers), dict[int, Sequence[Step]]()
        writers = defaultdict[str, list[int]](list)
        for index, step in enumerate(graph.steps):
            for name in step.writes:
                writers[name].append(index)
        for name, indices in writers.items():
            groups = [step for step in graph.steps[indices[0] : indices[-1] + 1] if isinstance(step, Group)]
            if len(groups) != len(indices) or indices[-1] - indices[0] >= len(indices) or indices[0] in replaced:
                continue
            space = Workspace(self.target, dict(buffers), dynamic=False)
            if len(groups) == 1:
                ways = list(filter(None, [_from_patches(groups[0], space)]))
            else:
                ways = list(_interleaved(groups, name, space)) if name in graph.live_out else []
            if ways and (new := self._best(groups, ways, graph, space.buffers)):
                buffers = space.buffers
                replaced |= dict.fromkeys(indices, ()) | {indices[0]: new}
        steps = (each for index, step in enumerate(graph.steps) for each in replaced.get(index, [step]))
        return evolve(graph, buffers=buffers, steps=tuple(steps))

    def _best(
        self, old: Sequence[Group], ways: Sequence[list[Group]], graph: Graph, buffers: Mapping[str, Buffer]
    ) -> list[Group] | None:
        """None unless it pays."""
        if any(self.estimator.is_pinned(group, graph) for group in old):
            return None
        kept = buffers.keys() - graph.buffers.keys()
        cycles, number = min((self.cycles(graph, *way, new=buffers, kept=kept), at) for at, way in enumerate(ways))
        return ways[number] if cycles < (_CLEAR_WIN if len(old) == 1 else _ANY_WIN) * self.cycles(graph, *old) else None


def _interleaved(groups: Sequence[Group], name: str, space: Workspace) -> Iterator[list[Group]]:
    """The ways to stage convolutions that fill the buffer between them, each in runs shorter than DRAM's requests."""
    buffer, stores = space.buffers[name], [store for group in groups for store in group.stores]
    writer = next((group for group in groups if group.template), None)
    if writer is None or len(stores) > len(groups) or any(name in group.reads for group in groups):
        return
    if any(store.scatters or _run(store) * buffer.dtype.bytes >= space.target.dram_req_size_byte for store in stores):
        return
    if sum(math.prod(dim.extent for dim in store.index.dims) for store in stores) != buffer.elements:
        return
    staged = space.temporary(buffer.dtype, [buffer.elements])
    copy = evolve(padded_copy(evolve(staged, buffer=name), staged, []), origin=evolve(groups[0].origin, vector_macs=0))
    yield (plain := [*(group.relocated({name: staged.operand}) for group in groups), copy])
    if isinstance(work := writer.template, Contraction):
        # With its columns last, a matmul stores whole rows of the scratchpad, however the phases interleave.
        columns, inner = work.n.dim.extent, dict(writer.stores[0].index.terms).get(work.n.dim, 0)
        if inner > 1 and buffer.elements % (columns * inner) == 0:
            relayout = Relayout.swapping(staged.buffer, buffer.elements, columns, inner)
            if len(moved := [new for group in plain if (new := restrided(group, relayout))]) == len(plain):
                yield moved


def _run(store: Store) -> int:
    """So many of its elements follow each other."""
    run = 1
    for dim, stride in sorted(store.index.terms, key=lambda term: term[1]):
        run *= dim.extent if stride == run else 1
    return run


def _from_patches(group: Group, space: Workspace) -> list[Group] | None:
    work, target = group.template, space.target
    if not isinstance(work, Contraction) or work.batches or group.reduced or not (work.inputs and work.weights):
        return None
    *outer, row = work.windows
    filters = [window for window in work.windows if window.filter_size > 1]
    if not filters or work.k.dim.extent > _FEW_CHANNELS * target.sa_rows or 2 * row.dim.extent < target.sa_cols:
        return None
    # K runs through the filter in the order in which the weights lie.
    taps = {window: Dim.fresh(window.filter_size) for window in work.windows}
    depth = [(work.k.dim, work.k.weight_stride), *((taps[each], each.weight_stride) for each in filters)]
    depth = sorted((each for each in depth if each[0].extent > 1), key=lambda each: -each[1])
    if (k_extent := dense_elements((dim.extent, stride) for dim, stride in depth)) is None:
        return None
    sizes, strides = zip(*((each.input_extent, each.input_stride) for each in work.windows), strict=True)
    x, steps = (
        View(
            work.inputs.buffer,
            work.dtype,
            (work.k.dim.extent, *sizes),
            (work.k.input_stride, *strides),
            work.inputs.offset,
        ),
        [],
    )
    spans = [(each.dim.extent - 1) * each.stride + (each.filter_size - 1) * each.dilation + 1 for each in work.windows]
    if any(each.padding or span > each.input_extent for each, span in zip(work.windows, spans, strict=True)):
        padded = space.temporary(work.dtype, (*spans[:-1], x.sizes[0], spans[-1]))
        padded = evolve(padded, sizes=(x.sizes[0], *spans), strides=(padded.strides[-2], *padded.strides[:-2], 1))
        steps.append(padded_copy(padded, x, [each.padding for each in work.windows]))
        x = padded
    dims = (*(each.dim for each in outer), *(dim for dim, _ in depth), row.dim)
    patches = space.temporary(work.dtype, [dim.extent for dim in dims])
    value = x.load(
        [work.k.dim, *(linear([(each.dim, each.stride), (taps[each], each.dilation)]) for each in work.windows)]
    )
    copy = Group(dims, (), (patches.store(dims, value),))
    steps.append(copy.relocated({}, {dim: Dim.fresh(dim.extent) for dim in dims}))
    matmul = evolve(
        work,
        inputs=work.weights,
        weights=Operand(patches.buffer),
        dtype=work.format.weights,
        weight_dtype=work.weight_dtype and work.dtype,
        batches=tuple(
            ContractionDim(each.dim, 0, stride) for each, stride in zip(outer, patches.strides, strict=False)
        ),
        windows=(Window(work.n.dim, work.n.weight_stride, work.n.dim.extent),),
        n=ContractionDim(row.dim, 0, 1),
        k=ContractionDim(Dim.fresh(k_extent), 1, row.dim.extent),
    )
    origin = evolve(group.origin, vector_macs=0)
    return [
        *(simplified(evolve(step, origin=origin)) for step in steps),
        evolve(group, parallel=matmul.output_dims, template=matmul),
    ]
