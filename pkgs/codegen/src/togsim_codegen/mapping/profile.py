"""The parts of a kernel's mapping that the compiler profile decides."""

import math
from collections.abc import Collection

from togsim_codegen.search import Pins
from togsim_codegen.templates.contraction import can_hold
from togsim_graph_ir import Attention, Contraction, Group
from togsim_ir.axis import round_up
from togsim_target import CompilerTarget


def profile_pins(group: Group, computed: Collection[str], target: CompilerTarget) -> Pins:
    """What the target's profile decides about a kernel's mapping. The graph writes the `computed` buffers."""
    if isinstance(group.template, Contraction) and target.profile.preloads_operands:
        return _prefetches(group.template, computed, not set(group.reads).isdisjoint(computed), target)
    if isinstance(group.template, Attention) and target.profile.attends_by_sequence:
        return {"TILE_B1": 1}
    if not target.profile.keeps_input_layouts:
        return {}
    # XLA chooses the layouts of its own tensors, but takes an input as it is, with its last axis on the lanes.
    given = any(load.buffer not in computed and load.dims.issuperset(group.dims) for load in group.loads)
    return {"LANE_AXIS": len(group.dims)} if group.reduced and given and not group.template else {}


def _prefetches(work: Contraction, computed: Collection[str], follows: bool, target: CompilerTarget) -> Pins:
    """Holds a matmul's weights, and then its inputs, if they come from outside the graph and there is room.

    A matmul of one row is a multiply and a sum to XLA, which streams its weights. If a matmul `follows` other
    work, an operand within the working set is fetched during that. Streaming it is the nearest that one kernel comes.
    """
    batches, rows = (math.prod(part.dim.extent for part in parts) for parts in (work.batches, work.windows))
    k, columns = (round_up(part.dim.extent, target.lanes) for part in (work.k, work.n))
    holds_inputs, holds_weights = can_hold(work, target)
    working_bytes = min(target.spad_bytes, target.profile.working_set_bytes)
    room, pins = target.spad_bytes - working_bytes, {}
    least = working_bytes if follows else 0
    for name, can, operand, elements in (
        ("HOLD_WEIGHTS", holds_weights, work.weights, batches * columns * k * work.filter_size),
        ("HOLD_INPUTS", holds_inputs, work.inputs, batches * rows * k),
    ):
        size_bytes = elements * work.dtype.bytes
        if can and rows > 1 and operand and operand.buffer not in computed and least <= size_bytes <= room:
            room -= size_bytes
            pins[name] = 1
    return pins
