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
        %7 = arith.remsi %6, %c2_4 : index
        %c2_5 = arith.constant 2 : index
        %8 = arith.divsi %6, %c2_5 : index
        %c1_6 = arith.constant 1 : index
        %9 = arith.addi %6, %c1_6 : index
        %c2_7 = arith.constant 2 : index
        %10 = arith.remsi %9, %c2_7 : index
        %c2_8 = arith.constant 2 : index
        %11 = arith.divsi %9, %c2_8 : index
        %12 = affine.apply #map(%8, %7)
        %c256 = arith.constant 256 : index
        %13 = arith.divsi %12, %c256 : index
        %c1_9 = arith.constant 1 : index
        %14 = arith.addi %c1_9, %13 : index
        "togsim.wait"(%3, %14) : (index, index) -> ()
        %c256_10 = arith.constant 256 : index
        %15 = arith.divsi %12, %c256_10 : index
        %c256_11 = arith.constant 256 : index
        %16 = arith.remsi %12, %c256_11 : index
        %17 = affine.apply #map(%11, %10)
        %c256_12 = arith.constant 256 : index
        %18 = arith.divsi %17, %c256_12 : index
        %c1_13 = arith.constant 1 : index
        %19 = arith.addi %c1_13, %18 : index
        "togsim.wait"(%3, %19) : (index, index) -> ()
        %c256_14 = arith.constant 256 : index
        %20 = arith.divsi %17, %c256_14 : index
        %c256_15 = arith.constant 256 : index
        %21 = arith.remsi %17, %c256_15 : index
        %22 = affine.apply #map1(%8, %7)
        %c64 = arith.constant 64 : index
        %23 = arith.divsi %22, %c64 : index
        "togsim.wait"(%3, %23) : (index, index) -> ()
        %c64_16 = arith.constant 64 : index
        %24 = arith.divsi %22, %c64_16 : index
        %c64_17 = arith.constant 64 : index
        %25 = arith.remsi %22, %c64_17 : index
        %26 = affine.apply #map1(%11, %10)
        %c64_18 = arith.constant 64 : index
        %27 = arith.divsi %26, %c64_18 : index
        "togsim.wait"(%3, %27) : (index, index) -> ()
        %c64_19 = arith.constant 64 : index
        %28 = arith.divsi %26, %c64_19 : index
        %c64_20 = arith.constant 64 : index
        %29 = arith.remsi %26, %c64_20 : index
        %c2_21 = arith.constant 2 : index
        %30 = arith.remsi %arg0, %c2_21 : index
        %c0_22 = arith.constant 0 : index
        %31 = arith.cmpi eq, %30, %c0_22 : index
        scf.if %31 {
          "togsim.compute"() ({
            %32 = "togsim.load"(%1, %15, %16) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %33 = "togsim.load"(%1, %20, %21) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %c1_i64 = arith.constant 1 : i64
            %c0_i64 = arith.constant 0 : i64
            %c-16_i64 = arith.constant -16 : i64
            %c64_i64 = arith.constant 64 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64, %c0_i64, %32, %c-16_i64, %c64_i64) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %c1_i64_23 = arith.constant 1 : i64
            %c1_i64_24 = arith.constant 1 : i64
            %c-16_i64_25 = arith.constant -16 : i64
            %c64_i64_26 = arith.constant 64 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64_23, %c1_i64_24, %33, %c-16_i64_25, %c64_i64_26) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %34 = "togsim.load"(%0, %24, %25) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %35 = "togsim.load"(%0, %28, %29) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %c0_i64_27 = arith.constant 0 : i64
            %c0_i64_28 = arith.constant 0 : i64
            %c0_i64_29 = arith.constant 0 : i64
            %c32_i64 = arith.constant 32 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64_27, %c0_i64_28, %34, %c0_i64_29, %c32_i64) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            %c0_i64_30 = arith.constant 0 : i64
            %c1_i64_31 = arith.constant 1 : i64
            %c0_i64_32 = arith.constant 0 : i64
            %c32_i64_33 = arith.constant 32 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64_30, %c1_i64_31, %35, %c0_i64_32, %c32_i64_33) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            "togsim.end"() : () -> ()
          }) : () -> ()
        } else {
          "togsim.compute"() ({
            %32 = "togsim.load"(%1, %15, %16) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %33 = "togsim.load"(%1, %20, %21) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %c1_i64 = arith.constant 1 : i64
            %c0_i64 = arith.constant 0 : i64
            %c-12_i64 = arith.constant -12 : i64
            %c64_i64 = arith.constant 64 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64, %c0_i64, %32, %c-12_i64, %c64_i64) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %c1_i64_23 = arith.constant 1 : i64
            %c1_i64_24 = arith.constant 1 : i64
            %c-12_i64_25 = arith.constant -12 : i64
            %c64_i64_26 = arith.constant 64 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64_23, %c1_i64_24, %33, %c-12_i64_25, %c64_i64_26) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %34 = "togsim.load"(%0, %24, %25) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %35 = "togsim.load"(%0, %28, %29) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %c0_i64_27 = arith.constant 0 : i64
            %c0_i64_28 = arith.constant 0 : i64
            %c4_i64 = arith.constant 4 : i64
            %c32_i64 = arith.constant 32 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64_27, %c0_i64_28, %34, %c4_i64, %c32_i64) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            %c0_i64_29 = arith.constant 0 : i64
            %c1_i64_30 = arith.constant 1 : i64
            %c4_i64_31 = arith.constant 4 : i64
            %c32_i64_32 = arith.constant 32 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64_29, %c1_i64_30, %35, %c4_i64_31, %c32_i64_32) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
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
        %8 = arith.remsi %7, %c2_5 : index
        %c2_6 = arith.constant 2 : index
        %9 = arith.divsi %7, %c2_6 : index
        %c1_7 = arith.constant 1 : index
        %10 = arith.addi %7, %c1_7 : index
        %c2_8 = arith.constant 2 : index
        %11 = arith.remsi %10, %c2_8 : index
        %c2_9 = arith.constant 2 : index
        %12 = arith.divsi %10, %c2_9 : index
        %13 = affine.apply #map2(%9, %8)
        %14 = affine.apply #map2(%12, %11)
        "togsim.compute"() ({
          %c0_18 = arith.constant 0 : index
          %22 = "togsim.load"(%2, %c0_18, %13) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xf32>
          %c2_i64 = arith.constant 2 : i64
          %c0_i64 = arith.constant 0 : i64
          %c0_i64_19 = arith.constant 0 : i64
          %c32_i64 = arith.constant 32 : i64
          %23 = llvm.call_intrinsic "llvm.riscv.sf.vc.v.i.se"(%c2_i64, %c0_i64, %c0_i64_19, %c32_i64) : (i64, i64, i64, i64) -> vector<[1]xi32>
          %24 = arith.bitcast %23 : vector<[1]xi32> to vector<[1]xf32>
          %25 = arith.addf %22, %24 : vector<[1]xf32>
          %c2_i64_20 = arith.constant 2 : i64
          %c1_i64 = arith.constant 1 : i64
          %c0_i64_21 = arith.constant 0 : i64
          %c32_i64_22 = arith.constant 32 : i64
          %26 = llvm.call_intrinsic "llvm.riscv.sf.vc.v.i.se"(%c2_i64_20, %c1_i64, %c0_i64_21, %c32_i64_22) : (i64, i64, i64, i64) -> vector<[1]xi32>
          %27 = arith.bitcast %26 : vector<[1]xi32> to vector<[1]xf32>
          %28 = arith.addf %25, %27 : vector<[1]xf32>
          %c0_23 = arith.constant 0 : index
          "togsim.store"(%2, %c0_23, %13, %28) {length = 32 : i64} : (memref<1x64xf32>, index, index, vector<[1]xf32>) -> ()
          "togsim.end"() : () -> ()
        }) : () -> ()
        %c2_10 = arith.constant 2 : index
        %15 = arith.muli %6, %c2_10 : index
        %c4_11 = arith.constant 4 : index
        %16 = arith.minsi %15, %c4_11 : index
        %c2_12 = arith.constant 2 : index
        %17 = arith.divsi %16, %c2_12 : index
        %c1_13 = arith.constant 1 : index
        %18 = arith.addi %6, %c1_13 : index
        %c2_14 = arith.constant 2 : index
        %19 = arith.muli %18, %c2_14 : index
        %c4_15 = arith.constant 4 : index
        %20 = arith.minsi %19, %c4_15 : index
        %c2_16 = arith.constant 2 : index
        %21 = arith.divsi %20, %c2_16 : index
        %c1_17 = arith.constant 1 : index
        scf.for %arg1 = %17 to %21 step %c1_17 {
          "togsim.wait"(%3, %arg1) : (index, index) -> ()
        }
      }
    }
    return
  }
}
