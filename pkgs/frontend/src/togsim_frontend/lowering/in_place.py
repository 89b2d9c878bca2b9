"""Turns an update of part of an input, such as a write to a KV cache, back into a write of that part alone.

AOTAutograd makes it a new tensor and a copy of all of that into the input.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import Graph, Node

aten = torch.ops.aten

_VIEW_OF = {aten.slice_scatter.default: aten.slice.Tensor, aten.select_scatter.default: aten.select.int}
_IN_PLACE = {
    aten.index_put.default: aten.index_put_.default,
    aten.scatter.src: aten.scatter_.src,
    aten.scatter.value: aten.scatter_.value,
    aten.scatter_add.default: aten.scatter_add_.default,
}
_UPDATES = {*_VIEW_OF, *_IN_PLACE}


def update_inputs_in_place(graph: Graph) -> None:
    for copy in graph.find_nodes(op="call_function", target=aten.copy_.default):
        if copy.args[0].op == "placeholder":
            _narrow(graph, copy, copy.graph.output_node())


def _narrow(graph: Graph, copy: Any, last: Node) -> None:
    """Afterwards the updates that lead to the copy's source write into its destination, as far as that is safe.

    Nodes up to `last` expect the destination's old contents.
    """
    destination, source = copy.args[:2]
    chain: list[Any] = []
    while isinstance(source, Node) and source.target in _UPDATES:
        chain.insert(0, source)
        source = source.args[0]
    if not _same_view(source, destination):
        return
    for update in chain:
        base = update.args[0]
        if not _is_last_use(base, update, copy, last) or is_returned(update):
            return
        if update.target in _IN_PLACE:
            with graph.inserting_before(update):
                write = graph.call_function(_IN_PLACE[update.target], update.args, update.kwargs)
            write.meta = dict(update.meta)
        else:
            write = _write_through_view(graph, update)
        update.replace_all_uses_with(base)
        graph.erase_node(update)
        if write.target is aten.copy_.default and len(write.all_input_nodes[-1].users) == 1:
            _narrow(graph, write, write)
    if chain:
        copy.replace_all_uses_with(destination)
        graph.erase_node(copy)


def _write_through_view(graph: Graph, update: Any) -> Any:
    base, values, *where = update.args
    view_op = _VIEW_OF[update.target]
    with graph.inserting_before(update):
        view = graph.call_function(view_op, (base, *where), update.kwargs)
        write = graph.call_function(aten.copy_.default, (view, values))
    traced = torch.fx.map_arg((view.args, view.kwargs), lambda node: node.meta["val"])
    view.meta = update.meta | {"val": view_op(*traced[0], **traced[1])}
    write.meta = dict(view.meta)
    return write


def _is_view(node: Node) -> bool:
    if node.op != "call_function":
        return False
    if isinstance(node.target, torch._ops.OpOverload):
        return node.target.is_view or node.target is aten._unsafe_view.default
    return any(map(_is_view, node.all_input_nodes[:1]))


def _same_view(a: Any, b: Any) -> bool:
    alike = isinstance(a, Node) and _is_view(a) and (a.target, a.args[1:], a.kwargs) == (b.target, b.args[1:], b.kwargs)
    return a is b or (alike and _same_view(a.args[0], b.args[0]))


def _aliases(node: Node) -> Iterator[Node]:
    yield node
    for user in filter(_is_view, node.users):
        yield from _aliases(user)


def _is_last_use(base: Any, update: Node, copy: Node, last: Node) -> bool:
    """Whether nothing reads the old contents during the update or after it."""
    while _is_view(base):
        base = base.args[0]
    aliases = set(_aliases(base))
    operands = {node for node in update.all_input_nodes if node is not update.args[0]}
    if operands & aliases or update.args[1] is update.args[0]:
        return False
    readers = {user for alias in aliases for user in alias.users} - aliases - {copy}
    return not any(update < reader <= last for reader in readers)


def is_returned(update: Node) -> bool:
    """A result must not be the input's memory, which the caller may overwrite."""
    return any(user.op == "output" for alias in _aliases(update) for user in alias.users)
