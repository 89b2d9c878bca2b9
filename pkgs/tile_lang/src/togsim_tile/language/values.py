"""Builds the graph's values, checking their shapes and types."""

from collections.abc import Sequence

from togsim_ir.matmul_format import MatmulFormat
from togsim_target import DType, Number
from togsim_tile.definition import Op
from togsim_tile.graph import Apply, Cast, Const, Load, Node, Product, Reduce, View, Zeroed
from togsim_tile.language.loops import whole
from togsim_tile.language.promotion import holds, natural_type, spelled, working_type
from togsim_tile.language.recording import make, refusal
from togsim_tile.shapes import Ragged, Shape, broadcast, describe, long_axes

type Value = Node | Number

# A number that overflows the type gives these the result that it would in a wider one, wrapped.
_MODULAR = ("add", "sub", "mul", "and", "or", "xor")


def view(node: Node, axes: Sequence[int | None]) -> Node:
    if list(axes) == list(range(len(node.shape))):
        return node
    shape = tuple(1 if axis is None else node.shape[axis] for axis in axes)
    return make(View, shape=shape, dtype=node.dtype, operands=(node,), axes=tuple(axes))


def with_rank(node: Node, rank: int) -> Node:
    """Unit axes are added, or dropped, in front."""
    return view(node, [axis if axis >= 0 else None for axis in range(len(node.shape) - rank, len(node.shape))])


def cast(node: Node, dtype: DType) -> Node:
    return node if node.dtype is dtype else make(Cast, shape=node.shape, dtype=dtype, operands=(node,))


def constant(number: Number, dtype: DType, shape: Shape, wraps: bool = False) -> Node:
    if not (wraps or holds(dtype, number)):
        raise refusal(f"{dtype.value} cannot hold {number}; cast to a type that does, with {_cast_for(number)}")
    return make(Const, shape=shape, dtype=dtype, value=number)


def _cast_for(number: Number) -> str:
    natural = natural_type(number)
    return f".astype({spelled(natural if holds(natural, number) else DType.F64)})"


def _disagreement(what: str, *shapes: Shape) -> Exception:
    ragged = any(isinstance(length, Ragged) for shape in shapes for length in shape)
    note = " A length such as `64 of 100` is shorter on its loop's last trip, and matches only that loop's span."
    return refusal(f"the shapes {' and '.join(map(describe, shapes))} disagree: {what}.{note * ragged}")


def common_shape(nodes: Sequence[Node]) -> Shape:
    shapes = [node.shape for node in nodes]
    shape = broadcast((), *shapes)
    if shape is None:
        raise _disagreement("from the last axis on, lengths must be equal or 1, and t[:, None] adds an axis", *shapes)
    return shape


def fitted(value: Value, shape: Shape, dtype: DType) -> Node:
    """The value, ready to be assigned to a place of this shape and type."""
    if not isinstance(value, Node):
        return constant(value, dtype, (1,) * len(shape))
    if broadcast(value.shape, shape) != (1,) * (len(value.shape) - len(shape)) + shape:
        raise _disagreement(
            "the first is assigned to the second, so its lengths must be those or 1", value.shape, shape
        )
    return cast(with_rank(value, len(shape)), dtype)


def apply(op: Op, *values: Value) -> Node:
    if len(values) != op.arity:
        raise refusal(f"{op.name} takes {op.arity} operands, and is given {len(values)}")
    shape = common_shape([value for value in values if isinstance(value, Node)])
    masks, rest = values[: op.rule.masks], values[op.rule.masks :]
    for mask in masks:
        if (found := mask.dtype if isinstance(mask, Node) else natural_type(mask)) is not DType.BOOL:
            raise refusal(f"{op.name} takes a bool mask, and this is {found.value}; compare it, as in `mask != 0`")
    numbers = [value for value in rest if not isinstance(value, Node)]
    dtype = working_type(op, [value.dtype for value in rest if isinstance(value, Node)], numbers)
    if op.name in ("floordiv", "rem") and not dtype.is_float and values[1] == 0:
        raise refusal("this divides integers by zero")

    def operand(value: Value) -> Node:
        if isinstance(value, Node):
            return cast(with_rank(value, len(shape)), dtype)
        # Arithmetic on 16-bit floats keeps a number's fp32 precision, as PyTorch's does.
        kept = dtype if op.rule.gives else dtype.computed_as
        return constant(value, kept, (1,) * len(shape), wraps=op.name in _MODULAR)

    operands = (*(fitted(mask, shape, DType.BOOL) for mask in masks), *map(operand, rest))
    return make(Apply, shape=shape, dtype=op.rule.gives or dtype, operands=operands, op=op)


def axis_of(axis: object, rank: int) -> int:
    number = whole(axis, "an axis", least=None)
    if not -rank <= number < rank:
        raise refusal(f"there is no axis {number} in a tile of {rank} axes")
    return number % rank


def reduce(op: Op, node: Node, axis: int | None, keepdim: bool) -> Node:
    rank = len(node.shape)
    axes = range(rank) if axis is None else [axis_of(axis, rank)]
    dtype = working_type(op, [node.dtype], [])
    node = cast(node, dtype)
    for each in long_axes(node.shape):
        if each in axes:
            shape = (*node.shape[:each], 1, *node.shape[each + 1 :])
            node = make(Reduce, shape=shape, dtype=dtype.computed_as, operands=(node,), op=op, axis=each)
    return view(cast(node, dtype), [each for each in range(rank) if keepdim or each not in axes])


def _zeroed(factor: Node, axis: int) -> Node:
    bare = factor
    while isinstance(bare, View):
        (bare,) = bare.operands
    if isinstance(bare, Load) or not isinstance(factor.shape[axis], Ragged):
        return factor
    return make(Zeroed, shape=factor.shape, dtype=factor.dtype, operands=(factor,), axis=axis)


def product(left: Node, right: Node) -> Node:
    """NumPy's matmul: a factor of one axis is a row on the left and a column on the right."""
    kind = MatmulFormat(left.dtype, right.dtype)
    # A byte is widened on its way in.
    if kind.fault or (left.dtype is not right.dtype and min(left.dtype.bytes, right.dtype.bytes) > 1):
        raise refusal(
            f"the arrays do not multiply {left.dtype.value} by {right.dtype.value}; both factors must be one of "
            "float32, bfloat16, float16, int8, uint8, e4m3 and e5m2, and the same unless one is a byte. "
            "Cast with .astype(tl.f32)"
        )
    if not (left.shape and right.shape):
        raise _disagreement("a factor needs at least one axis", left.shape, right.shape)
    rank = max(2, len(left.shape), len(right.shape))
    x, w = with_rank(left, rank), with_rank(view(right, [0, None]) if len(right.shape) == 1 else right, rank)
    batch = broadcast(x.shape[:-2], w.shape[:-2])
    if batch is None or x.shape[-1] != w.shape[-2]:
        what = "a product needs as many columns on the left as rows on the right, and batch axes that broadcast"
        raise _disagreement(what, left.shape, right.shape)
    factors = _zeroed(x, rank - 1), _zeroed(w, rank - 2)
    sums = make(Product, shape=(*batch, x.shape[-2], w.shape[-1]), dtype=kind.accumulator, operands=factors)
    added = {rank - 2: len(left.shape) == 1, rank - 1: len(right.shape) == 1}
    return view(sums, [axis for axis in range(rank) if not added.get(axis)])
