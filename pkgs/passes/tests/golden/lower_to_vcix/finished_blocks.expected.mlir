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
        %c5 = arith.constant 5 : index
        %7 = arith.muli %6, %c5 : index
        %c1_4 = arith.constant 1 : index
        %8 = arith.addi %7, %c1_4 : index
        %9 = "togsim.lookup"(%8) {table = array<i64: 0, 0, 0, 0, 0, 0, 64, 0, 32, 0, 0, 128, 0, 0, 32, 0, 192, 0, 32, 32>} : (index) -> index
        %c1_5 = arith.constant 1 : index
        "togsim.wait"(%3, %c1_5) : (index, index) -> ()
        %c5_6 = arith.constant 5 : index
        %10 = arith.muli %6, %c5_6 : index
        %c6 = arith.constant 6 : index
        %11 = arith.addi %10, %c6 : index
        %12 = "togsim.lookup"(%11) {table = array<i64: 0, 0, 0, 0, 0, 0, 64, 0, 32, 0, 0, 128, 0, 0, 32, 0, 192, 0, 32, 32>} : (index) -> index
        %c1_7 = arith.constant 1 : index
        "togsim.wait"(%3, %c1_7) : (index, index) -> ()
        %c5_8 = arith.constant 5 : index
        %13 = arith.muli %6, %c5_8 : index
        %c3 = arith.constant 3 : index
        %14 = arith.addi %13, %c3 : index
        %15 = "togsim.lookup"(%14) {table = array<i64: 0, 0, 0, 0, 0, 0, 64, 0, 32, 0, 0, 128, 0, 0, 32, 0, 192, 0, 32, 32>} : (index) -> index
        %c0_9 = arith.constant 0 : index
        "togsim.wait"(%3, %c0_9) : (index, index) -> ()
        %c5_10 = arith.constant 5 : index
        %16 = arith.muli %6, %c5_10 : index
        %c8 = arith.constant 8 : index
        %17 = arith.addi %16, %c8 : index
        %18 = "togsim.lookup"(%17) {table = array<i64: 0, 0, 0, 0, 0, 0, 64, 0, 32, 0, 0, 128, 0, 0, 32, 0, 192, 0, 32, 32>} : (index) -> index
        %c0_11 = arith.constant 0 : index
        "togsim.wait"(%3, %c0_11) : (index, index) -> ()
        %c2_12 = arith.constant 2 : index
        %19 = arith.remui %arg0, %c2_12 : index
        %c0_13 = arith.constant 0 : index
        %20 = arith.cmpi eq, %19, %c0_13 : index
        scf.if %20 {
          "togsim.compute"() ({
            %c0_14 = arith.constant 0 : index
            %21 = "togsim.load"(%1, %c0_14, %9) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %c0_15 = arith.constant 0 : index
            %22 = "togsim.load"(%1, %c0_15, %12) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %c1_i64 = arith.constant 1 : i64
            %c0_i64 = arith.constant 0 : i64
            %c-16_i64 = arith.constant -16 : i64
            %c-1_i64 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64, %c0_i64, %21, %c-16_i64, %c-1_i64) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %c1_i64_16 = arith.constant 1 : i64
            %c1_i64_17 = arith.constant 1 : i64
            %c-16_i64_18 = arith.constant -16 : i64
            %c-1_i64_19 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64_16, %c1_i64_17, %22, %c-16_i64_18, %c-1_i64_19) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %c0_20 = arith.constant 0 : index
            %23 = "togsim.load"(%0, %c0_20, %15) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %c0_21 = arith.constant 0 : index
            %24 = "togsim.load"(%0, %c0_21, %18) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %c0_i64_22 = arith.constant 0 : i64
            %c0_i64_23 = arith.constant 0 : i64
            %c0_i64_24 = arith.constant 0 : i64
            %c-1_i64_25 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64_22, %c0_i64_23, %23, %c0_i64_24, %c-1_i64_25) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            %c0_i64_26 = arith.constant 0 : i64
            %c1_i64_27 = arith.constant 1 : i64
            %c0_i64_28 = arith.constant 0 : i64
            %c-1_i64_29 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64_26, %c1_i64_27, %24, %c0_i64_28, %c-1_i64_29) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            "togsim.end"() : () -> ()
          }) : () -> ()
        } else {
          "togsim.compute"() ({
            %c0_14 = arith.constant 0 : index
            %21 = "togsim.load"(%1, %c0_14, %9) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %c0_15 = arith.constant 0 : index
            %22 = "togsim.load"(%1, %c0_15, %12) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %c1_i64 = arith.constant 1 : i64
            %c0_i64 = arith.constant 0 : i64
            %c-12_i64 = arith.constant -12 : i64
            %c-1_i64 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64, %c0_i64, %21, %c-12_i64, %c-1_i64) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %c1_i64_16 = arith.constant 1 : i64
            %c1_i64_17 = arith.constant 1 : i64
            %c-12_i64_18 = arith.constant -12 : i64
            %c-1_i64_19 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64_16, %c1_i64_17, %22, %c-12_i64_18, %c-1_i64_19) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %c0_20 = arith.constant 0 : index
            %23 = "togsim.load"(%0, %c0_20, %15) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %c0_21 = arith.constant 0 : index
            %24 = "togsim.load"(%0, %c0_21, %18) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %c0_i64_22 = arith.constant 0 : i64
            %c0_i64_23 = arith.constant 0 : i64
            %c4_i64 = arith.constant 4 : i64
            %c-1_i64_24 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64_22, %c0_i64_23, %23, %c4_i64, %c-1_i64_24) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            %c0_i64_25 = arith.constant 0 : i64
            %c1_i64_26 = arith.constant 1 : i64
            %c4_i64_27 = arith.constant 4 : i64
            %c-1_i64_28 = arith.constant -1 : i64
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64_25, %c1_i64_26, %24, %c4_i64_27, %c-1_i64_28) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            "togsim.end"() : () -> ()
          }) : () -> ()
        }
      }
      %c2_2 = arith.constant 2 : index
      %5 = arith.cmpi sge, %arg0, %c2_2 : index
      scf.if %5 {
        %c2_3 = arith.constant 2 : index
        %6 = arith.muli %arg0, %c2_3 : index
        %c5 = arith.constant 5 : index
        %7 = arith.muli %6, %c5 : index
        %c-16 = arith.constant -16 : index
        %8 = arith.addi %7, %c-16 : index
        %9 = "togsim.lookup"(%8) {table = array<i64: 0, 0, 0, 0, 0, 0, 64, 0, 32, 0, 0, 128, 0, 0, 32, 0, 192, 0, 32, 32>} : (index) -> index
        "togsim.compute"() ({
          %c2_i64 = arith.constant 2 : i64
          %c0_i64 = arith.constant 0 : i64
          %c0_i64_11 = arith.constant 0 : i64
          %c-1_i64 = arith.constant -1 : i64
          %18 = llvm.call_intrinsic "llvm.riscv.sf.vc.v.i.se"(%c2_i64, %c0_i64, %c0_i64_11, %c-1_i64) : (i64, i64, i64, i64) -> vector<[1]xi32>
          %19 = arith.bitcast %18 : vector<[1]xi32> to vector<[1]xf32>
          %c2_i64_12 = arith.constant 2 : i64
          %c1_i64 = arith.constant 1 : i64
          %c0_i64_13 = arith.constant 0 : i64
          %c-1_i64_14 = arith.constant -1 : i64
          %20 = llvm.call_intrinsic "llvm.riscv.sf.vc.v.i.se"(%c2_i64_12, %c1_i64, %c0_i64_13, %c-1_i64_14) : (i64, i64, i64, i64) -> vector<[1]xi32>
          %21 = arith.bitcast %20 : vector<[1]xi32> to vector<[1]xf32>
          %c0_15 = arith.constant 0 : index
          %22 = "togsim.load"(%2, %c0_15, %9) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xf32>
          %23 = arith.addf %22, %19 : vector<[1]xf32>
          %24 = arith.addf %23, %21 : vector<[1]xf32>
          %c0_16 = arith.constant 0 : index
          "togsim.store"(%2, %c0_16, %9, %24) {length = 32 : i64} : (memref<1x64xf32>, index, index, vector<[1]xf32>) -> ()
          "togsim.end"() : () -> ()
        }) : () -> ()
        %c2_4 = arith.constant 2 : index
        %10 = arith.muli %arg0, %c2_4 : index
        %c-4 = arith.constant -4 : index
        %11 = arith.addi %10, %c-4 : index
        %c4_5 = arith.constant 4 : index
        %12 = arith.minsi %11, %c4_5 : index
        %c2_6 = arith.constant 2 : index
        %13 = arith.divui %12, %c2_6 : index
        %c2_7 = arith.constant 2 : index
        %14 = arith.muli %arg0, %c2_7 : index
        %c-2 = arith.constant -2 : index
        %15 = arith.addi %14, %c-2 : index
        %c4_8 = arith.constant 4 : index
        %16 = arith.minsi %15, %c4_8 : index
        %c2_9 = arith.constant 2 : index
        %17 = arith.divui %16, %c2_9 : index
        %c1_10 = arith.constant 1 : index
        scf.for %arg1 = %13 to %17 step %c1_10 {
          "togsim.wait"(%3, %arg1) : (index, index) -> ()
        }
      }
    }
    return
  }
}
