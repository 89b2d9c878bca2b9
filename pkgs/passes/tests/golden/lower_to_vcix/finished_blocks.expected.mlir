#map = affine_map<(d0, d1) -> (d0 * 128 + d1 * 64)>
#map1 = affine_map<(d0, d1) -> (d1 * 32)>
#map2 = affine_map<(d0, d1) -> (d0 * 32)>
module {
  memref.global @spad_x : memref<1x64xf32> = uninitialized
  memref.global @spad_w : memref<1x256xf32> = uninitialized
  memref.global @spad_sums : memref<1x64xf32> = uninitialized
  func.func @kernel() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %0 = memref.get_global @spad_x : memref<1x64xf32>
    %1 = memref.get_global @spad_w : memref<1x256xf32>
    %2 = memref.get_global @spad_sums : memref<1x64xf32>
    %3 = "togsim.tag"() {count = 2 : i64} : () -> index
    %c0_0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %c1_1 = arith.constant 1 : index
    scf.for %arg0 = %c0_0 to %c4 step %c1_1 {
      %c2 = arith.constant 2 : index
      %4 = arith.cmpi slt, %arg0, %c2 : index
      scf.if %4 {
        %c2_3 = arith.constant 2 : index
        %6 = arith.muli %arg0, %c2_3 : index
        %c2_4 = arith.constant 2 : index
        %7 = arith.divui %6, %c2_4 : index
        %c2_5 = arith.constant 2 : index
        %8 = arith.remui %6, %c2_5 : index
        %c1_6 = arith.constant 1 : index
        %9 = arith.addi %6, %c1_6 : index
        %c2_7 = arith.constant 2 : index
        %10 = arith.divui %9, %c2_7 : index
        %c2_8 = arith.constant 2 : index
        %11 = arith.remui %9, %c2_8 : index
        %12 = affine.apply #map(%7, %8)
        %c1_9 = arith.constant 1 : index
        "togsim.wait"(%3, %c1_9) : (index, index) -> ()
        %13 = affine.apply #map(%10, %11)
        %c1_10 = arith.constant 1 : index
        "togsim.wait"(%3, %c1_10) : (index, index) -> ()
        %14 = affine.apply #map1(%7, %8)
        %c0_11 = arith.constant 0 : index
        "togsim.wait"(%3, %c0_11) : (index, index) -> ()
        %15 = affine.apply #map1(%10, %11)
        %c0_12 = arith.constant 0 : index
        "togsim.wait"(%3, %c0_12) : (index, index) -> ()
        %c2_13 = arith.constant 2 : index
        %16 = arith.remui %arg0, %c2_13 : index
        %c0_14 = arith.constant 0 : index
        %17 = arith.cmpi eq, %16, %c0_14 : index
        scf.if %17 {
          "togsim.compute"() ({
            %c0_15 = arith.constant 0 : index
            %18 = "togsim.load"(%1, %c0_15, %12) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %c0_16 = arith.constant 0 : index
            %19 = "togsim.load"(%1, %c0_16, %13) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %c1_i64 = arith.constant 1 : i64
            %c0_i64 = arith.constant 0 : i64
            %c-16_i64 = arith.constant -16 : i64
            %c-1_i64 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64, %c0_i64, %18, %c-16_i64, %c-1_i64) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %c1_i64_17 = arith.constant 1 : i64
            %c1_i64_18 = arith.constant 1 : i64
            %c-16_i64_19 = arith.constant -16 : i64
            %c-1_i64_20 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64_17, %c1_i64_18, %19, %c-16_i64_19, %c-1_i64_20) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %c0_21 = arith.constant 0 : index
            %20 = "togsim.load"(%0, %c0_21, %14) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %c0_22 = arith.constant 0 : index
            %21 = "togsim.load"(%0, %c0_22, %15) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %c0_i64_23 = arith.constant 0 : i64
            %c0_i64_24 = arith.constant 0 : i64
            %c0_i64_25 = arith.constant 0 : i64
            %c-1_i64_26 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64_23, %c0_i64_24, %20, %c0_i64_25, %c-1_i64_26) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            %c0_i64_27 = arith.constant 0 : i64
            %c1_i64_28 = arith.constant 1 : i64
            %c0_i64_29 = arith.constant 0 : i64
            %c-1_i64_30 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64_27, %c1_i64_28, %21, %c0_i64_29, %c-1_i64_30) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            "togsim.end"() : () -> ()
          }) : () -> ()
        } else {
          "togsim.compute"() ({
            %c0_15 = arith.constant 0 : index
            %18 = "togsim.load"(%1, %c0_15, %12) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %c0_16 = arith.constant 0 : index
            %19 = "togsim.load"(%1, %c0_16, %13) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %c1_i64 = arith.constant 1 : i64
            %c0_i64 = arith.constant 0 : i64
            %c-12_i64 = arith.constant -12 : i64
            %c-1_i64 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64, %c0_i64, %18, %c-12_i64, %c-1_i64) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %c1_i64_17 = arith.constant 1 : i64
            %c1_i64_18 = arith.constant 1 : i64
            %c-12_i64_19 = arith.constant -12 : i64
            %c-1_i64_20 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64_17, %c1_i64_18, %19, %c-12_i64_19, %c-1_i64_20) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %c0_21 = arith.constant 0 : index
            %20 = "togsim.load"(%0, %c0_21, %14) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %c0_22 = arith.constant 0 : index
            %21 = "togsim.load"(%0, %c0_22, %15) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %c0_i64_23 = arith.constant 0 : i64
            %c0_i64_24 = arith.constant 0 : i64
            %c4_i64 = arith.constant 4 : i64
            %c-1_i64_25 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64_23, %c0_i64_24, %20, %c4_i64, %c-1_i64_25) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            %c0_i64_26 = arith.constant 0 : i64
            %c1_i64_27 = arith.constant 1 : i64
            %c4_i64_28 = arith.constant 4 : i64
            %c-1_i64_29 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64_26, %c1_i64_27, %21, %c4_i64_28, %c-1_i64_29) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            "togsim.end"() : () -> ()
          }) : () -> ()
        }
      }
      %c2_2 = arith.constant 2 : index
      %5 = arith.cmpi sge, %arg0, %c2_2 : index
      scf.if %5 {
        %c2_3 = arith.constant 2 : index
        %6 = arith.subi %arg0, %c2_3 : index
        %c2_4 = arith.constant 2 : index
        %7 = arith.muli %6, %c2_4 : index
        %c2_5 = arith.constant 2 : index
        %8 = arith.divui %7, %c2_5 : index
        %c2_6 = arith.constant 2 : index
        %9 = arith.remui %7, %c2_6 : index
        %10 = affine.apply #map2(%8, %9)
        "togsim.compute"() ({
          %c2_i64 = arith.constant 2 : i64
          %c0_i64 = arith.constant 0 : i64
          %c0_i64_15 = arith.constant 0 : i64
          %c-1_i64 = arith.constant -1 : i64
          %18 = llvm.call_intrinsic "llvm.riscv.sf.vc.v.i.se"(%c2_i64, %c0_i64, %c0_i64_15, %c-1_i64) : (i64, i64, i64, i64) -> vector<[1]xi32>
          %19 = arith.bitcast %18 : vector<[1]xi32> to vector<[1]xf32>
          %c2_i64_16 = arith.constant 2 : i64
          %c1_i64 = arith.constant 1 : i64
          %c0_i64_17 = arith.constant 0 : i64
          %c-1_i64_18 = arith.constant -1 : i64
          %20 = llvm.call_intrinsic "llvm.riscv.sf.vc.v.i.se"(%c2_i64_16, %c1_i64, %c0_i64_17, %c-1_i64_18) : (i64, i64, i64, i64) -> vector<[1]xi32>
          %21 = arith.bitcast %20 : vector<[1]xi32> to vector<[1]xf32>
          %c0_19 = arith.constant 0 : index
          %22 = "togsim.load"(%2, %c0_19, %10) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xf32>
          %23 = arith.addf %22, %19 : vector<[1]xf32>
          %24 = arith.addf %23, %21 : vector<[1]xf32>
          %c0_20 = arith.constant 0 : index
          "togsim.store"(%2, %c0_20, %10, %24) {length = 32 : i64} : (memref<1x64xf32>, index, index, vector<[1]xf32>) -> ()
          "togsim.end"() : () -> ()
        }) : () -> ()
        %c2_7 = arith.constant 2 : index
        %11 = arith.muli %6, %c2_7 : index
        %c4_8 = arith.constant 4 : index
        %12 = arith.minsi %11, %c4_8 : index
        %c2_9 = arith.constant 2 : index
        %13 = arith.divui %12, %c2_9 : index
        %c1_10 = arith.constant 1 : index
        %14 = arith.addi %6, %c1_10 : index
        %c2_11 = arith.constant 2 : index
        %15 = arith.muli %14, %c2_11 : index
        %c4_12 = arith.constant 4 : index
        %16 = arith.minsi %15, %c4_12 : index
        %c2_13 = arith.constant 2 : index
        %17 = arith.divui %16, %c2_13 : index
        %c1_14 = arith.constant 1 : index
        scf.for %arg1 = %13 to %17 step %c1_14 {
          "togsim.wait"(%3, %arg1) : (index, index) -> ()
        }
      }
    }
    return
  }
}
