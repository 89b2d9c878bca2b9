"""Which values get a buffer, and which layout suits each."""

import math
from collections import defaultdict
from collections.abc import Iterator

from togsim_target import Target
from togsim_tile.graph import (
    Apply,
    Cell,
    Const,
    Graph,
    Iota,
    Load,
    Nest,
    Node,
    Product,
    Read,
    Reduce,
    Step,
    Store,
    View,
    Write,
    walk,
)
from togsim_tile.lowering.layout import Layout
from togsim_tile.shapes import long_axes, size_of
from togsim_tile.table import OPS

# The longest chain of ops in one compute tile. It bounds Python's recursion and LLVM's time.
_DEEPEST = 64


class Analysis:
    """A value that is not `kept` in a buffer is computed in registers, by the one statement that uses it."""

    def __init__(self, graph: Graph, target: Target) -> None:
        self.nests: dict[Step, Nest] = dict(walk(graph.body))
        self.kept: set[Node] = set()
        self.users: dict[Node, set[Step]] = defaultdict(set)
        self.cells: dict[Cell, Layout] = {}
        self._target = target
        self._cuts: set[Node] = set()
        self._homes: dict[Node, Layout | None] = {}
        self._writes = [step for step in self.nests if isinstance(step, Write)]
        self._find_kept()
        self._find_layouts()

    def home(self, node: Node) -> Layout | None:
        """The layout that what it is made from dictates; None if any will do, as for a load."""
        return self._homes[node]

    def suited(self, node: Node) -> Layout:
        return self._homes[node] or Layout.natural(node.shape)

    def added_product(self, write: Write) -> Product | None:
        """The product, if the write only adds one to its accumulator and the arrays can do so in place."""
        (total,) = write.operands
        if not isinstance(total, Apply) or total.op is not OPS["add"] or total in self.kept:
            return None
        for read, product in (total.operands, total.operands[::-1]):
            if isinstance(read, Read) and read.cell is write.cell and isinstance(product, Product):
                fits = (product.shape, self.home(product)) == (write.cell.shape, self.cells[write.cell])
                alone = self.users[product] == {write} and self.nests[product] == self.nests[write]
                undisturbed = read not in self.kept and not any(self._writes_between(product.number, write.number))
                return product if fits and alone and undisturbed else None
        return None

    def _writes_between(self, after: int, before: int) -> Iterator[Write]:
        return (write for write in self._writes if after < write.number < before)

    def _find_kept(self) -> None:
        depths: dict[Step, int] = defaultdict(int)
        for step in reversed(self.nests):
            users: set[Step] = {step}
            if isinstance(step, Node):
                if not self.users[step]:
                    continue
                if depths[step] > _DEEPEST and isinstance(step, Apply):
                    self._cuts.add(step)
                if step in self._cuts or self._needs_buffer(step):
                    self.kept.add(step)
                    depths[step] = 0
                else:
                    users = self.users[step]
            for operand in step.operands:
                self.users[operand] |= users
                depths[operand] = max(depths[operand], depths[step] + 1)

    def _needs_buffer(self, node: Node) -> bool:
        if isinstance(node, Const | Iota | View):
            return False
        if isinstance(node, Read):
            return any(write.cell is node.cell for write in self._writes_between(node.number, self._last_use(node)))
        user, *others = self.users[node]
        return isinstance(node, Load | Reduce | Product) or bool(others) or self.nests[user] != self.nests[node]

    def _last_use(self, node: Node) -> int:
        """A user in a loop of its own uses it until that loop ends."""
        loops = [loop for user in self.users[node] for loop in self.nests[user] if loop not in self.nests[node]]
        return max([user.number for user in self.users[node]] + [loop.end + 1 for loop in loops])

    def _find_layouts(self) -> None:
        """An accumulator lies as the first value with a home that is written to it, which may follow from another's."""
        while self._settle_a_cell():
            pass
        for write in self._writes:
            self.cells.setdefault(write.cell, Layout.natural(write.cell.shape))
        self._settle_a_cell()

    def _settle_a_cell(self) -> bool:
        known = len(self.cells)
        for step in self.nests:
            if isinstance(step, Node):
                self._homes[step] = self._home(step)
            elif isinstance(step, Write) and step.cell not in self.cells and (layout := self.following(step)):
                self.cells[step.cell] = layout
        return len(self.cells) > known

    def _home(self, node: Node) -> Layout | None:
        match node:
            case Load():
                return None
            case Read():
                return self.cells.get(node.cell)
            case Reduce():
                return self.suited(node.operands[0]).within(node.shape)
            case Product():
                layout = Layout(len(node.shape) - 2, len(node.shape) - 1)
                repeated = layout.within(node.shape)
                # A narrow array repeats a single column in only some of the lanes.
                return repeated if self._target.sa_cols == self._target.lanes else Layout(repeated.row, layout.lane)
            case View():
                home, axes = self._homes[node.operands[0]], range(len(node.operands[0].shape))
                return home and home.mapped([node.axes.index(axis) if axis in node.axes else None for axis in axes])
        return self.following(node) or (Layout.natural(node.shape) if node in self._cuts else None)

    def following(self, step: Step) -> Layout | None:
        """The layout of an elementwise result that lets its largest operand stay as it lies."""
        shape = (step.cell if isinstance(step, Write) else step.window if isinstance(step, Store) else step).shape
        operands = step.operands if isinstance(step, Node) else step.operands[:1]
        for operand in sorted(operands, key=lambda each: -math.prod(map(size_of, each.shape))):
            if (home := self._homes[operand]) and long_axes(operand.shape):
                new_axes = [axis for axis in long_axes(shape) if operand.shape[axis] == 1]
                if layout := home.within(operand.shape).widened(new_axes):
                    return layout
        return None
