"""From a captured graph to a program."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import torch
from attrs import evolve

from togsim_frontend.kernels import Kernels
from togsim_frontend.loops.algebra import as_index, load
from togsim_frontend.loops.expr import Dim, Expr, Load, intern
from togsim_frontend.loops.fusion import fuse, fuse_reduction_epilogues, without_dead_stores
from togsim_frontend.loops.group import Group, Store
from togsim_frontend.loops.prologue import fuse_prologues
from togsim_frontend.loops.reshape import simplified
from togsim_frontend.program import Buffer, Program, View
from togsim_frontend.torch_private.reader import read_graph
from togsim_frontend.torch_private.recorder import dtype_of
from togsim_target import Target


def _apart(groups: Sequence[Group], buffers: dict[str, Buffer]) -> Iterator[Group]:
    """A group that would read what another of its tiles has written reads a copy instead."""
    for group in groups:
        copies = {name: f"{name}_copy{len(buffers)}" for name in sorted(group.overlapping_reads)}
        for name, copy in copies.items():
            buffers[copy] = evolve(buffers[name], name=copy)
            dtype, dim = dtype_of(buffers[name].dtype, group.origin), Dim.fresh(buffers[name].elements)
            store = Store(copy, dtype, as_index(dim), load(name, dtype, as_index(dim)))
            yield Group((dim,), (), (store,), origin=group.origin)

        def redirect(node: Expr, copies: Mapping[str, str] = copies) -> Expr:
            return intern(evolve(node, buffer=copies.get(node.buffer, node.buffer))) if isinstance(node, Load) else node

        yield group.rewritten({}, redirect) if copies else group


def _fitting(groups: Sequence[Group], kept: Collection[str], kernels: Kernels) -> list[Group]:
    """Fuses, and cuts in half any chain whose operands overflow the scratchpad."""
    starts: set[str] = set()
    while True:
        chains = fuse(groups, kernels.target, starts)
        fused = without_dead_stores(chains, kept)
        too_large = {name for group in fused if math.isinf(kernels.estimate(group)) for name in group.writes}
        cuts = {chain.writes[len(chain.writes) // 2] for chain in chains if too_large.intersection(chain.writes)}
        if cuts <= starts:
            return fused
        starts |= cuts


def _fused(groups: Sequence[Group], kept: Collection[str], kernels: Kernels) -> Sequence[Group]:
    target = kernels.target
    if not target.optimizes("fusion"):
        return groups
    fused = _fitting(groups, kept, kernels)
    if target.optimizes("prologue"):
        fused = fuse_prologues(fused, kept, kernels.estimate)
    if target.optimizes("reduction_epilogue"):
        fused = fuse_reduction_epilogues(fused, kept, target, kernels.estimate)
    return fused


def compile_graph(module: torch.fx.GraphModule, example_inputs: Sequence[Any], target: Target) -> Program:
    """Takes a static-shape graph as AOTAutograd gives it, on fake CPU tensors. The module is left as it was."""
    graph = read_graph(module, example_inputs, target)
    buffers = dict(graph.buffers)
    kept = {*filter(None, graph.inputs), *(view.buffer for view in graph.outputs if isinstance(view, View))}
    groups = without_dead_stores([simplified(group) for group in _apart(graph.groups, buffers)], kept)
    kernels = Kernels(buffers, target)
    made = tuple(kernels.launch(number, group) for number, group in enumerate(_fused(groups, kept, kernels)))
    used = kept.union(*(launch.arguments for launch in made))
    constants = {name: tensor for name, tensor in graph.constants.items() if name in used}
    return Program(
        {name: buffers[name] for name in buffers if name in used}, graph.inputs, constants, made, graph.outputs
    )
