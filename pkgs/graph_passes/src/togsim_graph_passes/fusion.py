"""Fuses each group into the one that produces its input, so that the value never visits DRAM in between."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence

from attrs import evolve

from togsim_frontend.loops.algebra import cast
from togsim_frontend.loops.align import align, row_major
from togsim_frontend.loops.expr import Expr, Load
from togsim_frontend.loops.group import Group
from togsim_frontend.loops.guards import is_direct
from togsim_frontend.loops.reshape import simplified
from togsim_frontend.loops.templates import Contraction
from togsim_target import Target

type Estimate = Callable[[Group], float]
type Join = Callable[[Group, Group], Group | None]

# Beyond these, tiles get too small and code too long for one kernel to beat two.
_MOST_STREAMS = 24
_MOST_NODES = 400


def _aligned(producer: Group, consumer: Group) -> tuple[Group, Group] | None:
    """Both groups over the same dimensions, such that the consumer's first read of the producer is where it stores."""
    stores = {store.buffer: store for store in producer.stores}
    read = max((load for load in consumer.loads if load.buffer in stores), key=lambda load: len(load.dims))
    written = stores[read.buffer].index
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


def _joined(producer: Group, consumer: Group, target: Target) -> Group | None:
    """One group for two that share their dimensions."""
    stores = {store.buffer: store for store in producer.stores}
    for load in consumer.loads:
        store = stores.get(load.buffer)
        if store and (load.index is not store.index or load.stored is not store.dtype):
            return None
    parallel, reduced = producer.parallel, producer.reduced
    # XLA ends a kernel with its reduction: what sweeps the same elements again is another.
    if target.codegen_profile == "xla" and set(reduced) & set(consumer.parallel):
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


def fused_pair(producer: Group, consumer: Group, target: Target) -> Group | None:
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


def _join_all(groups: Sequence[Group], join: Join) -> list[Group]:
    """A group may join only the last one that it must follow, so nothing moves past what it depends on."""
    writers = Counter(buffer for group in groups for buffer in group.writes)
    fused: list[Group] = []
    last_write: dict[str, int] = {}
    last_use: dict[str, int] = {}
    for group in groups:
        follows = [last_write.get(name, -1) for name in group.reads] + [last_use.get(name, -1) for name in group.writes]
        position = max(follows)
        joined = None
        if position >= 0 and all(writers[name] == 1 for name in set(group.reads) & set(fused[position].writes)):
            joined = join(fused[position], group)
        if joined is None:
            position = len(fused)
            fused.append(group)
        else:
            fused[position] = joined
        last_write |= dict.fromkeys(group.writes, position)
        last_use |= {name: max(position, last_use.get(name, -1)) for name in group.reads + group.writes}
    return fused


def fuse(groups: Sequence[Group], target: Target, starts: Collection[str]) -> list[Group]:
    """The fusions that always pay. A group that writes one of `starts` begins a kernel of its own."""

    def join(producer: Group, consumer: Group) -> Group | None:
        barred = (producer.template and consumer.reduced) or any(name in starts for name in consumer.writes)
        return None if barred else fused_pair(producer, consumer, target)

    return _join_all(groups, join)


def pays(joined: Group, apart: Sequence[Group], estimate: Estimate) -> bool:
    return estimate(joined) < sum(map(estimate, apart))


def fuse_reduction_epilogues(
    groups: Sequence[Group], kept: Collection[str], target: Target, estimate: Estimate
) -> list[Group]:
    """A reduction behind a product needs whole rows of it in one tile, which may cost more than it saves."""
    readers = Counter(buffer for group in groups for buffer in group.reads)

    def join(producer: Group, consumer: Group) -> Group | None:
        work = producer.template
        if not isinstance(work, Contraction) or producer.reduced or not consumer.reduced:
            return None
        joined = fused_pair(producer, consumer, target)
        if joined is None or (
            target.sa_cols < min(target.lanes, work.column.dim.extent) and work.column.dim in joined.reduced
        ):
            return None
        private = {
            name for name in consumer.reads if readers[name] == 1 and name in producer.writes and name not in kept
        }
        joined = evolve(joined, stores=tuple(store for store in joined.stores if store.buffer not in private))
        always = target.codegen_profile == "xla" and math.isfinite(estimate(joined))
        return joined if always or pays(joined, (producer, consumer), estimate) else None

    return _join_all(groups, join)


def without_dead_stores(groups: Sequence[Group], kept: Collection[str]) -> list[Group]:
    """Drops each store that nothing reads afterwards, unless its buffer is `kept`."""
    live, survivors = set(kept), []
    for group in reversed(groups):
        if stores := tuple(store for store in group.stores if store.buffer in live):
            survivors.append(simplified(evolve(group, stores=stores)))
            live.update(survivors[-1].reads)
    return survivors[::-1]
