"""Turns a graph into actions over buffers.

It works back from the stores. A value is made in the layout that its user asks for, at the place where the kernel
defined it, so a transposed load costs nothing and what no store needs is left out.
"""

from collections import defaultdict
from collections.abc import Sequence

from attrs import evolve

from togsim_graph_ir import Expr, TemplateResult, intern, postorder
from togsim_ir.axis import Position
from togsim_ir.transfer import Direction
from togsim_tile import graph
from togsim_tile.graph import Cell, Const, Load, Node, Product, Read, Reduce, Repeat, Step, Store, View, Write
from togsim_tile.lowering.actions import Action, Looped
from togsim_tile.lowering.analysis import Analysis
from togsim_tile.lowering.buffers import Buffer, Seen
from togsim_tile.lowering.layout import Layout, dims_of, long_dims
from togsim_tile.lowering.matmul import Multiply
from togsim_tile.lowering.moves import AwaitStores, Move
from togsim_tile.lowering.sweeps import Sweep, Terms
from togsim_tile.lowering.terms import Reduction, computed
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

    def __init__(self, kernel: graph.Graph, analysis: Analysis, overlaps: bool) -> None:
        self.workspaces: list[graph.Parameter] = []
        self.analysis, self.overlaps = analysis, overlaps
        self._made: dict[object, Buffer] = {}
        # The actions of each statement, which for a loop come before it; and the loads that each loop prefetches.
        self._actions: dict[graph.Statement, list[Action]] = defaultdict(list)
        self._prefetched: dict[Repeat, list[Move]] = defaultdict(list)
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
            if isinstance(statement, Repeat) and (inner := self._arranged(statement.body)):
                body.append(Looped(statement.loop, inner, self._prefetched[statement]))
        return body

    def _store(self, store: Store) -> None:
        (value, *offsets), shape = store.operands, store.window.shape
        layout = self.analysis.following(store) or Layout.natural(shape)
        staged = Buffer(shape, layout, value.dtype, store.source)
        self._fill(store, staged, value)
        self._stored[store.window.parameter].append(staged)
        move = Move(Direction.STORE, store.window, staged, store.source, self._offsets(store, offsets, staged))
        self._actions[store].append(evolve(move, accumulates=store.accumulates, drains=True))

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
        rank, depth = len(product.shape), size_of(product.operands[1].shape[-2])
        factors = [_through_views(factor, _own_axes(factor.shape)) for factor in product.operands]
        inputs, weights = (
            Seen(self._buffer(n, _pulled(Layout(rank - 2, rank - 1), axes)), axes) for n, axes in factors
        )
        return Multiply(inputs, weights, sums, depth, product.source)

    def _fill(self, step: Step, buffer: Buffer, value: Node, computes: bool = False) -> None:
        terms = Terms(buffer.shape, buffer.layout)
        expression = self._term(value, _own_axes(value.shape), terms, computes)
        self._actions[step].append(Sweep(terms, expression, buffer, step.source))

    def _term(self, node: Node, axes: Axes, terms: Terms, computes: bool = False) -> Expr:
        """The node's axis i is the pass's `axes[i]`. `computes` is for the value whose own buffer is being filled."""
        node, axes = _through_views(node, axes)
        if (node, axes) not in terms.known:
            dims = [None if axis is None else dims_of(terms.shape)[axis] for axis in axes]
            value: Expr
            if (node in self.analysis.kept and not computes) or isinstance(node, Read):
                own = _pulled(terms.layout, axes)
                buffer = self._cell(node.cell) if isinstance(node, Read) and computes else self._buffer(node, own)
                varies = frozenset(filter(None, dims))
                value = intern(TemplateResult(dtype=node.dtype.computed_as, number=len(terms.leaves), varies=varies))
                terms.leaves[value] = Seen(buffer, axes)
            else:
                value = computed(node, dims, [self._term(operand, axes, terms) for operand in node.operands])
            terms.known[node, axes] = value
            for each in postorder([value], terms.sources.__contains__):
                terms.sources.setdefault(each, node.source)
        return terms.known[node, axes]

    def _reduce(self, node: Reduce, buffer: Buffer) -> None:
        assert node.op.primitive is not None
        (operand,) = node.operands
        terms = Terms(operand.shape, self.analysis.suited(operand))
        reduction = Reduction(
            dtype=node.dtype,
            operands=(self._term(operand, _own_axes(operand.shape), terms),),
            primitive=node.op.primitive,
            over=frozenset({dims_of(operand.shape)[node.axis]}),
            varies=long_dims(node.shape),
        )
        self._actions[node].append(Sweep(terms, reduction, buffer, node.source))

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
            self._reduce(node, buffer)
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
        if node.operands or window.parameter.is_output or not self.overlaps:
            move = Move(Direction.LOAD, window, buffer, node.source, self._offsets(node, node.operands, buffer))
            self._actions[node] += [AwaitStores(self._stored[window.parameter], node.source), move]
            return buffer
        # Loops that do not move the tile do not load it again.
        moving = nest[: max((depth for depth, each in enumerate(nest, 1) if each.loop in window.loops), default=0)]
        key = window, layout, nest[:1] or node
        if key not in self._made:
            self._made[key], move = buffer, Move(Direction.LOAD, window, buffer, node.source)
            if moving:
                self._prefetched[moving[-1]].append(move)
            else:
                self._actions[nest[0] if nest else node].append(move)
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
