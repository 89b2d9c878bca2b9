"""Verifies the numbers, shapes and types of an operator's operands and results."""

from togsim_graph_ir.graph import Graph
from togsim_graph_ir.operators import (
    AttentionOp,
    ConvolutionOp,
    ExternalOp,
    Operator,
    RoutedMatmulOp,
    ScanOp,
    SortOp,
    WeightGradientOp,
)
from togsim_graph_ir.templates import ARRAY_TYPES
from togsim_graph_ir.verifier.defect import MAX_ELEMENTS, Defect, check_view, require
from togsim_target import DType


def check_operator(op: Operator, graph: Graph) -> None:
    for view in (*op.results, *op.operands):
        check_view(view, graph)
        require(isinstance(op, ExternalOp) or 0 not in view.sizes, "an operator takes no empty tensor")
    match op:
        case ConvolutionOp():
            _check_convolution(op)
        case WeightGradientOp(sliding=sliding):
            _check_counts(op, 1, range(2, 3))
            x, grad = op.operands
            _check_convolution(
                ConvolutionOp(results=(grad,), operands=(x, *op.results), sliding=sliding, groups=op.groups)
            )
            require(
                x.dtype is grad.dtype and x.dtype in ARRAY_TYPES, "the tensors have one type, which the arrays multiply"
            )
            require(
                all(1 in pair for pair in zip(sliding.strides, sliding.dilations, strict=True)),
                "no axis has both a stride and a dilation",
            )
        case RoutedMatmulOp():
            _check_routed_matmul(op)
        case AttentionOp():
            _check_attention(op)
        case ScanOp() | SortOp():
            _check_counts(op, 2 if isinstance(op, SortOp) else 1, range(1, 2))
            (x,) = op.operands
            require(len(x.sizes) == 3, "a scan or a sort takes a tensor with three axes")
            require(all(out.sizes == x.sizes for out in op.results), "each result has the operand's sizes")
            if isinstance(op, ScanOp) and op.kind == "logaddexp":
                require(x.dtype.is_float, f"logaddexp does not take {x.dtype.value}")
        case ExternalOp():
            places = set(op.outputs).intersection(range(len(op.results) + len(op.operands)))
            require(len(places) == len(op.outputs) == len(op.results), "outputs gives each result's argument number")


def _check_counts(op: Operator, results: int, operands: range) -> None:
    if len(op.results) != results or len(op.operands) not in operands:
        raise Defect(
            f"{type(op).__name__} has {results} result{'s' * (results > 1)} and {' or '.join(map(str, operands))} "
            f"operand{'s' * (operands[-1] > 1)}, not {len(op.results)} and {len(op.operands)}"
        )


def _check_convolution(op: ConvolutionOp) -> None:
    _check_counts(op, 1, range(2, 4))
    (out,), (x, w, *bias), sliding = op.results, op.operands, op.sliding
    lists = sliding.filter_size, sliding.strides, sliding.dilations, sliding.paddings
    require(
        sliding.rank
        and all(len(each) == sliding.rank for each in lists)
        and all(len(view.sizes) == sliding.rank + 2 for view in (out, x, w)),
        "sliding has an entry for each spatial axis, and the tensors have two more axes",
    )
    require(min(op.groups, *sliding.strides, *sliding.dilations) >= 1, "groups, strides and dilations are at least 1")
    require(
        all(abs(number) <= MAX_ELEMENTS for each in lists for number in each), "sliding's numbers are at most 2**48"
    )
    require(sliding.filter_size == w.sizes[2:], "sliding's filter_size must be the weights' spatial sizes")
    whole, grouped = (x, out) if op.transposed else (out, x)
    require(
        out.sizes[0] == x.sizes[0]
        and (whole.sizes[1], grouped.sizes[1]) == (w.sizes[0], w.sizes[1] * op.groups)
        and w.sizes[0] % op.groups == 0
        and all(each.sizes == out.sizes[1:2] for each in bias),
        "the batch and channel sizes of the convolution's tensors do not agree",
    )
    require(x.dtype is w.dtype, "the input and the weights have one type")
    require(all(each.dtype.computed_as is x.dtype.computed_as for each in bias), "the bias has the input's type")


def _check_attention(op: AttentionOp) -> None:
    _check_counts(op, 2, range(3, 5))
    (out, log_sum), (q, k, v, *mask) = op.results, op.operands
    require(
        all(len(each.sizes) == 4 for each in (out, q, k, v)), "attention takes batch x heads x positions x features"
    )
    rows = q.sizes[:3]
    require(
        k.sizes == (q.sizes[0], *v.sizes[1:3], q.sizes[3])
        and v.sizes[0] == q.sizes[0]
        and q.sizes[1] % k.sizes[1] == 0
        and (out.sizes, log_sum.sizes) == ((*rows, v.sizes[3]), rows)
        and all(each.sizes == (*rows, k.sizes[2]) for each in mask),
        "the sizes of attention's tensors do not agree",
    )
    require(
        q.dtype is k.dtype is v.dtype and q.dtype.is_float and q.dtype in ARRAY_TYPES,
        "queries, keys and values have one type: float32, bfloat16 or float16",
    )


def _check_routed_matmul(op: RoutedMatmulOp) -> None:
    _check_counts(op, 1, range(4, 5))
    (out,), (tiles, w, table, slots) = op.results, op.operands
    require(
        (len(out.sizes), len(tiles.sizes), len(w.sizes)) == (2, 3, 3)
        and w.sizes[1:] == (tiles.sizes[2], out.sizes[1])
        and (table.sizes, table.strides, slots.sizes) == ((1 + tiles.sizes[0],), (1,), out.sizes[:1]),
        "the sizes of a routed matmul's tensors do not agree",
    )
    require(
        tiles.dtype is w.dtype and w.dtype in ARRAY_TYPES,
        "the rows and the weights have one type, which the arrays multiply",
    )
    require((table.dtype, slots.dtype) == (DType.I32, DType.I64), "the table is int32, and the slots are int64")
