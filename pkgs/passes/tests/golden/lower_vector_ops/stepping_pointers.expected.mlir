module {
  memref.global @spad_x : memref<1x16384xf32> = uninitialized {alignment = 32 : i64}
  memref.global @spad_y : memref<1x16384xf32> = uninitialized {alignment = 32 : i64}
  func.func @kernel(%arg0: index) {
    %0 = memref.get_global @spad_x : memref<1x16384xf32>
    %1 = memref.get_global @spad_y : memref<1x16384xf32>
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c512 = arith.constant 512 : index
    %c1024 = arith.constant 1024 : index
    %c4096 = arith.constant 4096 : index
    "togsim.compute"() ({
      %c2048_i64 = arith.constant 2048 : i64
      %2 = llvm.inline_asm "", "=r,0" %c2048_i64 : (i64) -> i64
      %intptr = memref.extract_aligned_pointer_as_index %0 : memref<1x16384xf32> -> index
      %3 = arith.index_cast %intptr : index to i64
      %4 = llvm.inttoptr %3 : i64 to !llvm.ptr
      %5 = llvm.getelementptr %4[4096] : (!llvm.ptr) -> !llvm.ptr, i8
      %intptr_0 = memref.extract_aligned_pointer_as_index %1 : memref<1x16384xf32> -> index
      %c4_1 = arith.constant 4 : index
      %6 = arith.muli %arg0, %c4_1 : index
      %7 = arith.addi %intptr_0, %6 : index
      %8 = arith.index_cast %7 : index to i64
      %9 = llvm.inttoptr %8 : i64 to !llvm.ptr
      %10 = llvm.getelementptr %9[4096] : (!llvm.ptr) -> !llvm.ptr, i8
      %11 = scf.for %arg1 = %c0 to %c4 step %c1 iter_args(%arg2 = %5) -> (!llvm.ptr) {
        %12 = arith.muli %arg1, %c4096 : index
        %13:2 = scf.for %arg3 = %c1 to %c4 step %c1 iter_args(%arg4 = %arg2, %arg5 = %10) -> (!llvm.ptr, !llvm.ptr) {
          %15 = arith.muli %arg3, %c1024 : index
          %16 = arith.addi %12, %15 : index
          %17 = arith.addi %16, %c512 : index
          %18 = llvm.load %arg4 {alignment = 4 : i64} : !llvm.ptr -> vector<[8]xf32>
          %19 = llvm.getelementptr %arg4[%2] : (!llvm.ptr, i64) -> !llvm.ptr, i8
          %20 = llvm.load %19 {alignment = 4 : i64} : !llvm.ptr -> vector<[8]xf32>
          %21 = llvm.getelementptr %19[%2] : (!llvm.ptr, i64) -> !llvm.ptr, i8
          %22 = arith.addf %18, %20 : vector<[8]xf32>
          %23 = arith.addi %arg0, %15 : index
          llvm.store %22, %arg5 {alignment = 4 : i64} : vector<[8]xf32>, !llvm.ptr
          %24 = llvm.getelementptr %arg5[4096] : (!llvm.ptr) -> !llvm.ptr, i8
          scf.yield %21, %24 : !llvm.ptr, !llvm.ptr
        }
        %14 = llvm.getelementptr %arg2[16384] : (!llvm.ptr) -> !llvm.ptr, i8
        scf.yield %14 : !llvm.ptr
      }
      "togsim.end"() : () -> ()
    }) : () -> ()
    return
  }
}
