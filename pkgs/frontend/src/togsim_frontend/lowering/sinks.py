"""Takes a softmax with a sink apart, so that the scores keep their shape and attention can be recognised.

A model appends the sink to each row of scores, takes the softmax, and drops the last probability. Afterwards the two
parts go through the same ops apart, and meet only in the reductions.
"""

import operator
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from togsim_frontend.lowering.in_place import is_returned

aten = torch.ops.aten

# For each reduction, the one that is made of either part, and the op that joins the two.
_REDUCTIONS: dict[Any, tuple[Any, Any]] = {
    aten.amax.default: (aten.amax.default, aten.maximum.default),
    aten.max.dim: (aten.amax.default, aten.maximum.default),
    aten.sum.dim_IntList: (aten.sum.dim_IntList, aten.add.Tensor),
}
_CASTS = (torch.ops.prims.convert_element_type.default, aten._to_copy.default)


def separate_sinks(graph: Graph) -> None:
    # A part has other strides than a slice of the whole.
    if not graph.find_nodes(op="call_function", target=aten.as_strided.default):
        for joined in graph.find_nodes(op="call_function", target=aten.cat.default):
            if _appends_one(joined) and (users := _users_of(joined)):
                _separate(joined, users)


def _shape(node: Node) -> tuple[int, ...]:
    return tuple(node.meta["val"].shape)


def _is_last(axis: Any, node: Node) -> bool:
    return axis in (-1, len(_shape(node)) - 1, [-1], [len(_shape(node)) - 1])


def _appends_one(joined: Any) -> bool:
    parts, *axis = joined.args
    alike = {each.meta["val"].dtype for each in (joined, *parts)}
    return (
        len(parts) == 2
        and _is_last(axis[0] if axis else 0, joined)
        and _shape(parts[1]) == (*_shape(parts[0])[:-1], 1)
        and len(alike) == 1
        and joined.meta["val"].is_floating_point()
    )


def _is_elementwise(node: Node) -> bool:
    tags = getattr(node.target, "tags", ())
    return node.target in _CASTS or (torch.Tag.pointwise in tags and not node.is_impure())


def _reduces_rows(node: Any) -> bool:
    takes_values = node.target is not aten.max.dim or all(
        user.target is operator.getitem and (user.args[1] == 0 or not user.users) for user in node.users
    )
    is_plain = len(node.args) == 3 and not node.kwargs and _is_last(node.args[1], node.args[0]) and node.args[2]
    return node.target in _REDUCTIONS and is_plain and takes_values


def _drops_the_last(node: Any) -> bool:
    return (
        node.target is aten.slice.Tensor
        and len(node.args) == 4
        and _is_last(node.args[1], node)
        and node.args[2] in (0, None)
        and _shape(node)[-1] == _shape(node.args[0])[-1] - 1
        and not is_returned(node)
    )


def _users_of(joined: Node) -> list[Node]:
    """All that see the joined rows, in order. There are none if one of them has to see them whole."""
    wide, users = {joined}, list[Node]()
    for node in joined.graph.nodes:
        if wide.isdisjoint(node.all_input_nodes):
            continue
        others = set(node.all_input_nodes) - wide
        if _is_elementwise(node) and all(_shape(each)[-1:] in ((), (1,)) for each in others):
            wide.add(node)
        elif not (_reduces_rows(node) or _drops_the_last(node)):
            return []
        users.append(node)
    return users if any(node.target in _REDUCTIONS for node in users) else []


def _separate(joined: Any, users: list[Any]) -> None:
    graph, parts = joined.graph, {joined: joined.args[0]}

    def call(like: Node, target: Any, *args: Any, **kwargs: Any) -> Node:
        with graph.inserting_before(like):
            node: Node = graph.call_function(target, args, kwargs)
        values, options = map_arg((args, kwargs), lambda each: each.meta["val"])
        node.meta = like.meta | {"val": target(*values, **options)}
        return node

    def on_part(node: Node, part: int) -> Node:
        args, kwargs = map_arg((node.args, node.kwargs), lambda each: parts[each][part] if each in parts else each)
        return call(node, node.target, *args, **kwargs)

    for node in users:
        if node.target in _REDUCTIONS:
            (reduction, join), (scores, sink) = _REDUCTIONS[node.target], parts[node.args[0]]
            result = call(node, join, call(node, reduction, scores, [-1], True), sink)
            for each in list(node.users) if node.target is aten.max.dim else [node]:
                each.replace_all_uses_with(result)
                if each is not node:
                    graph.erase_node(each)
        elif node.target is aten.slice.Tensor:
            node.replace_all_uses_with(parts[node.args[0]][0])
        else:
            parts[node] = [on_part(node, 0), on_part(node, 1)]
    for node in reversed([joined, *users]):
        graph.erase_node(node)
