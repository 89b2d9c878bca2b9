"""From one call of a kernel to a module of the togsim IR."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import count, takewhile
from typing import Any

from attrs import evolve, frozen
from mlir import ir

from togsim_ir.builder import build_kernel, source_location
from togsim_ir.control import repeat, repeat_between
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Tag
from togsim_target import Error, Target
from togsim_tile.graph import Checked, Graph, Parameter
from togsim_tile.language.kernel import Call
from togsim_tile.lowering import facts
from togsim_tile.lowering.buffers import Action, Buffer, Here, Looped, Share
from togsim_tile.lowering.plan import Plan, plan
from togsim_tile.lowering.sharing import shared_loops
from togsim_tile.shapes import size_of


@frozen
class Compiled:
    """Its arguments are the graph's parameters and then `workspaces`, whose contents never matter.
    With several `cores`, the core's number comes last.

    `checks` are its index checks, by site. `address_sources` is None unless it gathers or scatters.
    """

    mlir: str
    located_mlir: str
    workspaces: tuple[Parameter, ...]
    macs: int
    checks: tuple[Checked, ...]
    address_sources: frozenset[Parameter] | None
    overlaps: bool
    spad_bytes: int
    cores: int


def _emit(body: Sequence[Action | Looped], here: Here) -> None:
    for item in body:
        if isinstance(item, Looped) and here.share and item.loop == here.share.loops[0]:
            _emit_share(item, here.share, here)
        elif isinstance(item, Looped):
            with repeat(item.loop.trips) as trip:
                _emit(item.body, here.on({item.loop: trip}))
        else:
            with source_location(item.source):
                item.emit(here)


def _emit_share(nest: Looped, share: Share, here: Here) -> None:
    while nest.loop != share.loops[-1]:
        (inner,) = nest.body
        assert isinstance(inner, Looped)
        nest = inner
    with repeat_between(share.first, share.end) as trip:
        digits = trip.digits([loop.trips for loop in share.loops])
        _emit(nest.body, here.on(dict(zip(share.loops, digits, strict=True))))


def compile_kernel(call: Call, graph: Graph, target: Target) -> Compiled:
    chosen = plan(graph, target)
    if chosen.size_bytes > target.spad_bytes:
        raise _too_large(call, graph, chosen, target)
    analysis, workspaces = chosen.schedule.analysis, tuple(chosen.schedule.workspaces)
    parameters, loops = graph.parameters + workspaces, shared_loops(graph, chosen.schedule)
    trips = math.prod(loop.trips for loop in loops)
    cores = max(1, min(target.kernel_cores, trips))
    with build_kernel(target, [(p.operand.dtype, p.operand.elements) for p in parameters], graph.source) as builder:
        storage: dict[Buffer, tuple[ir.Value, ir.Value]] = {}
        for number, each in enumerate(chosen.storages):
            place = builder.buffer(f"tile{number}", each.dtype, each.elements, each.copies)
            storage |= dict.fromkeys(each.buffers, (place.buffer, Tag.declare(each.copies)))
        here = Here(target, chosen.vector, dict(zip(parameters, builder.arguments, strict=True)), storage)
        with builder.last_scalar() if cores > 1 else nullcontext(Scalar(0)) as core:
            first, end = ((core + ahead) * trips // cores for ahead in (0, 1))
            _emit(chosen.schedule.body, evolve(here, share=Share(loops, first, end)) if cores > 1 else here)
        builder.tidy()
        texts = builder.text(), builder.text(locations=True)
    offsets = facts.offsets_of(analysis)
    sources = frozenset(facts.sources_of(offsets, analysis)) if offsets else None
    macs, checks = facts.count_macs(analysis), tuple(here.checks)
    return Compiled(*texts, workspaces, macs, checks, sources, chosen.overlaps, chosen.size_bytes, cores)


def _halvings(constants: Mapping[str, Any]) -> Iterator[dict[str, int]]:
    """Ever smaller values for the constants that look like blocks: each alone, and all together."""
    blocks = {name: value for name, value in constants.items() if type(value) is int and value > 1}
    for shift in takewhile(lambda shift: any(value >> shift for value in blocks.values()), count(1)):
        smaller = {name: max(1, value >> shift) for name, value in blocks.items()}
        yield from ({name: value} for name, value in smaller.items() if len(smaller) > 1)
        yield smaller


def _advice(call: Call, graph: Graph, target: Target) -> str:
    for changed in _halvings(call.constants):
        try:
            smaller = call.record([parameter.operand for parameter in graph.parameters], changed)
            if plan(smaller, target).size_bytes <= target.spad_bytes:
                return f"With {', '.join(f'{name}={value}' for name, value in changed.items())} they would fit."
        except Exception:
            # The constant was no block, and the user's code does not take that value.
            continue
    return "Use smaller blocks, or raise vpu_spad_size_kb_per_lane."


def _too_large(call: Call, graph: Graph, smallest: Plan, target: Target) -> Error:
    buffers = [buffer for storage in smallest.storages for buffer in storage.buffers]
    largest = max(buffers, key=lambda buffer: buffer.elements(smallest.vector) * buffer.dtype.bytes)
    shape = "x".join(str(size_of(length)) for length in largest.shape) or "1"
    return Error(
        f"{largest.source}: the tiles of {graph.name} need {-(-smallest.size_bytes // 1024):,} KiB with the stack, and "
        f"target {target.name} has {target.spad_bytes // 1024:,} KiB of scratchpad.\n"
        f"  The largest is made here, {shape} {largest.dtype.value}. {_advice(call, graph, target)}"
    )
