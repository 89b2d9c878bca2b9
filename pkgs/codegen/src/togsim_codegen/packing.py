"""Lays a weight out in DRAM so that each of its tiles is one run of bytes."""

from collections.abc import Mapping

from attrs import evolve

from togsim_graph_ir import Packing, dense_elements
from togsim_ir import Loop
from togsim_loops.moves import Move


def packed(move: Move, loops: Mapping[str, Loop], k: Loop, across: Loop) -> Move:
    """The load of a matmul's operand from a packed buffer, if its buffer may be packed and holds nothing else.

    `loops` has the loop of each of the tile's axes. The buffer becomes panels that are one tile deep along `k`. Within
    a panel, `across` is outermost, and so it may end in a partial tile.
    """
    tile = move.tile
    strides = {name: int(axis.dram_stride) for name, axis in tile.axes.items()}
    elements = dense_elements((loops[name].extent, stride) for name, stride in strides.items())
    if not move.buffer.packable or tile.dram_offset or elements != move.buffer.elements:
        return move
    depth = k.tile if k.extent % k.tile == 0 else k.extent
    others = [name for name in tile.axes if name not in (k.name, across.name)]
    inner = [name for name in others if loops[name].tile > 1 == loops[name].trips]
    panels = "panels"
    order = [*(name for name in others if name not in inner), panels, across.name, *inner, k.name]
    sizes = {name: loop.extent for name, loop in loops.items()} | {panels: k.extent // depth, k.name: depth}
    strides[panels], new, step = depth * strides[k.name], {}, 1
    for name in reversed(order):
        new[name], step = step, step * sizes[name]
    moving = [name for name in order if sizes[name] > 1]
    if all(new[name] == strides[name] for name in moving):
        return move
    return evolve(
        move,
        tile=evolve(tile, axes={name: evolve(axis, dram_stride=new[name]) for name, axis in tile.axes.items()}),
        packing=Packing(tuple(sizes[name] for name in moving), tuple(strides[name] for name in moving)),
        panel_step=(k, new[panels] // depth - 1) if sizes[panels] > 1 else None,
    )
