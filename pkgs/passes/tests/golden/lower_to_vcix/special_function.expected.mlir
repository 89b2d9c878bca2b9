module {
  memref.global @spad_tile : memref<1x64xf32> = uninitialized
  func.func @kernel() {
    %c0 = arith.constant 0 : index
    %0 = memref.get_global @spad_tile : memref<1x64xf32>
    "togsim.compute"() ({
      %c-1_i64 = arith.constant -1 : i64
      %c1_i64 = arith.constant 1 : i64
      %c2_i64 = arith.constant 2 : i64
      %1 = "togsim.load"(%0, %c0, %c0) : (memref<1x64xf32>, index, index) -> vector<[2]xf32>
      %2 = arith.bitcast %1 : vector<[2]xf32> to vector<[2]xi32>
      %3 = llvm.call_intrinsic "llvm.riscv.sf.vc.v.iv"(%c2_i64, %2, %c1_i64, %c-1_i64) : (i64, vector<[2]xi32>, i64, i64) -> vector<[2]xi32>
      %4 = arith.bitcast %3 : vector<[2]xi32> to vector<[2]xf32>
      "togsim.store"(%0, %c0, %c0, %4) : (memref<1x64xf32>, index, index, vector<[2]xf32>) -> ()
      "togsim.end"() : () -> ()
    }) : () -> ()
    return
  }
}
