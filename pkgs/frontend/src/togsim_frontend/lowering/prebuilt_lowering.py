"""Lowers the operators of `togsim_frontend.prebuilt`."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from togsim_graph_ir import as_index, const, linear
from togsim_graph_ir import Dim
from togsim_graph_ir import Group, Store
from togsim_graph_ir import View, Workspace
from togsim_frontend.prebuilt import PREBUILT
from togsim_frontend.lowering.own_operator import own_results


def _packet(node: Any) -> Any:
    return getattr(getattr(node, "target", None), "overloadpacket", None)


def _is_blank(node: Any) -> bool:
    """Whether it comes from torch.empty or one of its relatives."""
    name = getattr(_packet(node), "__name__", "")
    return _is_blank(node.args[0]) if name == "permute" else "empty" in name.split("_")


def _copy(source: View, result: View) -> Group:
    dims = tuple(map(Dim.fresh, result.sizes))
    return Group(dims, (), (result.store(dims, source.load(dims)),))


def _lower(node: torch.fx.Node, *arguments: Any) -> list[Any]:
    prebuild, written = PREBUILT[_packet(node)]
    read = [place for place in range(len(arguments)) if place not in written or not _is_blank(node.args[place])]

    def build(workspace: Workspace, *tensors: View) -> list[Group]:
        results, given = (
            dict(zip(written, tensors, strict=False)),
            dict(zip(read, tensors[len(written) :], strict=True)),
        )
        launch = prebuild(workspace, [(given | results)[place] for place in range(len(arguments))])
        copies = [_copy(given[place], out) for place, out in results.items() if place in given and 0 not in out.sizes]
        # These stand for whatever the launch writes. A group that scatters is never fused.
        stores = (
            Store(out.buffer, out.dtype, as_index(linear([])), const(0, out.dtype), True) for out in results.values()
        )
        return [*copies, Group((), (), tuple(stores), prebuilt=launch)]

    kinds = [(result.shape, result.dtype) for result in node.meta["val"]]
    return own_results(build, [arguments[place] for place in read], kinds)


def _returns_in_place(node: torch.fx.Node) -> bool:
    """Whether it copies an operator's result to a tensor that is laid out alike, so that the result can be that."""
    source = node.args[1] if _packet(node) is torch.ops.aten.copy else None
    if not isinstance(source, torch.fx.Node) or source.target is not operator.getitem:
        return False
    one, other = ((each.shape, each.stride(), each.dtype) for each in (node.meta["val"], source.meta["val"]))
    return _packet(source.args[0]) in PREBUILT and one == other


def prebuilt_lowering(node: torch.fx.Node) -> Callable[..., Any] | None:
    if _packet(node) in PREBUILT:
        return partial(_lower, node)
    return (lambda _, result, *rest, **options: result) if _returns_in_place(node) else None
