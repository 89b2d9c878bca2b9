module {
  memref.global @spad_tile : memref<2x16xi8> = uninitialized
  func.func @kernel(%arg0: memref<32xi8>) {
    %c16 = arith.constant 16 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16_0 = arith.constant 16 : index
    %0 = memref.get_global @spad_tile : memref<2x16xi8>
    %intptr = memref.extract_aligned_pointer_as_index %arg0 : memref<32xi8> -> index
    %1 = llvm.mlir.addressof @descriptor_0 : !llvm.ptr
    %2 = llvm.ptrtoint %1 : !llvm.ptr to i64
    %3 = arith.index_cast %2 : i64 to index
    %4 = arith.index_cast %3 : index to i64
    llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 7, x0, $0, x0", "r,~{memory}" %4 : (i64) -> ()
    %intptr_1 = memref.extract_aligned_pointer_as_index %0 : memref<2x16xi8> -> index
    %5 = arith.index_cast %intptr : index to i64
    %6 = arith.index_cast %intptr_1 : index to i64
    llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 1, x0, $0, $1", "r,r,~{memory}" %5, %6 : (i64, i64) -> ()
    %intptr_2 = memref.extract_aligned_pointer_as_index %arg0 : memref<32xi8> -> index
    %7 = llvm.mlir.addressof @descriptor_0 : !llvm.ptr
    %8 = llvm.ptrtoint %7 : !llvm.ptr to i64
    %9 = arith.index_cast %8 : i64 to index
    %10 = arith.index_cast %9 : index to i64
    llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 7, x0, $0, x0", "r,~{memory}" %10 : (i64) -> ()
    %intptr_3 = memref.extract_aligned_pointer_as_index %0 : memref<2x16xi8> -> index
    %11 = arith.addi %intptr_2, %c16 : index
    %12 = arith.index_cast %11 : index to i64
    %13 = arith.addi %intptr_3, %c16 : index
    %14 = arith.index_cast %13 : index to i64
    llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 1, x0, $0, $1", "r,r,~{memory}" %12, %14 : (i64, i64) -> ()
    return
  }
  llvm.mlir.global internal constant @descriptor_0(dense<[1, 1, 1, 16, 0, 0, 0, 0, 1, 1, 1, 16, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 65537, 259, 0, 0, 0, 0, 0, 0]> : tensor<36xi32>) {addr_space = 0 : i32, alignment = 8 : i64} : !llvm.array<36 x i32>
}
