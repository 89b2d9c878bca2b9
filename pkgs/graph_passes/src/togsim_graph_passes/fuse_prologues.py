"""Computes a factor of a GEMM or BMM inside the product, instead of in a kernel before it."""

from collections import Counter
from collections.abc import Collection, Sequence

from attrs import evolve

from togsim_frontend.loops.algebra import cast
from togsim_frontend.loops.align import align
from togsim_frontend.loops.fusion import Estimate, pays
from togsim_frontend.loops.group import Group
from togsim_frontend.loops.templates import Contraction, Operand


def _absorbed(producer: Group, consumer: Group, work: Contraction, factor: str, operand: Operand) -> Group | None:
    store, *others = producer.stores
    if others or producer.template or producer.reduced or store.scatters or not store.index.is_affine:
        return None
    strides = [(dim, stride) for dim, stride in work.strides_of(factor) if stride and dim.extent > 1]
    matched = align(strides, store.index.terms)
    if matched is None or matched[0] or store.index.constant != operand.offset or store.dtype is not work.dtype:
        return None
    value = cast(producer.substituted(matched[1]).stores[0].value, store.dtype)
    fed = evolve(work, inputs=None) if factor == "inputs" else evolve(work, weights=None)
    joined = evolve(
        consumer, template=fed, feeds=(*consumer.feeds, (factor, value)), origin=consumer.origin + producer.origin
    )
    return None if operand.buffer in joined.reads or joined.overlapping_reads else joined


def fuse_prologues(groups: Sequence[Group], kept: Collection[str], estimate: Estimate) -> list[Group]:
    """Takes a pointwise kernel that only the product reads, where computing it again for each use is no slower."""
    readers = Counter(buffer for group in groups for buffer in group.reads)
    writers = Counter(buffer for group in groups for buffer in group.writes)
    fused: list[Group] = []
    for group in groups:
        for factor in ("inputs", "weights"):
            work = group.template
            if not isinstance(work, Contraction) or not all(window.is_plain for window in work.windows):
                break
            operand = work.inputs if factor == "inputs" else work.weights
            if (
                operand is None
                or operand.buffer in kept
                or (readers[operand.buffer], writers[operand.buffer]) != (1, 1)
            ):
                continue
            position = next((n for n, earlier in enumerate(fused) if operand.buffer in earlier.writes), None)
            if position is None or any(set(later.writes) & set(fused[position].reads) for later in fused[position:]):
                continue
            joined = _absorbed(fused[position], group, work, factor, operand)
            if joined is not None and pays(joined, (fused[position], group), estimate):
                group = joined
                del fused[position]
        fused.append(group)
    return fused
