"""The pass that computes a mask of positions inside attention, instead of reading it."""

import math
from collections import Counter
from collections.abc import Mapping

from attrs import evolve, frozen

from togsim_graph_ir import (
    Apply,
    Attention,
    Cast,
    Expr,
    Graph,
    Group,
    Load,
    align,
    apply,
    band_of,
    cast,
    const,
    is_direct,
    value_of,
)
from togsim_graph_passes.base import GraphPass
from togsim_graph_passes.simplify import Simplify

_MOST_NODES = 40


@frozen
class InlineMasks(GraphPass):
    """Afterwards attention computes each mask that depends only on positions, and knows the band that it leaves."""

    name = "inline_masks"

    def rewrite(self, graph: Graph) -> Graph:
        writers = Counter(name for step in graph.steps for name in step.writes)
        masks = {
            name: step
            for step in graph.steps
            if isinstance(step, Group)
            and not (step.reads or step.reduced or step.template)
            and len(step.nodes) <= _MOST_NODES
            for name in step.writes
            if writers[name] == 1 and name not in graph.given
        }
        steps = tuple(_inlined(step, masks) if isinstance(step, Group) else step for step in graph.steps)
        return graph if steps == graph.steps else Simplify().rewrite(evolve(graph, steps=steps))


def _inlined(group: Group, masks: Mapping[str, Group]) -> Group:
    if not isinstance(work := group.template, Attention) or masks.keys().isdisjoint(group.reads):
        return group

    def computed(node: Expr) -> Expr:
        if isinstance(node, Load) and node.buffer in masks and is_direct(node):
            return _as_select(_value(node, masks[node.buffer]) or node)
        return _as_select(node)

    group = group.rewritten({}, computed)
    behind, ahead = band_of(dict(group.feeds)["scores"], work)
    return evolve(group, template=evolve(work, behind=behind, ahead=ahead))


def _value(load: Load, producer: Group) -> Expr | None:
    number, *others = (number for number, store in enumerate(producer.stores) if store.buffer == load.buffer)
    store = producer.stores[number]
    if others or store.scatters or not store.index.is_affine or store.index.constant != load.index.constant:
        return None
    matched = align(load.index.terms, store.index.terms)
    if matched is None or matched[0] or store.dtype is not load.stored:
        return None
    return cast(producer.substituted(matched[1]).stores[number].value, store.dtype)


def _as_select(node: Expr) -> Expr:
    """A mask that is added is 0 or minus infinity, which no rounding changes."""
    match node:
        case Cast(bitwise=False, operands=(inner,)) if inner.dtype is node.dtype and _condition(inner):
            return inner
        case Apply(primitive="add", operands=(score, mask)) if condition := _condition(mask):
            return apply("where", condition, score, const(-math.inf, node.dtype))
    return node


def _condition(mask: Expr) -> Expr | None:
    def number(node: Expr) -> float | None:
        return (
            number(node.operands[0])
            if isinstance(node, Cast) and not node.bitwise and node.to.is_float
            else value_of(node)
        )

    match mask:
        case Apply(primitive="where", operands=(condition, seen, hidden)) if (number(seen), number(hidden)) == (
            0,
            -math.inf,
        ):
            return condition
    return None
