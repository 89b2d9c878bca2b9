"""Lowers what is left to the LLVM dialect."""

from attrs import frozen
from mlir import ir

from togsim_ir.operations import find
from togsim_passes.base import Pass, run_upstream


@frozen
class LowerToLlvm(Pass):
    """Afterwards the module is all LLVM dialect, and each DRAM buffer is one address argument."""

    def run(self, module: ir.Module) -> None:
        run_upstream(
            module,
            "lower-affine",
            "cse",
            "loop-invariant-code-motion",
            "convert-scf-to-cf",
            "convert-vector-to-llvm",
            "convert-math-to-llvm",
            "finalize-memref-to-llvm",
            "convert-func-to-llvm{use-bare-ptr-memref-call-conv=true}",
            "convert-arith-to-llvm",
            "convert-cf-to-llvm",
            "reconcile-unrealized-casts",
            "canonicalize",
        )
        vscale = self.target.vlen_bits // 64
        exact = ir.Attribute.parse(f"#llvm.vscale_range<minRange = {vscale} : i32, maxRange = {vscale} : i32>")
        for function in find(module.operation, "llvm.func"):
            function.attributes["vscale_range"] = exact
