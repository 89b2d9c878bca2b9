"""Gives a nest the fewest dimensions under which its indices are as nearly affine as they can be."""

from itertools import permutations

from attrs import evolve

from togsim_graph_ir import Apply, Dim, Group, Index, as_index, linear, value_of


def _split_once(group: Group) -> Group | None:
    """Splits a dimension where that makes a `//` or `%` of it exact."""
    for node in group.nodes:
        if isinstance(node, Apply) and node.primitive in ("floordiv", "remainder"):
            index, divisor = node.operands[0], value_of(node.operands[1])
            if not isinstance(index, Index) or not isinstance(divisor, int):
                continue
            for dim, factor in index.terms:
                inner, inexact = divmod(divisor, abs(factor))
                if not inexact and 1 < inner < dim.extent and dim.extent % inner == 0:
                    parts = [(Dim.fresh(dim.extent // inner), inner), (Dim.fresh(inner), 1)]
                    return group.substituted({dim: linear(parts)})
    return None


def _merge_once(group: Group) -> Group | None:
    """Merges two dimensions that every index walks as one."""
    strides = [dict(node.terms) for node in group.nodes if isinstance(node, Index) and node.terms]
    for dims in (group.parallel, group.reduced):
        for outer, inner in permutations(dims, 2):
            if all(each.get(outer, 0) == each.get(inner, 0) * inner.extent for each in strides):
                return group.substituted({outer: linear([]), inner: as_index(Dim.fresh(outer.extent * inner.extent))})
    return None


def _in_memory_order(dims: tuple[Dim, ...], indices: list[Index]) -> tuple[Dim, ...]:
    strides = dict(max(indices, key=lambda index: len(index.dims & set(dims))).terms)
    return tuple(sorted(dims, key=lambda dim: -abs(strides.get(dim, 1 << 62))))


def simplified(group: Group) -> Group:
    """Afterwards no dimension has extent 1, and the last of each kind is the most contiguous. Templates keep theirs."""
    if group.template is not None:
        return group
    group = group.substituted({dim: linear([]) for dim in group.dims if dim.extent == 1})
    for step in (_split_once, _merge_once):
        while (changed := step(group)) is not None:
            group = changed
    indices = [store.index for store in group.stores] + [load.index for load in group.loads]
    return evolve(
        group, parallel=_in_memory_order(group.parallel, indices), reduced=_in_memory_order(group.reduced, indices)
    )
