module {
  memref.global @spad_tile : memref<1x64xf32> = uninitialized
  func.func @kernel() {
    %c0 = arith.constant 0 : index
    %c40 = arith.constant 40 : index
    %0 = memref.get_global @spad_tile : memref<1x64xf32>
    %intptr = memref.extract_aligned_pointer_as_index %0 : memref<1x64xf32> -> index
    %1 = arith.index_cast %intptr : index to i64
    %2 = llvm.inttoptr %1 : i64 to !llvm.ptr
    %3 = llvm.load %2 {alignment = 4 : i64} : !llvm.ptr -> vector<[2]xf32>
    %intptr_0 = memref.extract_aligned_pointer_as_index %0 : memref<1x64xf32> -> index
    %4 = arith.index_cast %intptr_0 : index to i64
    %5 = llvm.inttoptr %4 : i64 to !llvm.ptr
    %6 = llvm.getelementptr %5[160] : (!llvm.ptr) -> !llvm.ptr, i8
    %cst = arith.constant dense<true> : vector<[2]xi1>
    %c24_i32 = arith.constant 24 : i32
    "llvm.intr.vp.store"(%3, %6, %cst, %c24_i32) : (vector<[2]xf32>, !llvm.ptr, vector<[2]xi1>, i32) -> ()
    return
  }
}
