"""What running a kernel records: values, and the statements that order them.

The operands of an elementwise value have its rank, and differ from its shape only by unit axes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import field, frozen

from togsim_ir import Loop
from togsim_ir.axis import Position
from togsim_target import DType, Number
from togsim_tile.definition import Op
from togsim_tile.shapes import Shape


@frozen
class Operand:
    """A tensor, as far as the compiler needs to know it. Strides, and the offset in its buffer, count elements."""

    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @staticmethod
    def contiguous(dtype: DType, shape: Sequence[int]) -> Operand:
        strides = [1]
        for size in reversed(shape):
            strides.insert(0, strides[0] * size)
        return Operand(dtype, tuple(shape), tuple(strides[1:]))

    @property
    def elements(self) -> int:
        """From the start of its buffer to its last element."""
        reach = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return 0 if 0 in self.shape else self.offset + reach + 1


@frozen
class Parameter:
    """One of the kernel's DRAM buffers."""

    name: str
    operand: Operand
    is_output: bool


@frozen
class Window:
    """Coordinate c of axis i is `(starts[i] + c) * strides[i]` elements beyond `offset`."""

    parameter: Parameter
    shape: Shape
    offset: int
    starts: tuple[Position, ...]
    strides: tuple[int, ...]

    @property
    def loops(self) -> set[Loop]:
        return {loop for start in self.starts for loop, _ in start.terms}


@frozen(eq=False, repr=False, kw_only=True)
class Numbered:
    """Its number is its place in the order of the kernel, and `source` is the user's line."""

    number: int
    source: str

    def __repr__(self) -> str:
        return f"%{self.number}"


@frozen(eq=False, repr=False, kw_only=True)
class Node(Numbered):
    """A value, which never changes."""

    shape: Shape
    dtype: DType
    operands: tuple[Node, ...] = ()


@frozen(eq=False, repr=False, kw_only=True)
class Const(Node):
    value: Number


@frozen(eq=False, repr=False, kw_only=True)
class Iota(Node):
    """`start`, plus the coordinate along `axis`."""

    axis: int
    start: Position


@frozen(eq=False, repr=False, kw_only=True)
class Apply(Node):
    op: Op


@frozen(eq=False, repr=False, kw_only=True)
class Cast(Node):
    """Its operand in another type."""


@frozen(eq=False, repr=False, kw_only=True)
class Zeroed(Node):
    """Its operand, with zeros in the padding of `axis`."""

    axis: int


@frozen(eq=False, repr=False, kw_only=True)
class Checked(Node):
    """Its operand as an index into `bound` positions of a tensor: wrapped if negative, and trapped if outside."""

    bound: int
    tensor: str

    @property
    def complaint(self) -> str:
        return f"index {{value}} is out of range for an axis of `{self.tensor}` of size {{bound}}"


@frozen(eq=False, repr=False, kw_only=True)
class View(Node):
    """Axis i is its operand's `axes[i]`, or a new unit axis. Only unit axes are left out."""

    axes: tuple[int | None, ...]


@frozen(eq=False, repr=False, kw_only=True)
class Load(Node):
    """Its padding is zero. If it has an operand, that adds an offset to each element's place."""

    window: Window


@frozen(eq=False, repr=False, kw_only=True)
class Reduce(Node):
    """`axis` stays, as a unit axis."""

    op: Op
    axis: int


@frozen(eq=False, repr=False, kw_only=True)
class Product(Node):
    """Over the last two axes. Both factors are zero in the padding of the axis that is summed."""


@frozen(eq=False, repr=False, kw_only=True)
class Cell(Numbered):
    """An accumulator: the one thing in the scratchpad that changes."""

    shape: Shape
    dtype: DType


@frozen(eq=False, repr=False, kw_only=True)
class Read(Node):
    """What the cell holds at this point."""

    cell: Cell


@frozen(eq=False, repr=False, kw_only=True)
class Write(Numbered):
    cell: Cell
    operands: tuple[Node]


@frozen(eq=False, repr=False, kw_only=True)
class Store(Numbered):
    """The operands are the value and, for a scatter, the offsets."""

    window: Window
    operands: tuple[Node, ...]
    accumulates: bool


@frozen(eq=False, repr=False, kw_only=True)
class Repeat(Numbered):
    """`end` is the number of the last statement inside it."""

    loop: Loop
    body: Sequence[Statement]
    end: int


type Step = Node | Write | Store
type Statement = Step | Repeat
type Nest = tuple[Repeat, ...]


def walk(body: Sequence[Statement], nest: Nest = ()) -> Iterator[tuple[Step, Nest]]:
    """Every statement but the loops, in order, with the loops around it."""
    for statement in body:
        if isinstance(statement, Repeat):
            yield from walk(statement.body, (*nest, statement))
        else:
            yield statement, nest


@frozen
class Graph:
    """One call of a kernel. Equal graphs do the same: `log` spells out the body."""

    name: str
    source: str
    parameters: tuple[Parameter, ...]
    log: tuple[str, ...]
    body: Sequence[Statement] = field(eq=False)
