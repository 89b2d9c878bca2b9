"""Computes a pointwise value again in each kernel that uses it, instead of storing it."""

from collections import Counter
from collections.abc import Collection, Sequence

from attrs import evolve

from togsim_frontend.loops.fusion import fused_pair
from togsim_frontend.loops.group import Group
from togsim_frontend.loops.reshape import simplified
from togsim_target import Target


def _is_cheap(group: Group) -> bool:
    """Whether computing it reads no more than loading it would."""
    whole = [load for load in group.loads if load.dims.issuperset(group.dims)]
    return not (group.template or group.reduced) and len(group.stores) == 1 and len(whole) <= 1


def _with_copy_of(producer: Group, consumer: Group, target: Target) -> Group | None:
    joined = fused_pair(producer, consumer, target)
    return joined and simplified(evolve(joined, stores=joined.stores[1:]))


def recomputed(groups: Sequence[Group], kept: Collection[str], target: Target) -> list[Group]:
    writers = Counter(buffer for group in groups for buffer in group.writes)
    left = dict(enumerate(groups))
    for position in range(len(groups)):
        producer = left[position]
        name = producer.writes[0]
        users = [number for number, group in left.items() if name in group.reads]
        if name in kept or writers[name] > 1 or len(users) < 2 or not _is_cheap(producer):
            continue
        if any(set(groups[later].writes) & set(producer.reads) for later in range(position, users[-1] + 1)):
            continue
        copies = {number: copy for number in users if (copy := _with_copy_of(producer, left[number], target))}
        if len(copies) == len(users):
            left |= copies
            del left[position]
    return list(left.values())
