"""Lowers the operators of `togsim_frontend.external`."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from togsim_frontend.external import EXTERNAL
from togsim_frontend.lowering.own_operator import own_results
from togsim_graph_ir import Dim, ExternalOp, Group, Step, View


def _packet(node: Any) -> Any:
    return getattr(getattr(node, "target", None), "overloadpacket", None)


def _is_blank(node: Any) -> bool:
    """Whether it comes from torch.empty or one of its relatives."""
    name = getattr(_packet(node), "__name__", "")
    return _is_blank(node.args[0]) if name == "permute" else "empty" in name.split("_")


def _copy(source: View, result: View) -> Group:
    dims = tuple(map(Dim.fresh, result.sizes))
    return Group(dims, (), (result.store(dims, source.load(dims)),))


def _lower(node: Any, tensors: Sequence[Any], name: str, outputs: Sequence[int]) -> list[Any]:
    read = [place for place, each in enumerate(node.args[0]) if place not in outputs or not _is_blank(each)]

    def build(*views: View) -> list[Step]:
        results, given = views[: len(outputs)], dict(zip(read, views[len(outputs) :], strict=True))
        pairs = zip(outputs, results, strict=True)
        copies = [_copy(given[place], out) for place, out in pairs if place in given and 0 not in out.sizes]
        operands = tuple(view for place, view in given.items() if place not in outputs)
        return [*copies, ExternalOp(results=results, operands=operands, name=name, outputs=tuple(outputs))]

    kinds = [(result.shape, result.dtype) for result in node.meta["val"]]
    return own_results(build, [tensors[place] for place in read], kinds)


def _returns_in_place(node: torch.fx.Node) -> bool:
    """Whether it copies an operator's result to a tensor that is laid out alike, so that the result can be that."""
    source = node.args[1] if _packet(node) is torch.ops.aten.copy else None
    if not isinstance(source, torch.fx.Node) or source.target is not operator.getitem:
        return False
    one, other = ((each.shape, each.stride(), each.dtype) for each in (node.meta["val"], source.meta["val"]))
    return _packet(source.args[0]) is EXTERNAL and one == other


def external_lowering(node: torch.fx.Node) -> Callable[..., Any] | None:
    if _packet(node) is EXTERNAL:
        return partial(_lower, node)
    return (lambda _, result, *rest, **options: result) if _returns_in_place(node) else None
