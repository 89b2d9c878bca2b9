"""The kernel IR: the togsim ops over MLIR, their verifier, and tiles described by axes.

The names here let a tool parse, walk, read, rewrite and verify a kernel; docs/ir.md shows how. The modules that
`__all__` lists have the rest of what a code generator or a pass needs.
"""

from togsim_ir.axis import Axis, Loop
from togsim_ir.context import mlir_context, shared_mlir_context
from togsim_ir.control import branch, compute_tile, repeat
from togsim_ir.diagnostics import error_at
from togsim_ir.matmul import Matmul
from togsim_ir.operations import (
    attribute,
    descendants,
    emit,
    find,
    operands_of,
    producer_of,
    read_bool,
    read_int,
    read_ints,
    read_str,
)
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Access, Place
from togsim_ir.signature import DramBuffer, Signature, signature_of
from togsim_ir.text import parse, to_text
from togsim_ir.tile import Tile, build_tile
from togsim_ir.transfer import Direction, Tag, Transfer, Walk
from togsim_ir.vectors import Vec
from togsim_ir.verifier import verify
from togsim_target import DType

__all__ = [
    "Access",
    "Axis",
    "DType",
    "Direction",
    "DramBuffer",
    "Loop",
    "Matmul",
    "Place",
    "Scalar",
    "Signature",
    "Tag",
    "Tile",
    "Transfer",
    "Vec",
    "Walk",
    "added",
    "affine",
    "attribute",
    "axis",
    "branch",
    "build_tile",
    "builder",
    "compute_tile",
    "context",
    "control",
    "descendants",
    "diagnostics",
    "dtypes",
    "emit",
    "error_at",
    "find",
    "lanes",
    "matmul",
    "matmul_format",
    "mlir_context",
    "op_table",
    "operands_of",
    "operations",
    "parse",
    "primitives",
    "producer_of",
    "read_bool",
    "read_int",
    "read_ints",
    "read_str",
    "repeat",
    "scalars",
    "scratchpad",
    "shared_mlir_context",
    "signature",
    "signature_of",
    "tables",
    "text",
    "to_text",
    "trace_ops",
    "transfer",
    "vectors",
    "verifier",
    "verify",
]
