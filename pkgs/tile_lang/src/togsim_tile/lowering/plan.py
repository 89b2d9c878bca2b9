"""Chooses how long a kernel's vectors are, and how far it can overlap its transfers in the scratchpad that there is."""

from collections.abc import Sequence

from attrs import frozen

from togsim_ir.lanes import VectorShape
from togsim_target import Target
from togsim_tile.graph import Graph
from togsim_tile.lowering.analysis import Analysis
from togsim_tile.lowering.schedule import Schedule
from togsim_tile.lowering.storage import Storage, actions_of, allocate, lifetimes
from togsim_tile.lowering.sweeps import Sweep

_WIDTHS = (1, 2, 4, 8)
# Of the 32 registers, those that are left beside masks and constants; each holds 8 bytes for every unit of width.
_REGISTER_BYTES = 28 * 8


@frozen(eq=False)
class Plan:
    schedule: Schedule
    vector: VectorShape
    storages: Sequence[Storage]
    overlaps: bool
    size_bytes: int


def _vectors(schedule: Schedule, target: Target) -> list[VectorShape]:
    """Those whose values stay in registers, fastest first."""
    sweeps = [(action, times) for action, times in actions_of(schedule.body) if isinstance(action, Sweep)]
    live_bytes = max((sweep.live_bytes for sweep, _ in sweeps), default=0)
    shapes = [VectorShape.of(width, target) for width in _WIDTHS if width == 1 or width * live_bytes <= _REGISTER_BYTES]
    return sorted(shapes, key=lambda vector: sum(sweep.cycles(vector) * times for sweep, times in sweeps))


def plan(graph: Graph, target: Target) -> Plan:
    """The fastest that fits; or else the smallest, which does not."""
    analysis, tried = Analysis(graph, target), []
    for overlaps in (True, False):
        schedule = Schedule(graph, analysis, target, overlaps)
        lives = lifetimes(schedule.body)
        for vector in _vectors(schedule, target):
            for shares in (False, True):
                storages = allocate(lives, vector, shares)
                size_bytes = target.stack_bytes + sum(storage.size_bytes(target.lanes) for storage in storages)
                tried.append(Plan(schedule, vector, storages, overlaps, size_bytes))
                if size_bytes <= target.spad_bytes:
                    return tried[-1]
    return min(tried, key=lambda each: each.size_bytes)
