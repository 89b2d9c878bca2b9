module {
  llvm.mlir.global external @spad_tile() {addr_space = 0 : i32} : !llvm.array<1 x array<64 x f32>> {
    %0 = llvm.mlir.undef : !llvm.array<1 x array<64 x f32>>
    llvm.return %0 : !llvm.array<1 x array<64 x f32>>
  }
  llvm.func @kernel(%arg0: !llvm.ptr) vscale_range(32, 32) attributes {passthrough = [["tune-cpu", "generic-ooo"]]} {
    %0 = llvm.mlir.addressof @spad_tile : !llvm.ptr
    %1 = llvm.mlir.constant(0 : index) : i64
    %2 = llvm.mlir.constant(1 : index) : i64
    %3 = llvm.mlir.constant(3 : index) : i64
    %4 = llvm.getelementptr %0[0, 0, 0] : (!llvm.ptr) -> !llvm.ptr, !llvm.array<1 x array<64 x f32>>
    %5 = llvm.ptrtoint %4 : !llvm.ptr to i64
    %6 = llvm.inttoptr %5 : i64 to !llvm.ptr
    llvm.br ^bb1(%1 : i64)
  ^bb1(%7: i64):  // 2 preds: ^bb0, ^bb1
    %8 = llvm.add %7, %2 : i64
    %9 = llvm.load %6 {alignment = 4 : i64} : !llvm.ptr -> vector<[2]xf32>
    %10 = llvm.intr.sqrt(%9)  : (vector<[2]xf32>) -> vector<[2]xf32>
    llvm.store %10, %6 {alignment = 4 : i64} : vector<[2]xf32>, !llvm.ptr
    %11 = llvm.icmp "slt" %8, %3 : i64
    llvm.cond_br %11, ^bb1(%8 : i64), ^bb2
  ^bb2:  // pred: ^bb1
    llvm.return
  }
}
