"""Chooses how long a kernel's vectors are, and how far it can overlap its transfers in the scratchpad that there is."""

from collections.abc import Mapping, Sequence

from attrs import frozen

from togsim_cost_model.registers import Pressure
from togsim_ir.lanes import VectorShape
from togsim_loops.emission import Action, ScratchpadBuffer
from togsim_loops.pipeline import total_cost
from togsim_target import CompilerTarget, Target
from togsim_tile.graph import Graph
from togsim_tile.lowering.actions import actions_of
from togsim_tile.lowering.analysis import Analysis
from togsim_tile.lowering.buffers import Buffer, Placement
from togsim_tile.lowering.layout import Vectors
from togsim_tile.lowering.matmul import Multiply
from togsim_tile.lowering.pipelines import Pipelines
from togsim_tile.lowering.schedule import Schedule
from togsim_tile.lowering.sharing import shared_loops
from togsim_tile.lowering.storage import Storage, allocate, lifetimes
from togsim_tile.lowering.sweeps import Sweep
from togsim_tile.shapes import size_of

_WIDTHS = (1, 2, 4, 8)


@frozen(eq=False)
class Plan:
    schedule: Schedule
    body: Sequence[Action]
    spads: Mapping[Buffer, ScratchpadBuffer]
    storages: Sequence[Storage]
    cores: int
    size_bytes: int


def _idle_lanes(schedule: Schedule, target: CompilerTarget) -> int:
    """A factor that is larger than a narrow array lies in the lanes that the array reaches, and so all tiles do."""
    products = [action for action in actions_of(schedule.body) if isinstance(action, Multiply)]
    sides = [(each.depth, target.pass_depth) for each in products]
    sides += [(size_of(each.sums.shape[-1]), target.sa_cols) for each in products]
    return target.lanes - min((side for size, side in sides if size > side), default=target.lanes)


def _vectors(schedule: Schedule, target: CompilerTarget) -> list[Vectors]:
    """Those whose values stay in registers."""
    pressures = [Pressure.of([each.evaluated]) for each in actions_of(schedule.body) if isinstance(each, Sweep)]
    widths = [width for width in _WIDTHS if width == 1 or all(each.fits(width) for each in pressures)]
    return [Vectors(VectorShape.of(width, target), _idle_lanes(schedule, target)) for width in widths]


def plan(graph: Graph, target: Target) -> Plan:
    """The fastest that fits; or else the smallest, which does not."""
    analysis, tried = Analysis(graph, target), []
    for overlaps in (True, False):
        schedule = Schedule(graph, analysis, overlaps)
        lives, shared = lifetimes(schedule.body), shared_loops(schedule)
        ways = [Pipelines(Placement(each, target), overlaps, shared) for each in _vectors(schedule, target)]
        lowered = [(way, way.lower(schedule.body)) for way in ways]
        for way, body in sorted(lowered, key=lambda pair: total_cost(pair[1], target).core):
            for shares in (False, True):
                spads = way.placement.spads | {buffer: way.placement.spad(buffer) for buffer in lives}
                storages = allocate({spads[buffer]: life for buffer, life in lives.items()}, shares)
                size_bytes = target.stack_bytes + sum(storage.size_bytes(target.lanes) for storage in storages)
                tried.append(Plan(schedule, body, spads, storages, way.cores, size_bytes))
                if size_bytes <= target.spad_bytes:
                    return tried[-1]
    return min(tried, key=lambda each: each.size_bytes)
