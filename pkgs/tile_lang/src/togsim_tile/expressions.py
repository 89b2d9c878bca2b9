"""Elementwise expressions in the tile language, outside any kernel: the patterns that an added instruction replaces."""

from collections.abc import Callable

from togsim_graph_ir import template_result
from togsim_ir.vectors import Vec
from togsim_loops.frame import Frame
from togsim_target import DType, Error
from togsim_tile.graph import Apply, Cast, Const, Node
from togsim_tile.language.recording import Block, make, recording
from togsim_tile.language.tile import Tile
from togsim_tile.lowering.terms import elementwise


def vector_function(function: Callable[..., Tile], sources: int, dtype: DType) -> Callable[..., Vec]:
    """What a function of tiles does to vectors. It is recorded now, so that its errors come now."""
    with recording(body := Block("")):
        variables = [make(Node, shape=(), dtype=dtype) for _ in range(sources)]
        result = function(*map(Tile, variables))
        root = result.node() if isinstance(result, Tile) else None
    needed = {root}
    for statement in reversed(body.statements):
        if statement in needed and isinstance(statement, Node):
            needed.update(statement.operands)
    nodes = [each for each in body.statements if each in needed and isinstance(each, Const | Apply | Cast)]
    if not isinstance(root, Apply | Cast) or root.dtype is not dtype or needed != {*variables, *nodes}:
        raise Error(f"a pattern must compute a tile of {dtype.value} from all of its arguments, by elementwise ops")

    values = {variable: template_result((), dtype, number) for number, variable in enumerate(variables)}
    for node in nodes:
        values[node] = elementwise(node, [values[operand] for operand in node.operands])
    return lambda *vectors: Frame.of_width(vectors[0].width).call(values[root], *vectors)
