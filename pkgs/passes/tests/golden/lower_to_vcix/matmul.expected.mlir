#map = affine_map<(d0) -> (0)>
module {
  memref.global @spad_x : memref<1x32xbf16> = uninitialized
  memref.global @spad_w : memref<1x64xbf16> = uninitialized
  memref.global @spad_sums : memref<1x32xf32> = uninitialized
  func.func @kernel() {
    %c2_i64 = arith.constant 2 : i64
    %c-1_i64 = arith.constant -1 : i64
    %c-15_i64 = arith.constant -15 : i64
    %c0_i64 = arith.constant 0 : i64
    %c1_i64 = arith.constant 1 : i64
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c0 = arith.constant 0 : index
    %c0_0 = arith.constant 0 : index
    %c1_1 = arith.constant 1 : index
    %0 = memref.get_global @spad_x : memref<1x32xbf16>
    %1 = memref.get_global @spad_w : memref<1x64xbf16>
    %2 = memref.get_global @spad_sums : memref<1x32xf32>
    %3 = "togsim.tag"() {count = 2 : i64} : () -> index
    scf.for %arg0 = %c0 to %c2 step %c1 {
      %4 = arith.cmpi slt, %arg0, %c1 : index
      scf.if %4 {
        %6 = affine.apply #map(%c0)
        "togsim.wait"(%3, %c1) : (index, index) -> ()
        %7 = affine.apply #map(%c0)
        "togsim.wait"(%3, %c0) : (index, index) -> ()
        "togsim.compute"() ({
          %8 = "togsim.load"(%1, %c0, %6) {length = 64 : i64} : (memref<1x64xbf16>, index, index) -> vector<[2]xi16>
          llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64, %c0_i64, %8, %c-15_i64, %c-1_i64) : (i64, i64, vector<[2]xi16>, i64, i64) -> ()
          %9 = "togsim.load"(%0, %c0, %7) {length = 32 : i64} : (memref<1x32xbf16>, index, index) -> vector<[1]xi16>
          llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64, %c0_i64, %9, %c1_i64, %c-1_i64) : (i64, i64, vector<[1]xi16>, i64, i64) -> ()
          "togsim.end"() : () -> ()
        }) : () -> ()
      }
      %5 = arith.cmpi sge, %arg0, %c1 : index
      scf.if %5 {
        %6 = affine.apply #map(%c0)
        "togsim.compute"() ({
          %7 = "togsim.load"(%2, %c0, %6) {length = 32 : i64} : (memref<1x32xf32>, index, index) -> vector<[1]xf32>
          %8 = llvm.call_intrinsic "llvm.riscv.sf.vc.v.i.se"(%c2_i64, %c0_i64, %c1_i64, %c-1_i64) : (i64, i64, i64, i64) -> vector<[1]xi32>
          %9 = arith.bitcast %8 : vector<[1]xi32> to vector<[1]xf32>
          %10 = arith.addf %7, %9 : vector<[1]xf32>
          "togsim.store"(%2, %c0, %6, %10) {length = 32 : i64} : (memref<1x32xf32>, index, index, vector<[1]xf32>) -> ()
          "togsim.end"() : () -> ()
        }) : () -> ()
      }
    }
    return
  }
}
