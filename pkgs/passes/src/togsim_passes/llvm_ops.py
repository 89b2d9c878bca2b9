"""The LLVM-dialect ops that the lowering passes write."""

from collections.abc import Sequence

from mlir import ir

from togsim_ir.dtypes import element_bytes
from togsim_ir.operations import AttributeLike, emit, emit_value, integer_type
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place

# `llvm.getelementptr` holds an index below the first in an attribute, where the second stands for an operand.
_LARGEST_INDEX, _DYNAMIC_INDEX = 1 << 28, -(1 << 31)


def i64(value: int) -> ir.Value:
    return Scalar(value).as_integer(64)


def pointer_type() -> ir.Type:
    return ir.Type.parse("!llvm.ptr")


def base_address(memref: ir.Value) -> Scalar:
    return Scalar(emit_value("memref.extract_aligned_pointer_as_index", [memref], ir.IndexType.get()))


def address_of(place: Place) -> Scalar:
    size = element_bytes(place.element_type)
    return base_address(place.buffer) + place.part * (place.part_elements * size) + place.offset * size


def pointer_to(address: Scalar) -> ir.Value:
    return emit_value("llvm.inttoptr", [address.as_integer(64)], pointer_type())


def offset_by(pointer: ir.Value, size_bytes: int | ir.Value) -> ir.Value:
    if isinstance(size_bytes, ir.Value):
        index, operands = _DYNAMIC_INDEX, [size_bytes]
    elif size_bytes == 0:
        return pointer
    else:
        index, operands = (size_bytes, []) if abs(size_bytes) < _LARGEST_INDEX else (_DYNAMIC_INDEX, [i64(size_bytes)])
    attributes: dict[str, AttributeLike] = {
        "rawConstantIndices": ir.DenseI32ArrayAttr.get([index]),
        "elem_type": ir.TypeAttr.get(integer_type(8)),
    }
    return emit_value("llvm.getelementptr", [pointer, *operands], pointer.type, attributes)


def global_address(symbol: str) -> Scalar:
    pointer = emit_value("llvm.mlir.addressof", [], pointer_type(), {"global_name": ir.FlatSymbolRefAttr.get(symbol)})
    number = emit_value("llvm.ptrtoint", [pointer], integer_type(64))
    return Scalar(emit_value("arith.index_cast", [number], ir.IndexType.get()))


def intrinsic(name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type] = ()) -> ir.Operation:
    return emit("llvm.call_intrinsic", operands, results, {"intrin": f"llvm.riscv.{name}"})


def assembly(text: str, constraints: str, operands: Sequence[ir.Value]) -> None:
    """An instruction that may read or write any memory, so that no load or store moves across it."""
    attributes: dict[str, AttributeLike] = {
        "asm_string": text,
        "constraints": constraints + ",~{memory}",
        "has_side_effects": ir.UnitAttr.get(),
    }
    emit("llvm.inline_asm", operands, attributes=attributes)


def declare_words(module: ir.Module, symbol: str, words: Sequence[int], constant: bool) -> None:
    """Adds a global array of int32."""
    attributes: dict[str, AttributeLike] = {
        "sym_name": symbol,
        "global_type": ir.TypeAttr.get(ir.Type.parse(f"!llvm.array<{len(words)} x i32>")),
        "linkage": ir.Attribute.parse("#llvm.linkage<internal>"),
        "value": ir.Attribute.parse(f"dense<{list(words)}> : tensor<{len(words)}xi32>"),
        "alignment": 8,
        "addr_space": ir.IntegerAttr.get(integer_type(32), 0),
    }
    with ir.InsertionPoint(module.body):
        emit(
            "llvm.mlir.global", attributes=attributes | ({"constant": ir.UnitAttr.get()} if constant else {}), regions=1
        )
