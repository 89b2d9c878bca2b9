"""Finds the outer loops whose trips several cores can share, because no trip depends on another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from togsim_ir import Loop
from togsim_tile.graph import Load, Operand, Parameter, Repeat, Store, Window, Write
from togsim_tile.lowering.actions import Looped
from togsim_tile.lowering.schedule import Schedule
from togsim_tile.shapes import size_of


def shared_loops(schedule: Schedule) -> tuple[Loop, ...]:
    """The longest nest at the top of the kernel that holds all its stores and carries nothing between trips."""
    nests = schedule.analysis.nests
    stores = [step for step in nests if isinstance(step, Store)]
    written = {store.window.parameter for store in stores}
    if not stores or schedule.workspaces or any(_overlaps_itself(each.operand) for each in written):
        return ()
    windows: dict[Parameter, list[Window]] = defaultdict(list)
    for step in nests:
        if isinstance(step, Load | Store) and step.window.parameter in written:
            windows[step.window.parameter].append(step.window)
    shared: list[Loop] = []
    level = [item for item in schedule.body if isinstance(item, Looped)]
    for repeat in nests[stores[0]]:
        looped = next((item for item in level if item.loop == repeat.loop), None)
        holds_stores = all(repeat in nests[store] for store in stores)
        if looped is None or not holds_stores or _carries(repeat, schedule):
            break
        if repeat.loop.moves and not all(_are_apart(each, repeat.loop) for each in windows.values()):
            break
        shared.append(repeat.loop)
        level = looped.inner if len(looped.inner) == 1 else []
    return tuple(shared)


def _carries(repeat: Repeat, schedule: Schedule) -> bool:
    """Whether the loop changes an accumulator that was made before it."""
    nests = schedule.analysis.nests.items()
    return any(isinstance(step, Write) and repeat in nest and step.cell.number < repeat.number for step, nest in nests)


def _are_apart(windows: Sequence[Window], loop: Loop) -> bool:
    """Whether each trip has its own slab of the tensor, within which all of its windows lie."""
    return bool(set.intersection(*(set(_slabs(window, loop)) for window in windows)))


def _slabs(window: Window, loop: Loop) -> Iterator[tuple[int, int, int]]:
    for length, start, stride in zip(window.shape, window.starts, window.strides, strict=True):
        if start.terms == ((loop, 1),) and stride and size_of(length) <= loop.tile:
            yield window.offset, start.constant, stride


def _overlaps_itself(operand: Operand) -> bool:
    reach = 1
    for stride, size in sorted(zip(operand.strides, operand.shape, strict=True)):
        if size > 1 and stride < reach:
            return True
        reach += (size - 1) * stride
    return False
