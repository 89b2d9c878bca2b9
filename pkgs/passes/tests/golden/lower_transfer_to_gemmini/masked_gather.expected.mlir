module {
  memref.global @spad_tile : memref<1x32xf32> = uninitialized
  memref.global @spad_rows : memref<1x32xi64> = uninitialized
  func.func @kernel(%arg0: memref<500xf32>) {
    %c120 = arith.constant 120 : index
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %c5 = arith.constant 5 : index
    %0 = memref.get_global @spad_tile : memref<1x32xf32>
    %1 = memref.get_global @spad_rows : memref<1x32xi64>
    %intptr = memref.extract_aligned_pointer_as_index %arg0 : memref<500xf32> -> index
    %intptr_0 = memref.extract_aligned_pointer_as_index %1 : memref<1x32xi64> -> index
    %2 = arith.index_cast %intptr_0 : index to i64
    %3 = llvm.mlir.addressof @descriptor_0 : !llvm.ptr
    %4 = llvm.ptrtoint %3 : !llvm.ptr to i64
    %5 = arith.index_cast %4 : i64 to index
    %6 = arith.addi %5, %c120 : index
    %7 = arith.index_cast %6 : index to i64
    %8 = llvm.inttoptr %7 : i64 to !llvm.ptr
    llvm.store %2, %8 : i64, !llvm.ptr
    %9 = arith.index_cast %5 : index to i64
    llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 7, x0, $0, x0", "r,~{memory}" %9 : (i64) -> ()
    %intptr_1 = memref.extract_aligned_pointer_as_index %0 : memref<1x32xf32> -> index
    %10 = arith.index_cast %intptr : index to i64
    %11 = arith.index_cast %intptr_1 : index to i64
    llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 14, x0, $0, $1", "r,r,~{memory}" %10, %11 : (i64, i64) -> ()
    return
  }
  llvm.mlir.global internal @descriptor_0(dense<[1, 1, 4, 8, 0, 0, 0, 0, 1, 1, 3, 5, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 1, 0, 65540, 197123, 0, 0, 524293, 8, -8388608, 0]> : tensor<36xi32>) {addr_space = 0 : i32, alignment = 8 : i64} : !llvm.array<36 x i32>
}
