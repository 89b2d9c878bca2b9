"""From one call of a kernel to a module of the togsim IR."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from itertools import count, takewhile
from typing import Any

from attrs import frozen
from mlir import ir

from togsim_graph_ir import Check
from togsim_ir.builder import build_kernel
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Tag
from togsim_loops.emission import Emission, ScratchpadBuffer
from togsim_loops.pipeline import emit_all
from togsim_loops.shape_arguments import ShapeArguments
from togsim_target import Error, Target
from togsim_tile.graph import Graph, Parameter
from togsim_tile.language.kernel import Call
from togsim_tile.lowering import facts
from togsim_tile.lowering.plan import Plan, plan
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
    checks: tuple[Check, ...]
    address_sources: frozenset[Parameter] | None
    overlaps: bool
    spad_bytes: int
    cores: int
    notes: tuple[str, ...]


def compile_kernel(call: Call, graph: Graph, target: Target) -> Compiled:
    chosen = plan(graph, target)
    if chosen.size_bytes > target.spad_bytes:
        raise _too_large(call, graph, chosen, target)
    analysis, workspaces = chosen.schedule.analysis, tuple(chosen.schedule.workspaces)
    parameters, checks = graph.parameters + workspaces, list[Check]()
    with build_kernel(target, [(p.operand.dtype, p.operand.elements) for p in parameters], graph.source) as builder:
        buffers, tags = dict[ScratchpadBuffer, ir.Value](), dict[ScratchpadBuffer, ir.Value]()
        for number, each in enumerate(chosen.storages):
            place = builder.buffer(f"tile{number}", each.dtype, each.elements, each.copies)
            buffers |= dict.fromkeys(each.buffers, place.buffer)
            tags |= dict.fromkeys(each.buffers, Tag.declare(each.copies))
        drams = {parameter.name: value for parameter, value in zip(parameters, builder.arguments, strict=True)}
        with builder.last_scalar() if chosen.cores > 1 else nullcontext(Scalar(0)) as core:
            emit_all(chosen.body, Emission(drams, buffers, tags, checks, ShapeArguments(), core))
        builder.tidy()
        texts = builder.text(), builder.text(locations=True)
    offsets = facts.offsets_of(analysis)
    sources = frozenset(facts.sources_of(offsets, analysis)) if offsets else None
    macs, overlaps = facts.count_macs(analysis), chosen.schedule.overlaps
    notes = facts.widening_notes(analysis, target)
    return Compiled(*texts, workspaces, macs, tuple(checks), sources, overlaps, chosen.size_bytes, chosen.cores, notes)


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
    largest, _ = max(smallest.spads.items(), key=lambda pair: pair[1].part_elements * pair[1].dtype.bytes)
    shape = "x".join(str(size_of(length)) for length in largest.shape) or "1"
    return Error(
        f"{largest.source}: the tiles of {graph.name} need {-(-smallest.size_bytes // 1024):,} KiB with the stack, and "
        f"target {target.name} has {target.spad_bytes // 1024:,} KiB of scratchpad.\n"
        f"  The largest is made here, {shape} {largest.dtype.value}. {_advice(call, graph, target)}"
    )
