"""Works around the ops that the target's vector unit lacks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from attrs import frozen
from mlir import ir

from togsim_ir.diagnostics import error_at
from togsim_ir.dtypes import register_type
from togsim_ir.operations import emit_value, find, operands_of, read_int, read_str
from togsim_ir.primitives import SPECIAL, SPECIAL_FUNCTIONS
from togsim_ir.vectors import PREDICATES, Vec, vector_type
from togsim_passes.base import OpsByName, Pass, before
from togsim_target import ARITHMETIC_DTYPES, DType, Error, is_listed

type Rewrite = Callable[..., Vec]

_NAMES: Mapping[str, str] = {
    **{f"arith.{name}{kind}": name for name in ("add", "sub", "mul") for kind in "if"},
    **{f"arith.{name}i": name for name in ("and", "or", "xor", "shl")},
    **{f"arith.{name[:3]}{sign}i": name for name in ("div", "rem", "shr", "maximum", "minimum") for sign in "su"},
    **{f"arith.{name}f": name for name in ("div", "neg", "maximum", "minimum")},
    **{f"math.{name}": "round" for name in ("floor", "ceil", "trunc", "roundeven")},
    "arith.maxnumf": "maximum",
    "arith.minnumf": "minimum",
    "math.absf": "abs",
    "math.sqrt": "sqrt",
    "math.fma": "fma",
    "arith.select": "where",
}
_COMPARISONS = ("arith.cmpf", "arith.cmpi")
_SIGNED = ("div", "rem", "shr", "maximum", "minimum", "lt", "le", "gt", "ge")
# In a wider type these would round twice, or otherwise. The others give the same bits: fp64 has over twice fp32's.
_INEXACT_IF_WIDENED = ("fma", *SPECIAL_FUNCTIONS)
_COMPUTED = [dtype for dtype in ARITHMETIC_DTYPES if dtype.computed_as is dtype and dtype is not DType.BOOL]


def _opaque(vector: Vec) -> Vec:
    """The same vector, behind an empty instruction. LLVM would otherwise see through a rewrite and undo it."""
    attributes = {"asm_string": "", "constraints": "=^vr,0"}
    return Vec(emit_value("llvm.inline_asm", [vector.value], vector.value.type, attributes), vector.dtype)


# An op, the ops that it is made of, and how.
_OF_INTEGERS: Sequence[tuple[str, Sequence[str], Rewrite]] = (
    ("xor", ("or", "and", "sub"), lambda a, b: _opaque(a | b) - _opaque(a & b)),
    ("or", ("add", "and", "sub"), lambda a, b: _opaque(a + b) - _opaque(a & b)),
    ("and", ("add", "or", "sub"), lambda a, b: _opaque(a + b) - _opaque(a | b)),
    ("add", ("sub",), lambda a, b: _opaque(a) - _opaque(-b)),
    ("sub", ("add", "xor"), lambda a, b: ~_opaque(_opaque(~a) + b)),
    ("maximum", ("lt", "where"), lambda a, b: (_opaque(a) < b).select(_opaque(b), a)),
    ("minimum", ("lt", "where"), lambda a, b: (_opaque(a) < b).select(a, _opaque(b))),
)
_OF_FLOATS: Sequence[tuple[str, Sequence[str], Rewrite]] = (
    ("add", ("sub", "neg"), lambda a, b: a - _opaque(-b)),
    ("sub", ("add", "neg"), lambda a, b: a + _opaque(-b)),
)


def _identify(op: ir.Operation) -> tuple[str, DType]:
    """Its name in `vpu_unsupported`, and the type of its last operand, signed unless the op says otherwise."""
    element = ir.VectorType(operands_of(op)[-1].type).element_type
    if op.name in _COMPARISONS:
        columns = [0] if op.name == "arith.cmpf" else [1, 2]
        pairs = (
            (name, column)
            for name, row in PREDICATES.items()
            for column in columns
            if row[column] == read_int(op, "predicate")
        )
        # The other predicates of floats, such as "unordered", are none of the ops that a target can list.
        name, column = next(pairs, (op.name, 0))
        unsigned = column == 2
    else:
        name, unsigned = read_str(op, "function") if op.name == SPECIAL else _NAMES[op.name], op.name.endswith("ui")
    return name, [dtype for dtype in ARITHMETIC_DTYPES if register_type(dtype) == element][-1 if unsigned else 0]


def _widened(op: ir.Operation, wide: DType, *operands: Vec) -> Vec:
    masks, sources = operands[: op.name == "arith.select"], operands[op.name == "arith.select" :]
    values = [each.value for each in (*masks, *(_opaque(source.cast(wide)) for source in sources))]
    if op.name in _COMPARISONS:
        return Vec(emit_value(op.name, values, op.result.type, {"predicate": op.attributes["predicate"]}), DType.BOOL)
    result = emit_value(op.name, values, vector_type(sources[0].width, register_type(wide)))
    narrowed = _opaque(Vec(result, wide))
    return (narrowed & 1 if sources[0].dtype is DType.BOOL else narrowed).cast(sources[0].dtype)


@frozen
class LegalizeVectorOps(Pass):
    """Afterwards no op is one of `vpu_unsupported`. Each became others that give the same bits, or was refused."""

    def has_work(self, ops: OpsByName) -> bool:
        return bool(self.target.vpu_unsupported)

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        for op in find(module, SPECIAL, *_COMPARISONS, *_NAMES):
            if not ir.VectorType.isinstance(op.result.type) or self._has(*(found := _identify(op))):
                continue
            name, dtype = found
            # The rewrites are for masks that are vectors, and for types that the vector unit computes in.
            rewritable = ir.VectorType.isinstance(op.operands[0].type) and dtype.computed_as is dtype
            rewrite = next(self._rewrites(op, name, dtype), None) if rewritable else None
            if rewrite is None:
                raise self._refusal(op, name, dtype)
            with before(op):
                kinds = [DType.BOOL] * (name == "where") + [dtype] * len(op.operands)
                op.result.replace_all_uses_with(rewrite(*map(Vec, operands_of(op), kinds)).value)
            op.erase()

    def _has(self, name: str, dtype: DType) -> bool:
        """Where the sign makes no difference, both signs are one instruction."""
        signless = dtype.value.removeprefix("u")
        names = [dtype.value] if name in _SIGNED else [signless, f"u{signless}"]
        return not any(is_listed(self.target.vpu_unsupported, name, each) for each in names)

    def _rewrites(self, op: ir.Operation, name: str, dtype: DType) -> Iterator[Rewrite]:
        for made, parts, rewrite in _OF_FLOATS if dtype.is_float else () if dtype is DType.BOOL else _OF_INTEGERS:
            if made == name and all(self._has(part, dtype) for part in parts):
                yield rewrite
        for wide in _COMPUTED:
            alike = (wide.is_float, wide.is_signed) == (dtype.is_float, dtype.is_signed)
            wider = wide.bytes > dtype.bytes or dtype is DType.BOOL
            if alike and wider and self._has(name, wide) and name not in _INEXACT_IF_WIDENED:
                yield partial(_widened, op, wide)

    def _refusal(self, op: ir.Operation, name: str, dtype: DType) -> Error:
        kin = [each for each in _COMPUTED if each.is_float == dtype.is_float and self._has(name, each)]
        nearest = min(
            kin, key=lambda each: (abs(each.bytes - dtype.bytes), each.is_signed != dtype.is_signed), default=None
        )
        advice = "It has it in no other type; take it out of vpu_unsupported, or add an instruction that replaces it"
        if nearest is not None:
            advice = (
                f"It has it for {nearest.value}, so cast the operands: .astype(tl.{nearest.name.lower()}) in a tile "
                f"kernel, or .to(torch.{nearest.value}) in a model"
            )
        return error_at(
            op,
            f"target {self.target.name} has no {name} of {dtype.value} (vpu_unsupported), and no other "
            f"ops give the same bits. {advice}",
        )
