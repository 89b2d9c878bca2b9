"""The choices that XLA makes on a TPU, as general rules. docs/validation.md gives the evidence for each."""

import math
from collections.abc import Collection

from attrs import evolve

from togsim_frontend.codegen.contraction import can_hold
from togsim_frontend.codegen.search import Pins, working_bytes
from togsim_frontend.loops.group import Group
from togsim_frontend.loops.templates import Contraction
from togsim_ir.axis import round_up
from togsim_target import Target

_LACKS = ("reduction_reduction", "multi_tile_conv", "subtile")


def under_profile(target: Target) -> Target:
    """Without the optimisations that its profile's compiler does not have."""
    if target.codegen_profile != "xla":
        return target
    kept = tuple(name for name in target.codegen_compiler_optimization if name not in _LACKS)
    return evolve(target, codegen_compiler_optimization=kept)


def profile_pins(group: Group, computed: Collection[str], target: Target) -> Pins:
    """What the target's profile decides about a kernel's mapping. The graph writes the `computed` buffers."""
    if target.codegen_profile != "xla":
        return {}
    if isinstance(group.template, Contraction):
        return _prefetches(group.template, computed, not set(group.reads).isdisjoint(computed), target)
    # XLA chooses the layouts of its own tensors, but takes an input as it is, with its last axis on the lanes.
    given = any(load.buffer not in computed and load.dims.issuperset(group.dims) for load in group.loads)
    return {"LANE_AXIS": len(group.dims)} if group.reduced and given and not group.template else {}


def _prefetches(work: Contraction, computed: Collection[str], follows: bool, target: Target) -> Pins:
    """Holds a product's weights, and then its inputs, if they come from outside the graph and there is room.

    A product of one row is a multiply and a sum to XLA, which streams its weights. If a product `follows` other
    work, a factor within the working set is fetched during that. Streaming it is the nearest that one kernel comes.
    """
    batches, rows = (math.prod(part.dim.extent for part in parts) for parts in (work.batches, work.windows))
    depth, columns = (round_up(part.dim.extent, target.lanes) for part in (work.depth, work.column))
    holds_inputs, holds_weights = can_hold(work, target)
    room, pins = target.spad_bytes - working_bytes(target), {}
    least = working_bytes(target) if follows else 0
    for name, can, operand, elements in (
        ("HOLD_WEIGHTS", holds_weights, work.weights, batches * columns * depth * work.taps),
        ("HOLD_INPUTS", holds_inputs, work.inputs, batches * rows * depth),
    ):
        size_bytes = elements * work.dtype.bytes
        if can and rows > 1 and operand and operand.buffer not in computed and least <= size_bytes <= room:
            room -= size_bytes
            pins[name] = 1
    return pins
