"""Split-K: cuts a product's depth into parts for several cores, where its output is too small to share."""

import math
from functools import partial, reduce

from attrs import evolve

from togsim_frontend.loops.algebra import apply, given, linear, load
from togsim_frontend.loops.align import row_major
from togsim_frontend.loops.expr import Dim, Expr, Given
from togsim_frontend.loops.group import Group, Store
from togsim_frontend.loops.reshape import simplified
from togsim_frontend.loops.templates import Contraction


def split_depth(group: Group, parts: int, buffer: str) -> tuple[Group, Group] | None:
    """A group that writes `parts` partial sums to the buffer, and one that adds them up and finishes the work.

    The second also multiplies the few rows of the depth that do not divide.
    """
    work = group.template
    if not isinstance(work, Contraction) or not (work.inputs and work.weights) or group.reduced:
        return None
    depth, dtype = work.depth, work.sum_dtype
    each, left = divmod(depth.dim.extent, parts)
    if not each:
        return None
    part = evolve(
        depth, dim=Dim.fresh(parts), input_stride=each * depth.input_stride, weight_stride=each * depth.weight_stride
    )
    shared = evolve(work, batches=(part, *work.batches), depth=evolve(depth, dim=Dim.fresh(each)))
    dims = shared.output_dims
    store = Store(buffer, dtype, linear(row_major(dims)), given(dims, dtype))
    size = math.prod(dim.extent for dim in work.output_dims)
    sums = [load(buffer, dtype, linear(row_major(work.output_dims), number * size)) for number in range(parts)]

    def total(node: Expr) -> Expr:
        return reduce(partial(apply, "add"), [*sums, node] if left else sums) if isinstance(node, Given) else node

    rest = None
    if left:
        inputs = evolve(work.inputs, offset=work.inputs.offset + parts * part.input_stride)
        weights = evolve(work.weights, offset=work.weights.offset + parts * part.weight_stride)
        rest = evolve(work, inputs=inputs, weights=weights, depth=evolve(depth, dim=Dim.fresh(left)))
    finish = simplified(evolve(group.rewritten({}, total), template=rest))
    return Group(dims, (), (store,), shared, origin=group.origin), finish
