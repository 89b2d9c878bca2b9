"""Writes an operand as narrow numbers, times some scales, plus an addend."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce

from attrs import evolve, frozen

from togsim_graph_ir import Apply, Cast, Dim, Expr, Index, Load, apply, cast, const, postorder, rewrite, value_of
from togsim_quantisation.codes import Code, without_lookup
from togsim_quantisation.evaluation import range_of, unwrapped_range
from togsim_target import DType

type Rule = Callable[[Expr], Expr]


@frozen
class Factored:
    """The arrays get `numbers` as `dtype`: straight from the `source`, or else from the vector unit.

    The source of pairs does not vary with their `place`.
    """

    numbers: Expr
    dtype: DType
    source: Load | None = None
    place: Dim | None = None
    scales: tuple[Expr, ...] = ()
    addend: Expr | None = None

    @property
    def varies(self) -> frozenset[Dim]:
        """The dimensions of its scales and its addend."""
        return frozenset[Dim]().union(*(each.dims for each in (*self.scales, self.addend) if each))

    def rewritten(self, dims: Mapping[Dim, Index], rule: Rule = lambda node: node) -> "Factored":
        def new(node: Expr) -> Expr:
            return rewrite([node], dims, rule)[0]

        source = self.source and new(self.source)
        assert source is None or isinstance(source, Load)
        scales, addend = tuple(map(new, self.scales)), self.addend and new(self.addend)
        return evolve(self, numbers=new(self.numbers), source=source, scales=scales, addend=addend)

    def unpacked(self, floats: DType) -> "Factored":
        """The same numbers, as the vector unit gives them one to an element."""
        dtype = floats if self.numbers.dtype.is_float and not self.dtype.is_float8 else self.dtype
        return evolve(self, dtype=DType.I8 if dtype.is_pair else dtype, source=None, place=None)


def product(factors: Sequence[Expr]) -> Expr:
    return reduce(partial(apply, "mul"), factors)


@frozen
class Factoring:
    """Takes apart an operand of type `dtype`, most of whose bytes come from the buffer `codes`.

    Scales and addends are computed in the type `sums`. The operand's own rounding is left out, and no other.
    """

    codes: str
    dtype: DType
    sums: DType
    constants: Mapping[str, bytes | None]

    def has_codes(self, node: Expr) -> bool:
        return any(isinstance(each, Load) and each.buffer == self.codes for each in postorder([node]))

    def code_within(self, root: Expr) -> tuple[Expr, Code] | None:
        """The largest part of it that is a byte in a known format."""
        nodes = (
            node for node in reversed(postorder([root], lambda node: isinstance(node, Load))) if self.has_codes(node)
        )
        return next(((node, code) for node in nodes if (code := Code.of(node, self.constants))), None)

    def whole(self, root: Expr) -> Factored:
        """With all of it left to the vector unit."""
        if (found := self.code_within(root)) and found[1].place:
            node, code = found
            number = cast(code.number, node.dtype)
            number = apply("add", number, const(code.offset, node.dtype)) if code.offset else number
            (root,) = rewrite([root], {}, lambda each: number if each is node else each)
        return Factored(rewrite([root], {}, partial(without_lookup, constants=self.constants))[0], self.dtype)

    def factored(self, node: Expr) -> Factored | None:
        if (code := Code.of(node, self.constants)) and code.dtype is not DType.E8M0:
            addend = const(code.offset, self.sums) if code.offset else None
            found = Factored(code.number, code.dtype, code.byte, code.place, (), addend)
            return found if code.byte.index.is_affine and not code.high_first else found.unpacked(self.dtype)
        if found_within := self._through(node):
            return found_within
        if node.dtype.is_float or node.dtype is DType.BOOL:
            return None
        low, high = range_of(node)
        fitting = (each for each in (DType.I8, DType.U8) if each.limits[0] <= low and high <= each.limits[1])
        return next((Factored(cast(self.whole(node).numbers, each), each) for each in fitting), None)

    def _through(self, node: Expr) -> Factored | None:
        if not self._is_exact(node):
            return None
        with_codes = [each for each in node.operands if self.has_codes(each)]
        if len(with_codes) != 1 or (inner := self.factored(with_codes[0])) is None:
            return None
        if isinstance(node, Cast):
            return inner
        assert isinstance(node, Apply)
        first, others = node.operands[0] is with_codes[0], [each for each in node.operands if each not in with_codes]
        match node.primitive:
            case "add":
                return self._plus(inner, cast(others[0], self.sums))
            case "sub" if first:
                return self._plus(inner, apply("neg", cast(others[0], self.sums)))
            case "mul" if node.dtype.is_float:
                return self._times(inner, others[0])
            case "truediv" if first:
                return self._times(inner, apply("reciprocal", others[0]))
        return None

    def _is_exact(self, node: Expr) -> bool:
        """Whether it neither wraps nor rounds, beyond what the operand and the sums do."""
        if DType.F64 in (node.dtype, *(each.dtype for each in node.operands)):
            return False
        if isinstance(node, Cast) and node.to.is_float:
            return (
                not node.bitwise and self.sums.is_float and node.to in (DType.F32, self.dtype) and not node.to.is_float8
            )
        if not isinstance(node, Cast | Apply) or any(each.dtype.is_float for each in node.operands):
            return isinstance(node, Apply) and node.dtype.is_float
        if (
            node.dtype is DType.BOOL
            or (found := unwrapped_range(node, [range_of(each) for each in node.operands])) is None
        ):
            return False
        # Words wrap only with zero points that no quantisation has.
        fits = node.dtype.limits[0] <= found[0] and found[1] <= node.dtype.limits[1]
        return fits or (isinstance(node, Apply) and node.dtype.is_signed and node.dtype.bits >= 32)

    def _plus(self, inner: Factored, addend: Expr) -> Factored:
        is_zero = isinstance(addend, Apply) and addend.primitive == "neg" and value_of(addend.operands[0]) == 0
        if is_zero or value_of(addend) == 0:
            return inner
        return evolve(inner, addend=apply("add", inner.addend, addend) if inner.addend else addend)

    def _times(self, inner: Factored, scale: Expr) -> Factored:
        scales = (*inner.scales, *_factors(scale))
        return evolve(inner, scales=scales, addend=inner.addend and apply("mul", inner.addend, scale))


def _factors(node: Expr) -> Iterator[Expr]:
    if isinstance(node, Apply) and node.primitive == "mul":
        for operand in node.operands:
            yield from _factors(operand)
    else:
        yield node
