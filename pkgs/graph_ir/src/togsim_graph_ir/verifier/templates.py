"""Verifies a group's template against the group's dimensions, feeds and results."""

import math
from collections.abc import Iterable, Mapping, Sequence

from togsim_graph_ir.expr import Dim, Expr, Load, Reduce, TemplateResult, postorder
from togsim_graph_ir.graph import Graph
from togsim_graph_ir.group import Group
from togsim_graph_ir.operators.sliding import MOST_UNROLLED_POSITIONS
from togsim_graph_ir.templates import WIDE_INTEGERS, Attention, Contraction, Scan, SortingNetwork, Stencil, Window
from togsim_graph_ir.verifier.defect import MAX_ELEMENTS, Defect, check_access, check_span, require, within
from togsim_ir.matmul_format import SIDES
from togsim_target import SPARSE, DType

# By its number, the type of each result of a template and the dimensions that it varies with.
type _Results = Mapping[int, tuple[DType, Sequence[Dim]]]


def check_template(group: Group, graph: Graph) -> None:
    with within("template"):
        match group.template:
            case Contraction() as work:
                results = _contraction(work, group, graph)
            case Attention() as attention:
                results = _attention(attention, group, graph)
            case Stencil() as stencil:
                results = _stencil(stencil, group, graph)
            case Scan() as scan:
                results = _scan(scan, group)
            case SortingNetwork() as network:
                results = _sorting_network(network, group)
            case None:
                results = {}
                _check_feeds(group, {})
        if group.template:
            dims = group.template.dims
            require(len(set(dims)) == len(dims), "the template has a dimension twice")
            require(
                set(group.dims) == set(results[0][1]), "parallel and reduced must list the template's output dimensions"
            )
    _check_results((root for store in group.stores for root in (store.index, store.value)), results)


def _check_results(roots: Iterable[Expr], results: _Results) -> None:
    for node in postorder(roots):
        if isinstance(node, TemplateResult):
            with within(node):
                require(node.number in results, f"there is no result {node.number} here")
                dtype, dims = results[node.number]
                require(node.dtype is dtype, f"result {node.number} is {dtype.value}, not {node.dtype.value}")
                require(
                    node.varies == {dim for dim in dims if dim.extent > 1}, f"result {node.number} has other dimensions"
                )


def _check_feeds(group: Group, feeds: Mapping[str, Sequence[Dim]], results: _Results | None = None) -> None:
    """The group has just these feeds, each within its dimensions."""
    if sorted(name for name, _ in group.feeds) != sorted(feeds):
        raise Defect(f"this group needs the feeds {list(feeds)}, and has {[name for name, _ in group.feeds]}")
    for name, fed in group.feeds:
        with within(f"feeds[{name}]"):
            require(fed.dims.issubset(feeds[name]), f"the feed {name!r} varies with a dimension that it does not have")
            require(not any(isinstance(node, Reduce) for node in postorder([fed])), "a feed cannot reduce")
            _check_results([fed], results or {})


def _check_windows(windows: Sequence[Window]) -> None:
    require(windows, "the template needs a window")
    for each in windows:
        sizes = each.input_extent, each.filter_size, each.stride, each.dilation
        require(min(sizes) >= 1, "a window's input_extent, filter_size, stride and dilation are at least 1")
        numbers = *sizes, each.padding, each.input_stride, each.weight_stride
        require(max(map(abs, numbers)) <= MAX_ELEMENTS, "a window's numbers are at most 2**48")


def _check_operands(work: Contraction, graph: Graph) -> None:
    kind = work.format
    require(work.side is None or work.side in SIDES, f"a side is one of {', '.join(SIDES)}")
    if kind.fault and not (kind.is_plain and kind.inputs is kind.weights and work.dtype in WIDE_INTEGERS):
        raise Defect(kind.fault)
    require(work.k.dim.extent % kind.side_step == 0, f"in this format, K must be a multiple of {kind.side_step}")
    require(kind.is_plain or (work.is_matrix and work.inputs and work.weights), "only loaded matrices can be packed")
    wanted = 0 if work.side is None else 1 if work.side == SPARSE else 2
    require(len(work.sides) == wanted, f"this format has {wanted} side operands")
    require(not wanted or (not work.batches and len(work.windows) == 1), "only a GEMM may have side operands")
    for side, axes in work.side_axes:
        check_access(side.buffer, DType.U8, graph)
        check_span(side.buffer, side.offset, axes, graph)
    require(0 <= work.useful <= 1, "useful is a share, from 0 to 1")
    _check_windows(work.windows)
    if work.routing:
        require(
            work.batches and work.weights and work.routing.groups >= 1, "routing needs a batch, and groups of weights"
        )
        check_access(work.routing.table.buffer, DType.I32, graph)
        check_span(work.routing.table.buffer, work.routing.table.offset, [(1 + work.batches[0].dim.extent, 1)], graph)
    if work.inputs:
        check_access(work.inputs.buffer, kind.inputs, graph)
        axes = [(each.dim.extent, each.input_stride) for each in (*work.batches, work.k)]
        axes += [(each.input_extent, each.input_stride) for each in work.windows]
        check_span(work.inputs.buffer, work.inputs.offset, axes, graph)
    if work.weights:
        check_access(work.weights.buffer, kind.weights, graph)
        axes = work.weight_axes
        axes += [(each.filter_size, each.weight_stride) for each in work.windows]
        check_span(work.weights.buffer, work.weights.offset, axes, graph)


def _contraction(work: Contraction, group: Group, graph: Graph) -> _Results:
    _check_operands(work, graph)
    fed = [name for name, operand in (("inputs", work.inputs), ("weights", work.weights)) if operand is None]
    require(not fed or all(each.is_plain for each in work.windows), "only a GEMM or BMM may have feeds")
    _check_feeds(group, {name: [dim for dim, _ in work.strides_of(name)] for name in fed})
    return {0: (work.accumulator_dtype, work.output_dims)}


def _attention(work: Attention, group: Group, graph: Graph) -> _Results:
    scoring, weighing = work.scoring, work.weighing
    for each in (scoring, weighing):
        _check_operands(each, graph)
        require(all(window.is_plain for window in each.windows), "attention has no sliding windows")
        require(each.routing is None, "attention has no routing")
        require(len(set(each.dims)) == len(each.dims), "the template has a dimension twice")
        require(each.format.is_plain and each.accumulator_dtype is DType.F32, "attention multiplies unpacked floats")
    require(work.probabilities_dtype.is_float, "the probabilities are floats")
    role, other = work.role, "weights" if work.role == "inputs" else "inputs"
    require(getattr(scoring, other) and not getattr(weighing, other), "scoring has two operands, and weighing one")
    require(
        [dim for dim, _ in weighing.strides_of(other) if dim != work.keys] == list(work.rows)
        and (role == "weights" or work.keys == scoring.windows[-1].dim)
        and len(weighing.output_dims) == len(work.rows) + 1
        and work.queries in work.rows,
        "the missing operand of weighing must have the dimensions of scoring's result, with the queries among them",
    )
    require(not group.reduced, "nothing may reduce behind attention")
    gathered = {name: each for name, each in (("keys", scoring), ("values", weighing)) if not getattr(each, role)}
    feeds = {name: [dim for dim, _ in each.strides_of(role)] for name, each in gathered.items()}
    _check_feeds(group, {"scores": scoring.output_dims, **feeds}, {Attention.SCORES: (DType.F32, scoring.output_dims)})
    require(dict(group.feeds)["scores"].dtype is DType.F32, "the scores are float32")
    for name, each in gathered.items():
        fed, matrix = dict(group.feeds)[name], feeds[name][-2:]
        is_load = isinstance(fed, Load) and fed.stored is getattr(each.format, role) and fed.dims.issuperset(matrix)
        require(is_load, f"the feed {name!r} must be a load of a matrix of its operand's type")
    return {0: (DType.F32, weighing.output_dims), 1: (DType.F32, work.rows), 2: (DType.F32, work.rows)}


def _stencil(work: Stencil, group: Group, graph: Graph) -> _Results:
    _check_windows(work.windows)
    require(work.channel.is_plain, "a stencil does not slide over its channels")
    check_access(work.inputs.buffer, work.dtype, graph)
    axes = [(each.input_extent, each.input_stride) for each in (*work.windows, work.channel)]
    check_span(work.inputs.buffer, work.inputs.offset, axes, graph)
    count = math.prod(each.filter_size for each in work.windows)
    require(count <= MOST_UNROLLED_POSITIONS, f"a stencil has at most {MOST_UNROLLED_POSITIONS} filter positions")
    require(work.dtype.is_float or math.isfinite(work.fill), f"{work.fill} is no {work.dtype.value}")
    require(not group.reduced, "nothing may reduce behind a stencil")
    _check_feeds(group, {})
    return dict.fromkeys(range(count), (work.dtype.computed_as, work.dims))


def _check_function(function: Expr, parameters: Sequence[DType], returns: DType) -> None:
    """A combiner or a comparator depends on its parameters alone, which it knows as results with no dimensions."""
    nodes = postorder([function])
    require(
        not any(node.dims or isinstance(node, Load) for node in nodes),
        "a template's function reads no buffer or dimension",
    )
    require(function.dtype is returns, f"the template's function must give {returns.value}")
    _check_results([function], {number: (dtype, ()) for number, dtype in enumerate(parameters)})


def _scan(work: Scan, group: Group) -> _Results:
    _check_feeds(group, {"values": work.dims})
    dtype = group.feeds[0][1].dtype
    _check_function(work.combine, [dtype, dtype], dtype)
    require(work.across and not group.reduced, "a scan needs a dimension across, and nothing may reduce behind it")
    return {0: (dtype, work.dims)}


def _sorting_network(work: SortingNetwork, group: Group) -> _Results:
    _check_feeds(group, {"keys": work.dims, "places": work.dims})
    dtype = dict(group.feeds)["keys"].dtype
    require(dict(group.feeds)["places"].dtype is DType.I32, "the feed 'places' is int32")
    _check_function(work.precedes, [dtype, DType.I32] * 2, DType.BOOL)
    last = (work.along.extent - 1).bit_length()
    require(
        work.block >= 1 and work.block.bit_count() == 1 and work.block <= 1 << last,
        "block is a power of two, within the padded length",
    )
    require(
        work.levels.step == 1 and 1 <= work.levels.start <= work.levels.stop <= last + 1,
        f"the levels run from 1 to {last}",
    )
    require(work.across and not group.reduced, "a sort needs a dimension across, and nothing may reduce behind it")
    return {0: (dtype, work.dims), 1: (DType.I32, work.dims)}
