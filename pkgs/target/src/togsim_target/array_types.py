"""The types that systolic arrays multiply in, by their names in `sa_macs_per_cell`."""

from collections.abc import Mapping, Sequence

from attrs import frozen

from togsim_target.dtypes import DType


@frozen
class BlockScaling:
    """Each `block` of numbers of the type `elements` shares one scale."""

    elements: str
    block: int
    scales: DType


# Operands are multiplied in the first of these that the arrays have, and that holds the numbers of both.
_PLAIN = ("int4", "int8", "fp8", "bf16", "fp16", "fp32")
# With these, the arrays also apply a scale to each block along K.
BLOCK_SCALED: Mapping[str, BlockScaling] = {
    "mxfp8": BlockScaling("fp8", 32, DType.E8M0),
    "mxfp4": BlockScaling("fp4", 32, DType.E8M0),
    "nvfp4": BlockScaling("fp4", 16, DType.E4M3),
}
ARRAY_TYPES = (*_PLAIN, *BLOCK_SCALED)
SPARSE = "2:4"
# What a report's counts call a multiply-accumulate in each.
MAC_EVENTS: Mapping[str, str] = {name: f"mac_{name}" for name in ARRAY_TYPES} | {
    "bf16": "mac_bfloat16",
    "fp16": "mac_float16",
    "fp32": "mac_float32",
}

_FLOATS = ("bf16", "fp16", "fp32")
_HOLDERS: Mapping[str, Sequence[str]] = {
    "int4": ("int4", "int8", "fp8", *_FLOATS),
    "int8": ("int8", *_FLOATS),
    "fp4": ("fp8", *_FLOATS),
    "fp8": ("fp8", *_FLOATS),
    "bf16": ("bf16", "fp32"),
    "fp16": ("fp16", "fp32"),
    "fp32": ("fp32",),
}
# The element types that the arrays' ports take.
ARRAY_TYPE_OF: Mapping[DType, str] = {
    DType.I4X2: "int4",
    DType.U4X2: "int4",
    DType.E2M1X2: "fp4",
    DType.I8: "int8",
    DType.U8: "int8",
    DType.E4M3: "fp8",
    DType.E5M2: "fp8",
    DType.BF16: "bf16",
    DType.F16: "fp16",
    DType.F32: "fp32",
}


def common_types(first: str, second: str) -> Sequence[str]:
    """The types in which operands of these two can be multiplied exactly, narrowest first."""
    return [name for name in _HOLDERS.get(first, ()) if name in _HOLDERS.get(second, ())]
