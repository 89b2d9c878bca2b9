"""Loads of a matmul that are no plain walk, and that the DMA engine can still make without an offset tile.

Computed weights may read packed values and the scales of groups, at indices such as `k // 2` and `k // 64`. The tile
then has an axis for each digit of K. A routed matmul may read what belongs to the group that its table names.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from attrs import evolve, frozen

from togsim_codegen.planner import Scope
from togsim_codegen.templates.digits import digit_strides
from togsim_codegen.templates.routing import RoutingTable
from togsim_cost_model.registers import is_leaf
from togsim_graph_ir import (
    Contraction,
    Dim,
    Expr,
    Group,
    Index,
    Load,
    as_index,
    intern,
    linear,
    postorder,
    rewrite,
    routed_group,
    true,
)
from togsim_ir import Axis, Loop, build_tile
from togsim_ir.axis import ceil_div
from togsim_ir.transfer import Direction
from togsim_loops.frame import Resident, RowNumber
from togsim_loops.geometry import axis_name
from togsim_loops.moves import Move
from togsim_target import DType


@frozen
class DigitWalk:
    """`digits` has the stride of each digit of K by its weight, ascending; `group_stride` is a routed group's."""

    digits: tuple[tuple[int, int], ...]
    group_stride: int


@lru_cache(maxsize=256)
def digit_walks(group: Group) -> Mapping[Load, DigitWalk]:
    work, walks = group.template, {}
    if not isinstance(work, Contraction):
        return {}
    chosen = routed_group(work) if work.routing else None
    fed = set(postorder(value for role, value in group.feeds if role == "weights"))
    others = set(postorder(value for role, value in group.feeds if role != "weights"))
    for load in (each for each in group.loads if not each.index.is_affine and each.guard is true()):
        group_stride = dict(zip(load.index.operands, load.index.factors, strict=True)).get(chosen, 0) if chosen else 0
        rest = linear([(load.index, 1), (chosen, -group_stride)]) if chosen else load.index
        digits = digit_strides(rest, work.k.dim)
        if digits is not None and (len(digits) == 1 or (load in fed and load not in others)):
            walks[load] = DigitWalk(tuple(digits.items()), group_stride)
    return walks


def digit_weights(group: Group) -> set[int]:
    """Each of these must divide a tile of K, or be a multiple of it."""
    return {weight for walk in digit_walks(group).values() for weight, _ in walk.digits if weight > 1}


def _digit_axes(loop: Loop, size: int, digits: Sequence[tuple[int, int]]) -> dict[str, Axis]:
    """Outermost first. The innermost has K's own name, and together they have K's rows."""
    axes = {}
    for (weight, stride), (above, _) in pairwise([*digits, (0, 0)]):
        extent, name = above // weight, f"{loop.name}_{weight}" if weight > 1 else loop.name
        if extent and (size >= above or not loop.moves):
            axes[name] = Axis(extent, stride)
        else:
            axes[name] = Axis(ceil_div(size, weight), stride, loop, divisor=weight, modulus=extent)
    return dict(reversed(axes.items()))


def load_by_digits(scope: Scope, roots: Iterable[Expr], group: Group, table: RoutingTable | None) -> None:
    """Makes those loads resident for the scope's steps."""
    work, geometry, walks = group.template, scope.geometry, digit_walks(group)
    assert isinstance(work, Contraction)
    for load in (
        (node for node in postorder(roots, is_leaf) if isinstance(node, Load) and node in walks) if walks else ()
    ):
        walk, k, strides = walks[load], work.k.dim, dict(load.index.terms)
        tile = geometry.tile(f"in{len(scope.buffers)}", load.dims, strides, load.index.constant, {})
        if len(walk.digits) > 1:
            axes = {name: axis for name, axis in tile.axes.items() if name != axis_name(k)}
            axes |= _digit_axes(geometry.loops[k], geometry.size(k), walk.digits)
            tile = build_tile(tile.name, tile.lanes, axes, list(axes), tile.lane, 1, tile.dram_offset, tile.idle_lanes)
        spad = scope.keep(scope.pipeline.allocate(tile, load.stored, load.dims, loaded=True))
        lookup = evolve(table, stride=walk.group_stride) if table and walk.group_stride else None
        source = scope.arguments[load.buffer]
        scope.pipeline.prefetched.append(Move(Direction.LOAD, source, tile, spad, channel=2, lookup=lookup))
        scope.resident[load] = Resident(spad)


@lru_cache(maxsize=256)
def with_row_numbers(value: Expr, k: Dim, rows: int) -> Expr:
    """What repeats along K within a vector's rows, such as an unpacking shift, is the same in all vectors."""
    new, row = dict[Expr, Expr](), as_index(intern(RowNumber(dtype=DType.I64)))
    for node in postorder([value], is_leaf):
        digits = digit_strides(node, k) if isinstance(node, Index) and node.dims == {k} else None
        if digits and not digits[max(digits)] and rows % max(digits) == 0:
            (new[node],) = rewrite([node], {k: row})
        elif is_leaf(node) or not node.operands:
            new[node] = node
        else:
            new[node] = intern(evolve(node, operands=tuple(new[each] for each in node.operands)))
    return new[value]
