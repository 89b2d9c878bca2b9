module {
  memref.global @spad_tile : memref<2x32xf32> = uninitialized
  func.func @kernel(%arg0: memref<39xf32>) {
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %c13 = arith.constant 13 : index
    %0 = memref.get_global @spad_tile : memref<2x32xf32>
    %c0_0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    scf.for %arg1 = %c0_0 to %c2 step %c1 {
      %c128 = arith.constant 128 : index
      %c44 = arith.constant 44 : index
      %c28 = arith.constant 28 : index
      %c4 = arith.constant 4 : index
      %c8 = arith.constant 8 : index
      %1 = arith.muli %arg1, %c8 : index
      %c4_1 = arith.constant 4 : index
      %2 = arith.muli %1, %c4_1 : index
      %c0_2 = arith.constant 0 : index
      %3 = arith.subi %c0_2, %1 : index
      %c0_3 = arith.constant 0 : index
      %4 = arith.maxsi %3, %c0_3 : index
      %c13_4 = arith.constant 13 : index
      %5 = arith.subi %c13_4, %1 : index
      %c8_5 = arith.constant 8 : index
      %6 = arith.minsi %5, %c8_5 : index
      %c32 = arith.constant 32 : index
      %7 = arith.divui %2, %c32 : index
      %c32_6 = arith.constant 32 : index
      %8 = arith.divui %2, %c32_6 : index
      %c32_7 = arith.constant 32 : index
      %9 = arith.remui %2, %c32_7 : index
      %c0_8 = arith.constant 0 : index
      %c3_9 = arith.constant 3 : index
      %intptr = memref.extract_aligned_pointer_as_index %arg0 : memref<39xf32> -> index
      %10 = arith.muli %1, %c4 : index
      %11 = arith.addi %intptr, %10 : index
      %12 = arith.index_cast %4 : index to i32
      %13 = arith.index_cast %6 : index to i32
      %14 = llvm.mlir.addressof @descriptor_0 : !llvm.ptr
      %15 = llvm.ptrtoint %14 : !llvm.ptr to i64
      %16 = arith.index_cast %15 : i64 to index
      %17 = arith.addi %16, %c28 : index
      %18 = arith.index_cast %17 : index to i64
      %19 = llvm.inttoptr %18 : i64 to !llvm.ptr
      llvm.store %12, %19 : i32, !llvm.ptr
      %20 = arith.addi %16, %c44 : index
      %21 = arith.index_cast %20 : index to i64
      %22 = llvm.inttoptr %21 : i64 to !llvm.ptr
      llvm.store %13, %22 : i32, !llvm.ptr
      %23 = arith.index_cast %16 : index to i64
      llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 7, x0, $0, x0", "r,~{memory}" %23 : (i64) -> ()
      %intptr_10 = memref.extract_aligned_pointer_as_index %0 : memref<2x32xf32> -> index
      %24 = arith.muli %8, %c128 : index
      %25 = arith.addi %intptr_10, %24 : index
      %26 = arith.muli %9, %c4 : index
      %27 = arith.addi %25, %26 : index
      %28 = arith.index_cast %11 : index to i64
      %29 = arith.index_cast %27 : index to i64
      llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 3, x0, $0, $1", "r,r,~{memory}" %28, %29 : (i64, i64) -> ()
    }
    return
  }
  llvm.mlir.global internal @descriptor_0(dense<[1, 1, 4, 8, 0, 0, 0, 0, 1, 1, 3, 0, 0, 0, 0, 0, 13, 0, 1, 0, 0, 0, 0, 0, 1, 0, 4, 0, 65540, 131843, 0, 0, 0, 0, 0, 0]> : tensor<36xi32>) {addr_space = 0 : i32, alignment = 8 : i64} : !llvm.array<36 x i32>
}
