module {
  memref.global @spad_x : memref<1x64xf32> = uninitialized
  memref.global @spad_w : memref<1x256xf32> = uninitialized
  memref.global @spad_sums : memref<1x64xf32> = uninitialized
  func.func @kernel() {
    %c-2 = arith.constant -2 : index
    %c-4 = arith.constant -4 : index
    %c2_i64 = arith.constant 2 : i64
    %c-16 = arith.constant -16 : index
    %c4_i64 = arith.constant 4 : i64
    %c-12_i64 = arith.constant -12 : i64
    %c-1_i64 = arith.constant -1 : i64
    %c-16_i64 = arith.constant -16 : i64
    %c0_i64 = arith.constant 0 : i64
    %c1_i64 = arith.constant 1 : i64
    %c8 = arith.constant 8 : index
    %c3 = arith.constant 3 : index
    %c6 = arith.constant 6 : index
    %c5 = arith.constant 5 : index
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c0 = arith.constant 0 : index
    %c0_0 = arith.constant 0 : index
    %c1_1 = arith.constant 1 : index
    %0 = memref.get_global @spad_x : memref<1x64xf32>
    %1 = memref.get_global @spad_w : memref<1x256xf32>
    %2 = memref.get_global @spad_sums : memref<1x64xf32>
    %3 = "togsim.tag"() {count = 2 : i64} : () -> index
    scf.for %arg0 = %c0 to %c4 step %c1 {
      %4 = arith.cmpi slt, %arg0, %c2 : index
      scf.if %4 {
        %6 = arith.muli %arg0, %c2 : index
        %7 = arith.muli %6, %c5 : index
        %8 = arith.addi %7, %c1 : index
        %9 = "togsim.lookup"(%8) {table = array<i64: 0, 0, 0, 0, 0, 0, 64, 0, 32, 0, 0, 128, 0, 0, 32, 0, 192, 0, 32, 32>} : (index) -> index
        "togsim.wait"(%3, %c1) : (index, index) -> ()
        %10 = arith.muli %6, %c5 : index
        %11 = arith.addi %10, %c6 : index
        %12 = "togsim.lookup"(%11) {table = array<i64: 0, 0, 0, 0, 0, 0, 64, 0, 32, 0, 0, 128, 0, 0, 32, 0, 192, 0, 32, 32>} : (index) -> index
        "togsim.wait"(%3, %c1) : (index, index) -> ()
        %13 = arith.muli %6, %c5 : index
        %14 = arith.addi %13, %c3 : index
        %15 = "togsim.lookup"(%14) {table = array<i64: 0, 0, 0, 0, 0, 0, 64, 0, 32, 0, 0, 128, 0, 0, 32, 0, 192, 0, 32, 32>} : (index) -> index
        "togsim.wait"(%3, %c0) : (index, index) -> ()
        %16 = arith.muli %6, %c5 : index
        %17 = arith.addi %16, %c8 : index
        %18 = "togsim.lookup"(%17) {table = array<i64: 0, 0, 0, 0, 0, 0, 64, 0, 32, 0, 0, 128, 0, 0, 32, 0, 192, 0, 32, 32>} : (index) -> index
        "togsim.wait"(%3, %c0) : (index, index) -> ()
        %19 = arith.remui %arg0, %c2 : index
        %20 = arith.cmpi eq, %19, %c0 : index
        scf.if %20 {
          "togsim.compute"() ({
            %21 = "togsim.load"(%1, %c0, %9) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %22 = "togsim.load"(%1, %c0, %12) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64, %c0_i64, %21, %c-16_i64, %c-1_i64) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64, %c1_i64, %22, %c-16_i64, %c-1_i64) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %23 = "togsim.load"(%0, %c0, %15) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %24 = "togsim.load"(%0, %c0, %18) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64, %c0_i64, %23, %c0_i64, %c-1_i64) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64, %c1_i64, %24, %c0_i64, %c-1_i64) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            "togsim.end"() : () -> ()
          }) : () -> ()
        } else {
          "togsim.compute"() ({
            %21 = "togsim.load"(%1, %c0, %9) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            %22 = "togsim.load"(%1, %c0, %12) {length = 64 : i64} : (memref<1x256xf32>, index, index) -> vector<[2]xi32>
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64, %c0_i64, %21, %c-12_i64, %c-1_i64) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c1_i64, %c1_i64, %22, %c-12_i64, %c-1_i64) : (i64, i64, vector<[2]xi32>, i64, i64) -> ()
            %23 = "togsim.load"(%0, %c0, %15) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            %24 = "togsim.load"(%0, %c0, %18) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xi32>
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64, %c0_i64, %23, %c4_i64, %c-1_i64) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            llvm.call_intrinsic "llvm.riscv.sf.vc.iv.se"(%c0_i64, %c1_i64, %24, %c4_i64, %c-1_i64) : (i64, i64, vector<[1]xi32>, i64, i64) -> ()
            "togsim.end"() : () -> ()
          }) : () -> ()
        }
      }
      %5 = arith.cmpi sge, %arg0, %c2 : index
      scf.if %5 {
        %6 = arith.muli %arg0, %c2 : index
        %7 = arith.muli %6, %c5 : index
        %8 = arith.addi %7, %c-16 : index
        %9 = "togsim.lookup"(%8) {table = array<i64: 0, 0, 0, 0, 0, 0, 64, 0, 32, 0, 0, 128, 0, 0, 32, 0, 192, 0, 32, 32>} : (index) -> index
        "togsim.compute"() ({
          %18 = "togsim.load"(%2, %c0, %9) {length = 32 : i64} : (memref<1x64xf32>, index, index) -> vector<[1]xf32>
          %19 = llvm.call_intrinsic "llvm.riscv.sf.vc.v.i.se"(%c2_i64, %c0_i64, %c0_i64, %c-1_i64) : (i64, i64, i64, i64) -> vector<[1]xi32>
          %20 = arith.bitcast %19 : vector<[1]xi32> to vector<[1]xf32>
          %21 = llvm.call_intrinsic "llvm.riscv.sf.vc.v.i.se"(%c2_i64, %c1_i64, %c0_i64, %c-1_i64) : (i64, i64, i64, i64) -> vector<[1]xi32>
          %22 = arith.bitcast %21 : vector<[1]xi32> to vector<[1]xf32>
          %23 = arith.addf %18, %20 : vector<[1]xf32>
          %24 = arith.addf %23, %22 : vector<[1]xf32>
          "togsim.store"(%2, %c0, %9, %24) {length = 32 : i64} : (memref<1x64xf32>, index, index, vector<[1]xf32>) -> ()
          "togsim.end"() : () -> ()
        }) : () -> ()
        %10 = arith.muli %arg0, %c2 : index
        %11 = arith.addi %10, %c-4 : index
        %12 = arith.minsi %11, %c4 : index
        %13 = arith.divui %12, %c2 : index
        %14 = arith.muli %arg0, %c2 : index
        %15 = arith.addi %14, %c-2 : index
        %16 = arith.minsi %15, %c4 : index
        %17 = arith.divui %16, %c2 : index
        scf.for %arg1 = %13 to %17 step %c1 {
          "togsim.wait"(%3, %arg1) : (index, index) -> ()
        }
      }
    }
    return
  }
}
