"""The pass that keeps a kernel from reading what it has already overwritten."""

from attrs import evolve, frozen

from togsim_graph_ir import Dim, Expr, Graph, Group, Load, Operand, Step, Store, as_index, fresh_name, intern, load
from togsim_graph_passes.base import GraphPass


@frozen
class CopyAliasedInputs(GraphPass):
    """Afterwards a group that would load what another of its tiles stores loads from a copy instead."""

    name = "copy_aliased_inputs"

    def rewrite(self, graph: Graph) -> Graph:
        buffers, steps = dict(graph.buffers), list[Step]()
        for step in graph.steps:
            for name in sorted(step.overlapping_reads) if isinstance(step, Group) else ():
                assert isinstance(step, Group)
                copy = fresh_name(f"{name}_copy", buffers)
                buffers[copy] = buffer = buffers[name]
                dim = Dim.fresh(buffer.elements)
                store = Store(copy, buffer.dtype, as_index(dim), load(name, buffer.dtype, as_index(dim)))
                steps.append(Group((dim,), (), (store,), origin=evolve(step.origin, vector_macs=0)))
                step = _reading(copy, name, step)
            steps.append(step)
        return evolve(graph, buffers=buffers, steps=tuple(steps))


def _reading(copy: str, original: str, group: Group) -> Group:
    def redirect(node: Expr) -> Expr:
        return intern(evolve(node, buffer=copy)) if isinstance(node, Load) and node.buffer == original else node

    template = group.template and group.template.relocated(
        {dim: dim for dim in group.every_dim}, {original: Operand(copy)}
    )
    return evolve(group.rewritten({}, redirect), template=template)
