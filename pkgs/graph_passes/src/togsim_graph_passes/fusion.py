"""How a group joins the one that produces its input, so that the value never visits DRAM in between."""

from collections import Counter
from collections.abc import Callable, Sequence

from attrs import evolve

from togsim_graph_ir import Expr, Group, Load, Step, align, cast, is_direct, linear, row_major
from togsim_graph_passes.reshape import simplified
from togsim_target import CompilerTarget

type Join = Callable[[Group, Group], Group | None]

# Beyond these, tiles get too small and code too long for one kernel to beat two.
_MOST_STREAMS = 24
_MOST_NODES = 400


def _aligned(producer: Group, consumer: Group) -> tuple[Group, Group] | None:
    """Both groups over the same dimensions, such that the consumer's first read of the producer is where it stores."""
    stores = {store.buffer: store for store in producer.stores}
    read = max((load for load in consumer.loads if load.buffer in stores), key=lambda load: len(load.dims))
    written = stores[read.buffer].index
    if backwards := {dim: linear([(dim, -1)], dim.extent - 1) for dim, stride in read.index.terms if stride < 0}:
        return _aligned(producer, consumer.rewritten(backwards)) if not consumer.reduced else None
    if not (read.index.is_affine and written.is_affine) or read.index.constant != written.constant:
        return None
    # A consumer that reads a reduction's result over and over does so along the reduced dimensions.
    repeats = [dim for dim in consumer.dims if dim not in read.index.dims]
    spare = [dim for dim in producer.reduced if dim not in written.dims] if repeats else []
    direct, broadcast = align(written.terms, read.index.terms), align(row_major(spare), row_major(repeats))
    if direct is None or broadcast is None:
        return None
    cuts = {**direct[0], **broadcast[0]}
    if cuts and producer.template is not None:
        return None
    return producer.substituted(cuts) if cuts else producer, consumer.substituted({**direct[1], **broadcast[1]})


def _joined(producer: Group, consumer: Group, target: CompilerTarget) -> Group | None:
    """One group for two that share their dimensions."""
    stores = {store.buffer: store for store in producer.stores}
    for load in consumer.loads:
        store = stores.get(load.buffer)
        if store and (load.index is not store.index or load.stored is not store.dtype):
            return None
    parallel, reduced = producer.parallel, producer.reduced
    if target.profile.ends_kernels_at_reductions and set(reduced) & set(consumer.parallel):
        return None
    if consumer.reduced and reduced:
        if set(consumer.reduced) != set(reduced) or not target.optimizes("reduction_reduction"):
            return None
    elif consumer.reduced:
        parallel, reduced = tuple(dim for dim in parallel if dim not in consumer.reduced), consumer.reduced

    def forward(node: Expr) -> Expr:
        store = stores.get(node.buffer) if isinstance(node, Load) else None
        return cast(store.value, store.dtype) if store else node

    every = producer.stores + consumer.rewritten({}, forward).stores
    return simplified(
        evolve(producer, parallel=parallel, reduced=reduced, stores=every, origin=producer.origin + consumer.origin)
    )


def _gathers(group: Group) -> int:
    return sum(not is_direct(load) for load in group.loads) + sum(not store.index.is_affine for store in group.stores)


def fused_pair(producer: Group, consumer: Group, target: CompilerTarget) -> Group | None:
    if consumer.template is not None or any(store.scatters for store in producer.stores + consumer.stores):
        return None
    if set(consumer.writes) & set(producer.writes) or not set(consumer.reads) & set(producer.writes):
        return None
    pair = _aligned(producer, consumer)
    group = _joined(*pair, target) if pair else None
    if group is None or _gathers(group) > _gathers(producer) + _gathers(consumer):
        return None
    if group.overlapping_reads or len(group.nodes) > _MOST_NODES or len(group.loads) > _MOST_STREAMS:
        return None
    return group


def join_all(steps: Sequence[Step], join: Join) -> tuple[Step, ...]:
    """A group may join only the last step that it must follow, so nothing moves past what it depends on."""
    writers = Counter(buffer for step in steps for buffer in step.writes)
    fused: list[Step] = []
    last_write: dict[str, int] = {}
    last_use: dict[str, int] = {}
    for step in steps:
        follows = [last_write.get(name, -1) for name in step.reads] + [last_use.get(name, -1) for name in step.writes]
        position, joined = max(follows, default=-1), None
        producer = fused[position] if position >= 0 else None
        if (
            isinstance(step, Group)
            and isinstance(producer, Group)
            and all(writers[name] == 1 for name in set(step.reads) & set(producer.writes))
        ):
            joined = join(producer, step)
        if joined is None:
            position = len(fused)
            fused.append(step)
        else:
            fused[position] = joined
        last_write |= dict.fromkeys(step.writes, position)
        last_use |= {name: max(position, last_use.get(name, -1)) for name in step.reads + step.writes}
    return tuple(fused)
