module {
  func.func @kernel(%arg0: vector<[2]xf32>, %arg1: vector<[2]xi16>) {
    %c-1_i64 = arith.constant -1 : i64
    %c56_i64 = arith.constant 56 : i64
    %c8_i64 = arith.constant 8 : i64
    %c1_i64 = arith.constant 1 : i64
    %c-1_i64_0 = arith.constant -1 : i64
    %0 = llvm.mlir.poison : vector<[2]xf32>
    %1 = llvm.call_intrinsic "llvm.riscv.vslidedown"(%0, %arg0, %c8_i64, %c-1_i64_0, %c1_i64) : (vector<[2]xf32>, vector<[2]xf32>, i64, i64, i64) -> vector<[2]xf32>
    %2 = llvm.call_intrinsic "llvm.riscv.vslideup"(%1, %arg0, %c56_i64, %c-1_i64_0, %c1_i64) : (vector<[2]xf32>, vector<[2]xf32>, i64, i64, i64) -> vector<[2]xf32>
    %3 = llvm.mlir.poison : vector<[2]xf32>
    %4 = llvm.call_intrinsic "llvm.riscv.vrgatherei16.vv"(%3, %2, %arg1, %c-1_i64) : (vector<[2]xf32>, vector<[2]xf32>, vector<[2]xi16>, i64) -> vector<[2]xf32>
    return
  }
}
