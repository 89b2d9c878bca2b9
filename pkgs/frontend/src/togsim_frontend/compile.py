"""From a captured graph to a program."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from attrs import define, evolve, field

from togsim_frontend.codegen.kernel import DoesNotFit, KernelText, plan_kernel, write_kernel
from togsim_frontend.codegen.planner import Plan
from togsim_frontend.loops.algebra import as_index, load
from togsim_frontend.loops.expr import Dim, Expr, Load, intern
from togsim_frontend.loops.fusion import fuse, without_dead_stores
from togsim_frontend.loops.group import Group, Store
from togsim_frontend.loops.reshape import simplified
from togsim_frontend.program import Buffer, Launch, Program, View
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


@define
class _Kernels:
    """Makes launches. Equal work is planned once, and written once for each source line."""

    buffers: Mapping[str, Buffer]
    target: Target
    _plans: dict[object, Plan] = field(factory=dict)
    _texts: dict[tuple[Plan, str], KernelText] = field(factory=dict)

    def launch(self, number: int, group: Group) -> Launch:
        anonymous, names = group.anonymous()
        ops, source = group.origin.ops, group.origin.source
        arguments = {
            new: (dtype_of(self.buffers[old].dtype, group.origin), self.buffers[old].elements)
            for old, new in names.items()
        }
        key = anonymous, tuple(arguments.values())
        if key not in self._plans:
            self._plans[key] = plan_kernel(anonymous, arguments, self.target)
        plan = self._plans[key]
        if (plan, source) not in self._texts:
            self._texts[plan, source] = write_kernel(plan, arguments, self.target, source)
        text = self._texts[plan, source]
        return Launch(
            name=f"k{number}_{ops[0].strip('_') if ops else 'copy'}",
            mlir=text.mlir,
            located_mlir=text.located_mlir,
            arguments=tuple(names),
            written=frozenset(group.writes),
            ops=ops,
            source=source,
            macs=group.template.macs if group.template else 0,
            checks=text.checks,
        )


def compile_graph(module: torch.fx.GraphModule, example_inputs: Sequence[Any], target: Target) -> Program:
    """Takes a static-shape graph as AOTAutograd gives it, on fake CPU tensors. The module is left as it was."""
    graph = read_graph(module, example_inputs, target)
    buffers = dict(graph.buffers)
    kept = {*filter(None, graph.inputs), *(view.buffer for view in graph.outputs if isinstance(view, View))}
    groups = without_dead_stores([simplified(group) for group in _apart(graph.groups, buffers)], kept)
    kernels = _Kernels(buffers, target)

    def launches(groups: Sequence[Group]) -> tuple[Launch, ...]:
        return tuple(kernels.launch(number, group) for number, group in enumerate(groups))

    try:
        made = launches(without_dead_stores(fuse(groups, target), kept))
    except DoesNotFit:
        made = launches(groups)
    used = kept.union(*(launch.arguments for launch in made))
    constants = {name: tensor for name, tensor in graph.constants.items() if name in used}
    return Program(
        {name: buffers[name] for name in buffers if name in used}, graph.inputs, constants, made, graph.outputs
    )
