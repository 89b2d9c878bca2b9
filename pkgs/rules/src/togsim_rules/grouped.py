"""Grouped matrix products, whose group sizes are data.

The rows of each group are padded to whole tiles, of which T rows in E groups need at most T / tile + E. One kernel then
multiplies each tile that is in use by its own group's weights, so a group without rows costs nothing.
"""

import torch
from attrs import frozen
from torch import Tensor
from torch.fx.traceback import annotate

from togsim_rules.common import Rules, aten, widened

_SMALLEST_TILE, _LARGEST_TILE = 8, 512
# So many rows take an array no longer than loading its weights does.
_FREE_ROWS = 128
# A product's node has, under this key, how many of its rows are real and how many it has.
USEFUL_SHARE = "togsim_useful_share"


@torch.library.custom_op("togsim::routed_matmul", mutates_args=())
def _routed_matmul(tiles: Tensor, weights: Tensor, table: Tensor, slots: Tensor) -> Tensor:
    """`table` has how many tiles are in use, and then the group of each. Each row of the result has a slot in one."""
    return torch.bmm(tiles, weights[table[1:]]).flatten(0, 1)[slots]


@_routed_matmul.register_fake
def _routed_result(tiles: Tensor, weights: Tensor, table: Tensor, slots: Tensor) -> Tensor:
    return tiles.new_empty(slots.shape[0], weights.shape[2])


ROUTED_MATMUL = torch.ops.togsim.routed_matmul


@frozen
class _Schedule:
    """For each tile, its group; for each of its slots, a row and whether it is used; for each row, its slot."""

    groups: Tensor
    rows: Tensor
    used: Tensor
    slots: Tensor
    tiles_in_use: Tensor

    @staticmethod
    def of(count: int, offsets: Tensor) -> "_Schedule":
        """`offsets` has the end of each group. Most groups should fit one tile, and padding should cost little."""
        groups = len(offsets)
        mean = 1 << (-(-count // groups) - 1).bit_length()
        tile = min(count, _LARGEST_TILE, max(_SMALLEST_TILE, min(2 * mean, _FREE_ROWS), mean // 4))
        tiles = min(count, (count + groups * (tile - 1)) // tile)
        numbers, ends = torch.arange(groups), offsets.long()
        starts = torch.where(numbers > 0, ends[(numbers - 1).clamp(min=0)], 0)
        # Indexing checks that the offsets ascend and stay within the rows.
        sizes = torch.arange(count + 1).index_select(0, torch.where(ends > count, ends, ends - starts))
        own_tiles = (sizes + tile - 1) // tile
        first_tile = (own_tiles * (numbers < numbers[:, None])).sum(1)
        shift = first_tile * tile - starts
        of_tile = (torch.arange(tiles)[:, None] >= first_tile).sum(1) - 1
        rows = torch.arange(tiles * tile).view(tiles, tile) - shift[of_tile, None]
        of_row = (torch.arange(count)[:, None] >= starts).sum(1) - 1
        slots = (torch.arange(count) + shift[of_row]).clamp(max=tiles * tile - 1)
        return _Schedule(of_tile, rows.clamp(max=count - 1), rows < ends[of_tile, None], slots, own_tiles.sum())

    def product(self, x: Tensor, y: Tensor) -> Tensor:
        """The report counts no multiply-accumulates for the padding."""
        with annotate({USEFUL_SHARE: (len(self.slots), self.rows.numel())}):
            return torch.bmm(x, y)


def _by_rows(x: Tensor, weights: Tensor, offsets: Tensor) -> Tensor:
    """Rows after the last group are zero."""
    if 0 in (x.numel(), weights.numel()):
        return x.new_zeros(len(x), weights.shape[2])
    schedule = _Schedule.of(len(x), offsets)
    is_grouped = torch.arange(len(x)) < offsets[-1]
    if x.dtype is torch.float64:
        products = schedule.product(x[schedule.rows], weights[schedule.groups]).flatten(0, 1)[schedule.slots]
    else:
        places = torch.arange(-1, len(schedule.groups))
        table = torch.where(places < 0, schedule.tiles_in_use, schedule.groups[places.clamp(min=0)]).int()
        products = ROUTED_MATMUL(x[schedule.rows], weights, table, schedule.slots * is_grouped)
    return torch.where(is_grouped[:, None], products, 0)


def _by_depth(x: Tensor, y: Tensor, offsets: Tensor) -> Tensor:
    """The groups split the sum, as in the gradient of the weights."""
    zeros = widened(x.new_zeros(len(offsets), len(x), y.shape[1]))
    if 0 in (x.numel(), y.numel(), len(offsets)):
        return zeros.to(x.dtype)
    schedule = _Schedule.of(len(y), offsets)
    left, right = (torch.where(schedule.used[..., None], side[schedule.rows], 0) for side in (x.T, y))
    return zeros.index_add(0, schedule.groups, widened(schedule.product(left.mT, right))).to(x.dtype)


def grouped_mm(
    x: Tensor, y: Tensor, offs: Tensor | None = None, bias: Tensor | None = None, out_dtype: torch.dtype | None = None
) -> Tensor:
    if bias is not None or out_dtype not in (None, x.dtype):
        return NotImplemented  # type: ignore[no-any-return]
    if offs is None:
        return torch.bmm(x, y)
    if x.ndim == 3:
        return _by_rows(y.T, x.mT, offs).T
    return _by_rows(x, y, offs) if y.ndim == 3 else _by_depth(x, y, offs)


RULES: Rules = {aten._grouped_mm.default: grouped_mm}
