"""The tiles that Gemmini's library chooses, for an array of any size.

Its rules are greedy, and know nothing of time. They count rows of the array's width, in half of a scratchpad for the
operands and half of an accumulator, since both are double-buffered.
"""

import math
from collections.abc import Callable, Iterable, Sequence

from togsim_codegen.search import Pins
from togsim_codegen.space import tile_names
from togsim_graph_ir import Contraction
from togsim_ir.axis import ceil_div, round_up
from togsim_ir.lanes import rows_of
from togsim_target import CompilerTarget

# Of the scratchpad beside the stack, the accumulator's share.
_ACCUMULATOR_SHARE = 1 / 5
_SUM_BYTES = 4

type Fits = Callable[[Sequence[int]], bool]


def _room(work: Contraction, target: CompilerTarget) -> tuple[float, float]:
    """The rows for one tile's operands, and for its sums."""
    rows = (target.spad_bytes - target.stack_bytes) / target.lanes / 2
    return rows * (1 - _ACCUMULATOR_SHARE) / work.dtype.bytes, rows * _ACCUMULATOR_SHARE / _SUM_BYTES


def _grow(sizes: list[int], limits: Sequence[int], axes: Iterable[int], fits: Fits) -> None:
    """Adds one to each of these in turn, until none can take any more."""
    axes, before = list(axes), list[int]()
    while before != sizes:
        before = list(sizes)
        for axis in axes:
            sizes[axis] += 1
            sizes[axis] -= sizes[axis] > limits[axis] or not fits(sizes)


def _matmul_tiles(work: Contraction, target: CompilerTarget) -> list[int]:
    """M, N and K. It starts from a square of sums, and counts in blocks of the array's side."""
    side, (operands, sums) = target.sa_cols, _room(work, target)
    limits = [ceil_div(dim.extent, side) for dim in work.dims[-3:]]
    square = max(1, math.isqrt(int(sums / side)))
    sizes = list(map(min, limits, (square, square, max(1, int(operands / 2 / side / square)))))
    _grow(
        sizes, limits, (1, 0, 2), lambda at: (at[0] + at[1]) * at[2] * side <= operands and at[0] * at[1] * side <= sums
    )
    return [size * side for size in sizes]


def _convolution_tiles(work: Contraction, target: CompilerTarget) -> list[int]:
    """Each window's outputs, N, K, and each window's filter positions. The largest gives way until all fit."""
    side, (operands, sums), count = target.sa_cols, _room(work, target), len(work.windows)
    limits = [*(dim.extent for dim in work.dims[-count - 2 :]), *(window.filter_size for window in work.windows)]
    sizes, row = list(limits), count - 1

    def fits(at: Sequence[int]) -> bool:
        outputs, (n, k), taps = at[:count], at[count : count + 2], at[count + 2 :]
        patch = (
            size * each.stride + (own - 1) * each.dilation
            for size, own, each in zip(outputs, taps, work.windows, strict=True)
        )
        needed = ceil_div(k, side) * math.prod(patch) + ceil_div(n, side) * math.prod(taps) * k
        return needed <= operands and ceil_div(n, side) * math.prod(outputs) <= sums

    while not fits(sizes) and max(sizes) > 1:
        # A row of outputs keeps the array's side for as long as there are several.
        spared = row if sizes[row] <= side and math.prod(sizes[:row]) > 1 else None
        axis = max((each for each in range(len(sizes)) if each != spared), key=sizes.__getitem__)
        step = (sizes[axis] % side or side) if axis in (count, count + 1) else 1
        sizes[axis] = max(1, sizes[axis] - step)
    _grow(sizes, limits, [row], fits)
    _grow(sizes, limits, range(len(sizes)), fits)
    return sizes


def gemmini_pins(work: Contraction, target: CompilerTarget) -> Pins:
    """Channels come in whole blocks. Gemmini shrinks a last tile where we pad it, so those of N are made equal."""
    count = len(work.windows)
    sizes = _matmul_tiles(work, target) if count == 1 and work.is_matrix else _convolution_tiles(work, target)
    pins = dict.fromkeys(tile_names(len(work.batches), "B"), 1) | {"COLUMNS_OUTSIDE": 0, "ROW_AXIS": count}
    for name, window, size in zip(tile_names(count, "M"), work.windows, sizes, strict=False):
        pins[name] = round_up(size, rows_of(1, target)) if window is work.windows[-1] else size
    for name, part, size, side in (
        ("TILE_N", work.n, sizes[count], target.sa_cols),
        ("TILE_K", work.k, sizes[count + 1], target.pass_depth),
    ):
        pins[name] = size if size >= part.dim.extent else max(1, size // side) * side
        if size < part.dim.extent and part is work.n:
            pins[name] = round_up(ceil_div(part.dim.extent, ceil_div(part.dim.extent, pins[name])), side)
    for number, (window, taps) in enumerate(zip(work.windows, sizes[count + 2 :], strict=False), 1):
        if window.filter_size > 1:
            pins[f"ALL_TAPS_{number}"] = int(taps == window.filter_size)
    return pins
