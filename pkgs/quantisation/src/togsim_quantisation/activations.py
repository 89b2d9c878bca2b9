"""Finds activations that are quantised or gathered, and at once dequantised for a matmul, and stores them narrow."""

from collections.abc import Sequence
from functools import partial

from attrs import evolve

from togsim_graph_ir import (
    Attention,
    Buffer,
    Cast,
    Expr,
    Graph,
    Group,
    Load,
    Step,
    Store,
    fresh_name,
    is_direct,
    load,
    postorder,
    rewrite,
    true,
)
from togsim_quantisation.producers import Producers
from togsim_target import ARRAY_TYPE_OF


def _whole_loads(value: Expr, group: Group, short_of: Expr | None = None) -> list[Load]:
    nodes = postorder([value], lambda node: node is short_of)
    return [node for node in nodes if isinstance(node, Load) and node.dims == frozenset(group.dims)]


def _quantisation(group: Group) -> Cast | None:
    """The last conversion to a byte, if it narrows something, and only scales and the like come after it."""
    (store,) = group.stores
    casts = (node for node in reversed(postorder([store.value])) if isinstance(node, Cast) and not node.bitwise)
    last = next(
        (
            each
            for each in casts
            if each.to in ARRAY_TYPE_OF and each.to.bytes == 1 and each.dims == frozenset(group.dims)
        ),
        None,
    )
    if last is None or store.dtype.bytes == 1 or _whole_loads(store.value, group, last):
        return None
    return last if last.source.is_float or sum(each.stored.bytes for each in _whole_loads(last, group)) > 1 else None


def _gathered(group: Group) -> Load | None:
    """The gather of bytes, such as the pages of a narrow cache, if the group dequantises them."""
    (store,) = group.stores
    codes = [each for each in _whole_loads(store.value, group) if each.stored.bytes == 1 < store.dtype.bytes]
    is_gather = len(codes) == 1 and codes[0].stored in ARRAY_TYPE_OF and not codes[0].index.is_affine
    return codes[0] if is_gather and codes[0].guard is true() else None


def with_stored_codes(graph: Graph) -> Graph:
    """Whatever else reads such an activation dequantises it anew."""
    producers, buffers, split = Producers(graph), dict(graph.buffers), dict[int, Sequence[Step]]()
    for number, step in enumerate(graph.steps):
        for operand in (
            step.template.operands if isinstance(step, Group) and step.template and step.template.macs else ()
        ):
            pieces = producers.pieces(operand.buffer, number)
            if len(pieces) != 1 or id(pieces[0]) in split:
                continue
            attends = isinstance(step, Group) and isinstance(step.template, Attention)
            if (codes := _quantisation(pieces[0]) or (_gathered(pieces[0]) if attends else None)) is None:
                continue
            dtype = codes.stored if isinstance(codes, Load) else codes.to
            piece, (store,), name = pieces[0], pieces[0].stores, fresh_name("quantised", buffers)
            buffers[name], stored = Buffer(dtype, buffers[store.buffer].elements), load(name, dtype, store.index)
            (value,) = rewrite([store.value], {}, partial(_replaced, codes, stored))
            first = evolve(piece, stores=(Store(name, dtype, store.index, codes),))
            split[id(piece)] = first, evolve(piece, stores=(evolve(store, value=value),))
    if not split:
        return graph
    graph = evolve(
        graph, buffers=buffers, steps=tuple(each for step in graph.steps for each in split.get(id(step), [step]))
    )
    names, producers = {last.writes[0] for _, last in split.values()}, Producers(graph)

    def dequantised(number: int, node: Expr) -> Expr:
        if not isinstance(node, Load) or node.buffer not in names or not is_direct(node):
            return node
        found = producers.expansion(node.buffer, node.stored, number, buffers[node.buffer].elements + 1)
        value = found.at(node.index, node.guard) if found else node
        return value if all(is_direct(each) for each in postorder([value]) if isinstance(each, Load)) else node

    steps = (
        step.rewritten({}, partial(dequantised, number))
        if isinstance(step, Group) and names.intersection(step.reads)
        else step
        for number, step in enumerate(graph.steps)
    )
    return evolve(graph, steps=tuple(steps))


def _replaced(old: Expr, new: Expr, node: Expr) -> Expr:
    return new if node is old else node
