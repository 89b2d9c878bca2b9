"""The togsim IR: tiles described by axes, the togsim ops over MLIR, and their verifier.

The names here are the public interface. The modules beneath it serve togsim's own frontend and passes.
"""

from togsim_ir.axis import Axis, Loop
from togsim_ir.operations import mlir_context
from togsim_ir.tile import Tile, build_tile
from togsim_ir.verifier import verify
from togsim_target import DType

__all__ = ["Axis", "DType", "Loop", "Tile", "build_tile", "mlir_context", "verify"]
