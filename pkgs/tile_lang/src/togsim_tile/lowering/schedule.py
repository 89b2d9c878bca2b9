"""Turns a graph into actions over buffers.

It works back from the stores. A value is made in the layout that its user asks for, at the place where the kernel
defined it, so a transposed load costs nothing and what no store needs is left out.
"""

from collections import defaultdict
from collections.abc import Sequence

from attrs import evolve

from togsim_ir import Loop
from togsim_ir.axis import Position
from togsim_ir.transfer import Direction
from togsim_target import Error, Target
from togsim_tile import graph
from togsim_tile.graph import Cell, Const, Load, Node, Product, Read, Reduce, Repeat, Step, Store, View, Write
from togsim_tile.lowering.analysis import Analysis
from togsim_tile.lowering.buffers import Action, Buffer, Looped, Seen
from togsim_tile.lowering.layout import Layout
from togsim_tile.lowering.matmul import Multiply
from togsim_tile.lowering.moves import Ahead, AwaitStores, Move
from togsim_tile.lowering.sweeps import Sweep
from togsim_tile.lowering.terms import Term
from togsim_tile.shapes import Shape, size_of

type Axes = tuple[int | None, ...]


def _own_axes(shape: Shape) -> Axes:
    return tuple(None if length == 1 else axis for axis, length in enumerate(shape))


def _through_views(node: Node, axes: Axes) -> tuple[Node, Axes]:
    while isinstance(node, View):
        outer = dict(zip(node.axes, axes, strict=True))
        (node,) = node.operands
        axes = tuple(outer.get(axis) for axis in range(len(node.shape)))
    return node, tuple(None if length == 1 else axis for axis, length in zip(axes, node.shape, strict=True))


def _pulled(layout: Layout, axes: Axes) -> Layout:
    """A user's layout, in the axes of a value that it sees through `axes`."""
    return Layout(
        *(axes.index(axis) if axis is not None and axis in axes else None for axis in (layout.row, layout.lane))
    )


class Schedule:
    """If it `overlaps`, inputs are loaded a trip ahead and stores drain meanwhile, each through two copies of a buffer.

    `workspaces` are the DRAM buffers through which computed tiles change their layout.
    """

    def __init__(self, kernel: graph.Graph, analysis: Analysis, target: Target, overlaps: bool) -> None:
        self.workspaces: list[graph.Parameter] = []
        self.analysis, self._target, self._overlaps = analysis, target, overlaps
        self._made: dict[object, Buffer] = {}
        # The actions of each statement, which for a loop come before it; and those that start each trip of a loop.
        self._actions: dict[graph.Statement, list[Action]] = defaultdict(list)
        self._heads: dict[Repeat, list[Action]] = defaultdict(list)
        self._stored: dict[graph.Parameter, list[Buffer]] = defaultdict(list)
        in_place = {analysis.added_product(step) for step in analysis.nests if isinstance(step, Write)}
        for step in analysis.nests:
            if isinstance(step, Store):
                self._store(step)
            elif isinstance(step, Write):
                self._write(step)
            elif step in analysis.kept and analysis.home(step) and step not in in_place:
                # In the kernel's order, so that no chain of them is made by recursion.
                self._buffer(step, analysis.suited(step))
        self.body = self._arranged(kernel.body)

    def _arranged(self, statements: Sequence[graph.Statement]) -> list[Action | Looped]:
        body: list[Action | Looped] = []
        for statement in statements:
            body += self._actions[statement]
            if isinstance(statement, Repeat) and (inner := [*self._heads[statement], *self._arranged(statement.body)]):
                body.append(Looped(statement.loop, inner))
        return body

    def _loops(self, nest: graph.Nest) -> tuple[Loop, ...]:
        return tuple(repeat.loop for repeat in nest) if self._overlaps else ()

    def _store(self, store: Store) -> None:
        (value, *offsets), shape = store.operands, store.window.shape
        layout = self.analysis.following(store) or Layout.natural(shape)
        staged = Buffer(shape, layout, value.dtype, store.source, self._loops(self.analysis.nests[store]))
        self._fill(store, staged, value)
        self._stored[store.window.parameter].append(staged)
        move = Move(Direction.STORE, store.window, staged, store.source, self._offsets(store, offsets, staged))
        self._actions[store].append(evolve(move, accumulates=store.accumulates))

    def _offsets(self, step: Step, offsets: Sequence[Node], data: Buffer) -> Buffer | None:
        for node in offsets:
            buffer = Buffer(node.shape, data.layout.within(node.shape), node.dtype, step.source, addresses=data)
            self._fill(step, buffer, node)
            return buffer
        return None

    def _cell(self, cell: Cell) -> Buffer:
        return self._made.setdefault(cell, Buffer(cell.shape, self.analysis.cells[cell], cell.dtype, cell.source))

    def _write(self, write: Write) -> None:
        cell, product = self._cell(write.cell), self.analysis.added_product(write)
        multiply = product and self._multiply(product, cell)
        if multiply and cell not in (multiply.inputs.buffer, multiply.weights.buffer):
            self._actions[write].append(multiply)
        else:
            self._fill(write, cell, write.operands[0])

    def _multiply(self, product: Product, sums: Buffer) -> Multiply:
        target, rank = self._target, len(product.shape)
        depth, columns = (size_of(length) for length in product.operands[1].shape[-2:])
        for what, size, side in (("rows", depth, target.sa_rows), ("columns", columns, target.sa_cols)):
            if size > side < target.lanes:
                raise Error(
                    f"{product.source}: the right factor has {size} {what}, and the arrays of target {target.name} "
                    f"reach only the first {side} lanes. Use a block of at most {side} for that axis"
                )
        factors = [_through_views(factor, _own_axes(factor.shape)) for factor in product.operands]
        inputs, weights = (
            Seen(self._buffer(n, _pulled(Layout(rank - 2, rank - 1), axes)), axes) for n, axes in factors
        )
        return Multiply(inputs, weights, sums, depth, product.source)

    def _fill(self, step: Step, buffer: Buffer, value: Node, computes: bool = False) -> None:
        term = self._term(value, _own_axes(value.shape), buffer.layout, {}, computes)
        self._actions[step].append(Sweep(buffer.shape, buffer.layout, term, buffer, step.source))

    def _term(self, node: Node, axes: Axes, layout: Layout, seen: dict[object, Term], computes: bool = False) -> Term:
        """`computes` is for the value whose own buffer is being filled."""
        node, axes = _through_views(node, axes)
        if (node, axes) not in seen:
            if (node in self.analysis.kept and not computes) or isinstance(node, Read):
                own = _pulled(layout, axes)
                buffer = self._cell(node.cell) if isinstance(node, Read) and computes else self._buffer(node, own)
                seen[node, axes] = Term(node, axes, buffer=buffer)
            else:
                operands = tuple(self._term(operand, axes, layout, seen) for operand in node.operands)
                seen[node, axes] = Term(node, axes, operands)
        return seen[node, axes]

    def _buffer(self, node: Node, layout: Layout) -> Buffer:
        if (node, layout) not in self._made:
            self._made[node, layout] = self._make(node, layout)
        return self._made[node, layout]

    def _make(self, node: Node, layout: Layout) -> Buffer:
        analysis, home = self.analysis, self.analysis.home(node)
        if isinstance(node, Load):
            return self._load(node, layout)
        if home not in (None, layout) and (node in analysis.kept or isinstance(node, Read)):
            return self._rearranged(node, self._buffer(node, analysis.suited(node)), layout)
        if isinstance(node, Read) and node not in analysis.kept:
            return self._cell(node.cell)
        buffer = Buffer(node.shape, layout, node.dtype, node.source)
        if isinstance(node, Reduce):
            (operand,) = node.operands
            term = self._term(operand, _own_axes(operand.shape), analysis.suited(operand), {})
            self._actions[node].append(Sweep(operand.shape, analysis.suited(operand), term, buffer, node.source, node))
        elif isinstance(node, Product):
            zero = Const(
                number=node.number, source=node.source, shape=(1,) * len(node.shape), dtype=node.dtype, value=0
            )
            self._fill(node, buffer, zero)
            self._actions[node].append(self._multiply(node, buffer))
        else:
            self._fill(node, buffer, node, computes=True)
        return buffer

    def _load(self, node: Load, layout: Layout) -> Buffer:
        window, nest = node.window, self.analysis.nests[node]
        buffer = Buffer(node.shape, layout, node.dtype, node.source, is_loaded=True)
        if node.operands or window.parameter.is_output or not self._overlaps:
            move = Move(Direction.LOAD, window, buffer, node.source, self._offsets(node, node.operands, buffer))
            self._actions[node] += [AwaitStores(self._stored[window.parameter], node.source), move]
            return buffer
        # Loops that do not move the tile do not load it again.
        moving = nest[: max((depth for depth, each in enumerate(nest, 1) if each.loop in window.loops), default=0)]
        key = window, layout, nest[:1] or node
        if key not in self._made:
            self._made[key] = evolve(buffer, alternates=self._loops(moving))
            move = Move(Direction.LOAD, window, self._made[key], node.source)
            self._actions[nest[0] if nest else node].append(Ahead(move, first=True))
            if moving:
                self._heads[moving[-1]].append(Ahead(move, first=False))
        return self._made[key]

    def _rearranged(self, node: Node, old: Buffer, layout: Layout) -> Buffer:
        """Only the DMA engine moves whole tiles across the lanes, so the value goes to DRAM and back."""
        sizes = tuple(map(size_of, node.shape))
        operand = graph.Operand.contiguous(node.dtype, sizes)
        workspace = graph.Parameter(f"workspace {len(self.workspaces)}", operand, is_output=True)
        self.workspaces.append(workspace)
        window = graph.Window(workspace, sizes, 0, (Position(),) * len(sizes), operand.strides)
        new = Buffer(node.shape, layout, node.dtype, node.source, is_loaded=True)
        self._actions[node] += [
            Move(Direction.STORE, window, old, node.source),
            AwaitStores([old], node.source),
            Move(Direction.LOAD, window, new, node.source),
        ]
        return new
