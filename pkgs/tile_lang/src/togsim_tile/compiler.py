"""From one call of a kernel to a module of the togsim IR."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, takewhile
from typing import Any

from attrs import frozen
from mlir import ir

from togsim_ir.builder import build_kernel, source_location
from togsim_ir.control import repeat
from togsim_ir.transfer import Tag
from togsim_target import Error, Target
from togsim_tile.graph import Checked, Graph, Parameter
from togsim_tile.language.kernel import Call
from togsim_tile.lowering import facts
from togsim_tile.lowering.buffers import Action, Buffer, Here, Looped
from togsim_tile.lowering.plan import Plan, plan
from togsim_tile.shapes import size_of


@frozen
class Compiled:
    """Its arguments are the graph's parameters and then `workspaces`, whose contents never matter.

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


def _emit(body: Sequence[Action | Looped], here: Here) -> None:
    for item in body:
        if isinstance(item, Looped):
            with repeat(item.loop.trips) as trip:
                _emit(item.body, here.on({item.loop: trip}))
        else:
            with source_location(item.source):
                item.emit(here)


def compile_kernel(call: Call, graph: Graph, target: Target) -> Compiled:
    chosen = plan(graph, target)
    if chosen.size_bytes > target.spad_bytes:
        raise _too_large(call, graph, chosen, target)
    analysis, workspaces = chosen.schedule.analysis, tuple(chosen.schedule.workspaces)
    parameters = graph.parameters + workspaces
    with build_kernel(target, [(p.operand.dtype, p.operand.elements) for p in parameters], graph.source) as builder:
        storage: dict[Buffer, tuple[ir.Value, ir.Value]] = {}
        for number, each in enumerate(chosen.storages):
            place = builder.buffer(f"tile{number}", each.dtype, each.elements, each.copies)
            storage |= dict.fromkeys(each.buffers, (place.buffer, Tag.declare(each.copies)))
        here = Here(target, chosen.vector, dict(zip(parameters, builder.arguments, strict=True)), storage)
        _emit(chosen.schedule.body, here)
        builder.tidy()
        texts = builder.text(), builder.text(locations=True)
    offsets = facts.offsets_of(analysis)
    sources = frozenset(facts.sources_of(offsets, analysis)) if offsets else None
    return Compiled(
        *texts, workspaces, facts.count_macs(analysis), tuple(here.checks), sources, chosen.overlaps, chosen.size_bytes
    )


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
