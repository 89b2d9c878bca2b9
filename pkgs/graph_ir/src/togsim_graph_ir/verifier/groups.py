"""Verifies a group: its dimensions, its loads and its stores."""

from togsim_graph_ir.algebra import true
from togsim_graph_ir.expr import Index, Load, Reduce, postorder
from togsim_graph_ir.graph import Graph
from togsim_graph_ir.group import Group, Store
from togsim_graph_ir.verifier.defect import MAX_ELEMENTS, Defect, check_access, check_span, require, within
from togsim_graph_ir.verifier.expressions import check_expression
from togsim_graph_ir.verifier.templates import check_template
from togsim_target import DType


def check_group(group: Group, graph: Graph) -> None:
    require(group.stores, "a group needs a store")
    with within("spad_bytes"):
        require(group.spad_bytes is None or group.spad_bytes > 0, "spad_bytes must be positive")
    for dim in group.every_dim:
        if not 1 <= dim.extent <= MAX_ELEMENTS or dim.dynamic:
            with within(dim):
                raise Defect("a dimension has an extent from 1 to 2**48, and only the code generator makes it dynamic")
    with within("parallel"):
        require(len(set(group.dims)) == len(group.dims), "a dimension is listed twice in parallel and reduced")
    bound = set(group.every_dim)
    for node in [*group.nodes, *postorder(group.template_functions)]:
        try:
            check_expression(node)
            require(node.dims <= bound, "a dimension here is not in parallel, in reduced or in the template")
            if isinstance(node, Reduce):
                every = {dim for dim in group.reduced if dim.extent > 1}
                require(node.over == every, "a reduction is over all of the group's reduced dimensions")
            if isinstance(node, Load):
                check_access(node.buffer, node.stored, graph)
                if node.guard is true():
                    _check_index(node.buffer, node.index, graph)
        except Defect as defect:
            # A constant or an index has no line of its own, so the path also has whatever uses it.
            users = (store for store in group.stores if node in (store.index, store.value))
            defect.path += *users, *(each for each in group.nodes if node in each.operands), node
            raise
    check_template(group, graph)
    for store in group.stores:
        with within(store):
            _check_store(store, group, graph)


def _check_index(buffer: str, index: Index, graph: Graph) -> None:
    if index.is_affine:
        check_span(buffer, index.constant, ((dim.extent, stride) for dim, stride in index.terms), graph)


def _check_store(store: Store, group: Group, graph: Graph) -> None:
    check_access(store.buffer, store.dtype, graph)
    _check_index(store.buffer, store.index, graph)
    dims = store.index.dims | store.value.dims
    require(dims.issubset(group.dims), "a store varies with a dimension that is not in parallel or in reduced")
    require(store.scatters or store.value.dims <= store.index.dims, "a store's value varies where its index does not")
    require(not (store.accumulates and store.dtype is DType.BOOL), "a store cannot accumulate bools")
