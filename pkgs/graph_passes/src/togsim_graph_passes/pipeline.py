"""From a captured graph to a program."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

import torch
from attrs import evolve

from togsim_frontend.codegen.search import Pins
from togsim_frontend.kernels import Kernels
from togsim_frontend.loops.algebra import as_index, load
from togsim_frontend.loops.expr import Dim, Expr, Load, intern
from togsim_frontend.loops.fusion import fuse, fuse_reduction_epilogues, without_dead_stores
from togsim_frontend.loops.group import Group, Store
from togsim_frontend.loops.prologue import fuse_prologues
from togsim_frontend.loops.recompute import recomputed
from togsim_frontend.loops.reshape import simplified
from togsim_frontend.loops.split_depth import split_depth
from togsim_frontend.loops.templates import Contraction
from togsim_frontend.mapping.file import read_mappings
from togsim_frontend.mapping.generic import Lineages
from togsim_frontend.mapping.tuning import Measure, tuned
from togsim_frontend.mapping.xla import under_profile
from togsim_frontend.program import Buffer, Program, View
from togsim_frontend.torch_private.graph import Family
from togsim_frontend.torch_private.reader import LoopGraph, read_graph
from togsim_frontend.torch_private.recorder import dtype_of, torch_dtype
from togsim_target import Error, Target

# The numbers of parts that a depth may be cut into.
_SPLITS = (2, 4, 8)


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


def _fitting(groups: Sequence[Group], kept: Collection[str], kernels: Kernels, starts: set[str]) -> list[Group]:
    """Fuses, and cuts in half any chain whose operands overflow the scratchpad, adding each cut to `starts`."""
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
    fused = _fitting(
        recomputed(groups, kept, target) if target.codegen_profile == "xla" else groups, kept, kernels, set()
    )
    if target.optimizes("prologue"):
        fused = fuse_prologues(fused, kept, kernels.estimate)
    if target.optimizes("reduction_epilogue"):
        fused = fuse_reduction_epilogues(fused, kept, target, kernels.estimate)
    return fused


def _shared_out(groups: Sequence[Group], buffers: dict[str, Buffer], kernels: Kernels) -> Iterator[Group]:
    """Splits the depth of a product for the cores, where that is faster than dealing out its output alone."""
    cores = kernels.target.kernel_cores
    for group in groups:
        ways: list[Sequence[Group]] = [[group]]
        if cores > 1 and isinstance(work := group.template, Contraction) and not kernels.pinned_as(kernels.job(group)):
            for parts in sorted({min(cores, most) for most in _SPLITS}):
                name = f"partial_sums{len(buffers)}"
                elements = parts * math.prod(dim.extent for dim in work.output_dims)
                buffers[name] = Buffer(name, torch_dtype(work.sum_dtype), elements)
                ways += filter(None, [split_depth(group, parts, name)])
        yield from min(ways, key=lambda way: sum(map(kernels.estimate, way))) if len(ways) > 1 else [group]


def _unfused(graph: LoopGraph) -> tuple[list[Group], dict[str, Buffer], set[str]]:
    """The groups that are needed, the buffers, and those of them that outlive the graph."""
    buffers = dict(graph.buffers)
    kept = {*filter(None, graph.inputs), *(view.buffer for view in graph.outputs if isinstance(view, View))}
    kept |= graph.assertions
    return without_dead_stores([simplified(group) for group in _apart(graph.groups, buffers)], kept), buffers, kept


def _generic(groups: Sequence[Group], kept: Collection[str], kernels: Kernels, family: Family) -> list[Group]:
    """Only the fusions that no size decides, and each group with what earlier calls have settled about it."""
    target = kernels.target
    lineages: Lineages = family.memory.setdefault(target, Lineages())

    def chained(unfused: Sequence[Group], outliving: Collection[str]) -> list[Group]:
        chains = fuse(unfused, target, lineages.cuts) if target.optimizes("fusion") else unfused
        return without_dead_stores(chains, outliving)

    if lineages.is_new:
        _fitting(groups, kept, kernels, lineages.cuts)
        # Other sizes may be refused where these are not. Then every dimension counts as dynamic.
        with suppress(Error):
            if family.probe is not None:
                other, _, outliving = _unfused(
                    read_graph(family.probe.module, family.probe.example_inputs, target, True)
                )
                lineages.foresee(chained(other, outliving))
    fused = chained(groups, kept)
    kernels.lineages |= {group: lineages.of(number, group) for number, group in enumerate(fused) if not group.prebuilt}
    return fused


def compile_graph(
    module: torch.fx.GraphModule,
    example_inputs: Sequence[Any],
    target: Target,
    measure: Measure | None = None,
    family: Family | None = None,
) -> Program:
    """Takes a static-shape graph as AOTAutograd gives it, on fake CPU tensors. The module is left as it was.

    A target that asks for autotuning needs `measure`. Graphs of one `family` get the same kernels, as far as can be.
    """
    target = under_profile(target)
    graph = read_graph(module, example_inputs, target, generic=family is not None)
    groups, buffers, kept = _unfused(graph)
    kernels = Kernels(buffers, target, read_mappings(target), {name for group in groups for name in group.writes})
    follows = family is not None and target in family.memory
    if family is None:
        groups = list(_shared_out(_fused(groups, kept, kernels), buffers, kernels))
    else:
        groups = _generic(groups, kept, kernels, family)
    made = tuple(kernels.launch(number, group) for number, group in enumerate(groups))
    used = kept.union(*(launch.arguments for launch in made))
    constants = {name: tensor for name, tensor in graph.constants.items() if name in used}
    program = Program(
        {name: buffers[name] for name in buffers if name in used}, graph.inputs, constants, made, graph.outputs
    )
    if target.autotunes and not follows:
        if measure is None:
            raise Error("autotuning needs the timing engine: give compile_graph a `measure`, or use togsim.run")
        program = tuned(program, groups, kernels, measure)
    for group, launch in zip(groups, program.launches, strict=True):
        if group in kernels.lineages:
            kernels.lineages[group].mapping = cast("Pins", launch.mapping["parameters"])
    return program
