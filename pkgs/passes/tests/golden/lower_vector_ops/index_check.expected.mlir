module {
  func.func @kernel(%arg0: vector<[2]xi1>, %arg1: vector<[2]xi64>) {
    %c2_i64 = arith.constant 2 : i64
    %c13_i64 = arith.constant 13 : i64
    %c0 = arith.constant 0 : index
    %c64_i64 = arith.constant 64 : i64
    %0 = llvm.call_intrinsic "llvm.riscv.vfirst"(%arg0, %c64_i64) : (vector<[2]xi1>, i64) -> i64
    %1 = arith.index_cast %0 : i64 to index
    %2 = arith.cmpi sge, %1, %c0 : index
    scf.if %2 {
      %3 = llvm.extractelement %arg1[%0 : i64] : vector<[2]xi64>
      llvm.inline_asm has_side_effects "ebreak", "{x10},{x11},{x12},~{memory}" %3, %c13_i64, %c2_i64 : (i64, i64, i64) -> ()
    }
    return
  }
}
