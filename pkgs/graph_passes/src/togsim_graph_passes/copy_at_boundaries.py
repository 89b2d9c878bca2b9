"""The pass for a compiler whose kernels want layouts that the program's inputs and outputs do not have."""

from attrs import evolve, frozen

from togsim_graph_ir import (
    Attention,
    Contraction,
    Dim,
    Graph,
    Group,
    Operand,
    Step,
    Store,
    View,
    Workspace,
    at_least_zero,
    linear,
)
from togsim_graph_passes.base import GraphPass
from togsim_graph_passes.reshape import simplified
from togsim_ir.axis import round_up
from togsim_target import CompilerTarget


@frozen
class CopyAtBoundaries(GraphPass):
    """Afterwards a kernel with a layout of its own gets the program's inputs, and gives its outputs, through copies.

    A convolution has its channels innermost and padded to whole lanes. The attention op has its queries and its
    result by key heads.
    """

    name = "copy_at_boundaries"
    target: CompilerTarget

    def rewrite(self, graph: Graph) -> Graph:
        space, steps = Workspace(self.target, dict(graph.buffers), dynamic=False), list[Step]()
        outputs = {each.buffer for each in graph.outputs if isinstance(each, View)}
        inputs, lanes = set(graph.inputs) if outputs else set(), self.target.lanes
        for step in graph.steps:
            if not isinstance(step, Group):
                steps.append(step)
                continue
            work, before, after = step.template, list[Group](), list[Group]()
            if isinstance(work, Contraction) and work.filter_size > 1 and not work.batches:
                if work.inputs and work.inputs.buffer in inputs and work.k.dim.extent % lanes:
                    *before, step = _with_padded_channels(step, work, work.inputs, space)
                if work.n.dim.extent % lanes:
                    step, *after = _through_copies(step, outputs, space)
            elif isinstance(work, Attention) and step.is_attention_op:
                queries = work.scoring.weights if work.scoring.n.dim == work.queries else work.scoring.inputs
                if queries and queries.buffer in inputs and queries.buffer not in step.writes:
                    *before, step = _from_a_copy(step, queries.buffer, space)
                step, *after = _through_copies(step, outputs, space)
            steps += [*before, step, *after]
        return evolve(graph, buffers=space.buffers, steps=tuple(steps))


def _copy(dims: list[Dim], store: Store, user: Group) -> Group:
    return simplified(Group(tuple(dims), (), (store,), origin=evolve(user.origin, ops=("copy",), vector_macs=0)))


def _with_padded_channels(group: Group, work: Contraction, source: Operand, space: Workspace) -> list[Group]:
    channels, sizes = work.k.dim.extent, [each.input_extent for each in work.windows]
    strides = (*(each.input_stride for each in work.windows), work.k.input_stride)
    given = View(source.buffer, work.dtype, (*sizes, channels), strides, source.offset)
    padded = space.temporary(work.dtype, [*sizes, round_up(channels, space.target.lanes)])
    dims = list(map(Dim.fresh, padded.sizes))
    value = given.load(dims, at_least_zero(linear([(dims[-1], -1)], channels - 1)))
    windows = tuple(evolve(each, input_stride=step) for each, step in zip(work.windows, padded.strides, strict=False))
    work = evolve(work, inputs=padded.operand, windows=windows, k=evolve(work.k, input_stride=1))
    return [_copy(dims, padded.store(dims, value), group), evolve(group, template=work)]


def _from_a_copy(group: Group, name: str, space: Workspace) -> list[Group]:
    buffer = space.buffers[name]
    given, dims = View(name, buffer.dtype, (buffer.elements,), (1,)), [Dim.fresh(buffer.elements)]
    own = space.temporary(buffer.dtype, given.sizes)
    return [_copy(dims, own.store(dims, given.load(dims)), group), group.relocated({name: own.operand})]


def _through_copies(group: Group, outputs: set[str], space: Workspace) -> list[Group]:
    """The group, and a copy for each output that it stores whole. A matmul's columns are padded to whole lanes."""
    dims, stores, copies = list(group.parallel), list[Store](), list[Group]()
    sizes = [dim.extent for dim in dims]
    if isinstance(group.template, Contraction):
        sizes[-1] = round_up(sizes[-1], space.target.lanes)
    for store in group.stores:
        is_plain = store.index.is_affine and not (store.scatters or store.accumulates or group.reduced)
        if store.buffer in outputs and is_plain and store.index.dims == {dim for dim in dims if dim.extent > 1}:
            own = space.temporary(store.dtype, sizes)
            copies.append(_copy(dims, evolve(store, value=own.load(dims)), group))
            store = own.store(dims, store.value)
        stores.append(store)
    return [evolve(group, stores=tuple(stores)), *copies]
