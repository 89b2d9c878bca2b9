"""The parts of a kernel's mapping that the compiler profile decides."""

import math
from collections.abc import Collection

from togsim_codegen.mapping.gemmini_tiler import gemmini_pins
from togsim_codegen.search import Pins
from togsim_codegen.templates.contraction import can_hold
from togsim_graph_ir import Contraction, Group
from togsim_ir.axis import round_up
from togsim_target import CompilerTarget


def profile_pins(group: Group, computed: Collection[str], target: CompilerTarget) -> Pins:
    """What the target's profile decides about a kernel's mapping. The graph writes the `computed` buffers."""
    if isinstance(group.template, Contraction) and target.profile.tiles_as_gemmini:
        return gemmini_pins(group.template, target)
    if isinstance(group.template, Contraction) and target.profile.preloads_operands:
        follows = not set(group.reads).isdisjoint(computed)
        return {} if group.template.batches else _preloads(group.template, computed, follows, target)
    if group.is_attention_op and target.profile.has_plain_attention:
        return {"OVERLAP": 0}
    if not target.profile.keeps_input_layouts:
        return {}
    # XLA chooses the layouts of its own tensors, but takes an input as it is, with its last axis on the lanes.
    given = any(load.buffer not in computed and load.dims.issuperset(group.dims) for load in group.loads)
    return {"LANE_AXIS": len(group.dims)} if group.reduced and given and not group.template else {}


def _preloads(work: Contraction, computed: Collection[str], follows: bool, target: CompilerTarget) -> Pins:
    """Holds a matmul's weights, and then its inputs, if they come from outside the graph and there is room.

    A matmul of one row is a multiply and a sum to XLA, which streams its weights. If a matmul `follows` other
    work, an operand of less than half of the room can arrive beside that work's own, and so it is not waited for.
    """
    rows = math.prod(window.dim.extent for window in work.windows)
    k, columns = (round_up(part.dim.extent, target.lanes) for part in (work.k, work.n))
    holds_inputs, holds_weights = can_hold(work, target)
    room, pins = target.spad_bytes - target.working_set_bytes, {}
    least = room // 2 if follows else 0
    for name, can, operand, size_bytes in (
        ("HOLD_WEIGHTS", holds_weights, work.weights, columns * k * work.filter_size * work.format.weights.bytes),
        ("HOLD_INPUTS", holds_inputs, work.inputs, rows * k * work.dtype.bytes),
    ):
        if can and rows > 1 and operand and operand.buffer not in computed and least <= size_bytes <= room:
            room -= size_bytes
            pins[name] = 1
    return pins
