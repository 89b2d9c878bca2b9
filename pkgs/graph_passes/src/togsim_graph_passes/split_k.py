"""The pass that cuts a matmul's K into parts for several cores, where its output is too small to share."""

import math
from functools import partial, reduce

from attrs import evolve, frozen

from togsim_graph_ir import (
    Buffer,
    Contraction,
    Dim,
    Expr,
    Graph,
    Group,
    Step,
    Store,
    TemplateResult,
    apply,
    fresh_name,
    linear,
    load,
    row_major,
    template_result,
)
from togsim_graph_passes.base import CostDrivenPass
from togsim_graph_passes.reshape import simplified

# The numbers of parts that K may be cut into.
_PARTS = (2, 4, 8)


def _split(group: Group, parts: int, buffer: str) -> tuple[Group, Group] | None:
    """A group that writes `parts` partial sums to the buffer, and one that adds them up and finishes the work.

    The second also multiplies the few rows of K that do not divide.
    """
    work = group.template
    if not isinstance(work, Contraction) or not (work.inputs and work.weights) or group.reduced or work.routing:
        return None
    k, dtype = work.k, work.accumulator_dtype
    each, left = divmod(k.dim.extent, parts)
    if not each or not work.format.is_plain:
        return None
    part = evolve(k, dim=Dim.fresh(parts), input_stride=each * k.input_stride, weight_stride=each * k.weight_stride)
    shared = evolve(work, batches=(part, *work.batches), k=evolve(k, dim=Dim.fresh(each)))
    dims = shared.output_dims
    store = Store(buffer, dtype, linear(row_major(dims)), template_result(dims, dtype))
    size = math.prod(dim.extent for dim in work.output_dims)
    sums = [load(buffer, dtype, linear(row_major(work.output_dims), number * size)) for number in range(parts)]

    def total(node: Expr) -> Expr:
        return (
            reduce(partial(apply, "add"), [*sums, node] if left else sums) if isinstance(node, TemplateResult) else node
        )

    rest = None
    if left:
        inputs = evolve(work.inputs, offset=work.inputs.offset + parts * part.input_stride)
        weights = evolve(work.weights, offset=work.weights.offset + parts * part.weight_stride)
        rest = evolve(work, inputs=inputs, weights=weights, k=evolve(k, dim=Dim.fresh(left)))
    finish = simplified(evolve(group.rewritten({}, total), template=rest))
    return Group(dims, (), (store,), shared, origin=group.origin), finish


@frozen
class SplitK(CostDrivenPass):
    """Afterwards a matmul is partial sums and a kernel that adds them, where that is faster on the target's cores."""

    name = "split_k"

    def rewrite(self, graph: Graph) -> Graph:
        cores = self.target.kernel_cores
        if cores == 1:
            return graph
        buffers, steps = dict(graph.buffers), list[Step]()
        for step in graph.steps:
            work = step.template if isinstance(step, Group) else None
            if (
                not isinstance(step, Group)
                or not isinstance(work, Contraction)
                or self.estimator.is_pinned(step, graph)
            ):
                steps.append(step)
                continue
            name, outputs = fresh_name("partial_sums", buffers), math.prod(dim.extent for dim in work.output_dims)
            least, best = self.cycles(graph, step), list[Step]([step])
            for parts in sorted({min(cores, most) for most in _PARTS}):
                if (split := _split(step, parts, name)) is not None:
                    partial_sums = Buffer(work.accumulator_dtype, parts * outputs)
                    if (cycles := self.cycles(graph, *split, new={name: partial_sums})) < least:
                        least, best, buffers[name] = cycles, list(split), partial_sums
            steps += best
        return evolve(graph, buffers=buffers, steps=tuple(steps))
