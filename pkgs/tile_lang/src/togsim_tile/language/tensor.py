"""Tensors in DRAM. Indexing one loads a tile, and assigning to an output stores it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from numbers import Integral
from typing import Any

from attrs import field, frozen

from togsim_ir.axis import Position
from togsim_target import DType
from togsim_tile.graph import Checked, Load, Node, Parameter, Store, Window
from togsim_tile.language import values
from togsim_tile.language.loops import Span, whole
from togsim_tile.language.recording import current, make, refusal
from togsim_tile.language.tile import Tile, TileLike, spelled_out, value_of
from togsim_tile.shapes import Length
from togsim_tile.table import OPS


@frozen
class _Run:
    """One axis of a window."""

    length: Length
    start: Position = field(factory=Position)
    stride: int = 0


@frozen
class _Place:
    """What an index names. It has `offsets` if it gathers or scatters."""

    window: Window
    offsets: tuple[Node, ...]


class Tensor:
    """An input of a kernel."""

    def __init__(self, parameter: Parameter) -> None:
        self._parameter = parameter

    @property
    def shape(self) -> tuple[int, ...]:
        return self._parameter.operand.shape

    @property
    def dtype(self) -> DType:
        return self._parameter.operand.dtype

    def __getitem__(self, index: object) -> Tile:
        return Tile(self._load(self._place(index)))

    def __setitem__(self, index: object, value: TileLike) -> None:
        name = self._parameter.name
        raise refusal(f"this stores to `{name}`, which is an input; declare it as `{name}: tl.Out`")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.shape}, {self.dtype.value})"

    def _load(self, place: _Place) -> Load:
        return make(Load, shape=place.window.shape, dtype=self.dtype, operands=place.offsets, window=place.window)

    def _place(self, index: object) -> _Place:
        operand, axes = self._parameter.operand, iter(range(len(self.shape)))
        runs: list[_Run] = []
        picks: list[tuple[int, int, Node]] = []
        offset = operand.offset
        for entry in spelled_out(index, len(self.shape)):
            if entry is None:
                runs.append(_Run(1))
            elif isinstance(entry, Tile):
                picks.append((len(runs), next(axes), entry.node()))
            else:
                first, run = self._run(entry, axis := next(axes))
                offset += first * operand.strides[axis]
                runs += run
        offsets: tuple[Node, ...] = ()
        if picks:
            # As in NumPy, index tiles that stand apart put their axes first.
            before = picks[0][0] if picks[0][0] == picks[-1][0] else 0
            summed = self._offsets([(axis, node) for _, axis, node in picks])
            placed = [*[None] * before, *range(len(summed.shape)), *[None] * (len(runs) - before)]
            runs[before:before] = map(_Run, summed.shape)
            offsets = (values.view(summed, placed),)
        shape, starts = tuple(run.length for run in runs), tuple(run.start for run in runs)
        window = Window(self._parameter, shape, offset, starts, tuple(run.stride for run in runs))
        return _Place(window, offsets)

    def _run(self, entry: Any, axis: int) -> tuple[int, list[_Run]]:
        """The first position that an entry names, and the axis that it leaves."""
        size, stride = self.shape[axis], self._parameter.operand.strides[axis]
        where = f"axis {axis} of `{self._parameter.name}`, whose shape is {self.shape}"
        if isinstance(entry, Span):
            if entry.shift < 0 or entry.stop + entry.shift > size:
                raise refusal(
                    f"the shapes disagree: this loop covers positions {entry.shift} to {entry.stop + entry.shift - 1} "
                    f"of {where}. Loop over an extent that it has"
                )
            return entry.shift, [_Run(entry.length, entry.start, stride)]
        if isinstance(entry, slice):
            parts = (entry.start, entry.stop, entry.step)
            bounds = [None if part is None else whole(part, "a slice's bound", least=None) for part in parts]
            positions = range(0) if bounds[2] == 0 else range(size)[slice(*bounds)]
            if not positions:
                raise refusal(f"this slice takes nothing from {where}; a tile cannot be empty")
            return positions.start, [_Run(len(positions), Position(), stride * positions.step)]
        if not isinstance(entry, Integral) or isinstance(entry, bool):
            raise refusal(f"an index is a span, a slice, a whole number or an integer tile, and this is {entry!r:.60}")
        if not -size <= int(entry) < size:
            raise refusal(f"index {entry} is outside {where}")
        return int(entry) % size, []

    def _offsets(self, picks: Sequence[tuple[int, Node]]) -> Node:
        operand, name = self._parameter.operand, self._parameter.name
        dtype = DType.I32 if max(operand.elements, *operand.shape) < 1 << 31 else DType.I64
        terms = []
        for axis, node in picks:
            if node.dtype.is_float or node.dtype is DType.BOOL:
                raise refusal(f"an index tile must hold integers, and this is {node.dtype.value}; use .astype(tl.i32)")
            index = make(Checked, shape=node.shape, dtype=dtype, operands=(node,), bound=self.shape[axis], tensor=name)
            terms.append(
                index if operand.strides[axis] == 1 else values.apply(OPS["mul"], index, operand.strides[axis])
            )
        return reduce(lambda total, term: values.apply(OPS["add"], total, term), terms)


class _Loaded(Tile):
    """A tile of an output. `out[index] += value` loads one, adds to it, and stores it with the very same `index`."""

    def __init__(self, node: Node, load: Load, index: object, added: values.Value | None = None) -> None:
        super().__init__(node)
        self.load, self.index, self.added = load, index, added

    def __iadd__(self, other: TileLike) -> Tile:
        added = value_of(other)
        total = values.apply(OPS["add"], self.node(), added)
        return _Loaded(total, self.load, self.index, added) if self.added is None else Tile(total)


class Out(Tensor):
    """An output of a kernel. What no store reaches keeps its value, and `+=` adds in DRAM."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        self._since_store: set[Load] = set()

    def __getitem__(self, index: object) -> Tile:
        load = self._load(self._place(index))
        self._since_store.add(load)
        return _Loaded(load, load, index)

    def __setitem__(self, index: object, value: TileLike) -> None:
        place, added = self._place(index), self._addend(index, value)
        self._since_store.clear()
        stored = values.fitted(value_of(value) if added is None else added, place.window.shape, self.dtype)
        make(Store, window=place.window, operands=(stored, *place.offsets), accumulates=added is not None)

    def _addend(self, index: object, value: TileLike) -> values.Value | None:
        """What the value adds to this place as it is now; None if it is anything else."""
        if not isinstance(value, _Loaded) or value.index is not index or value.added is None:
            return None
        if value.load not in self._since_store or value.load not in current().blocks[-1].made:
            return None
        if self.dtype is DType.BOOL or value.dtype.is_float != self.dtype.is_float:
            raise refusal(
                f"`+=` cannot add {value.dtype.value} to `{self._parameter.name}`, which holds {self.dtype.value}; "
                "give it numbers of that kind, or cast the value with .astype"
            )
        return value.added
