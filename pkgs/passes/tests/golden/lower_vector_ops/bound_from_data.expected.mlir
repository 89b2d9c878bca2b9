module {
  memref.global @spad_count : memref<1x8xi32> = uninitialized
  memref.global @spad_tile : memref<1x16xf32> = uninitialized
  func.func @kernel(%arg0: memref<1xi32>, %arg1: memref<120xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %0 = memref.get_global @spad_count : memref<1x8xi32>
    %1 = memref.get_global @spad_tile : memref<1x16xf32>
    %intptr = memref.extract_aligned_pointer_as_index %arg0 : memref<1xi32> -> index
    %2 = llvm.mlir.addressof @descriptor_0 : !llvm.ptr
    %3 = llvm.ptrtoint %2 : !llvm.ptr to i64
    %4 = arith.index_cast %3 : i64 to index
    %5 = arith.index_cast %4 : index to i64
    llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 7, x0, $0, x0", "r,~{memory}" %5 : (i64) -> ()
    %intptr_0 = memref.extract_aligned_pointer_as_index %0 : memref<1x8xi32> -> index
    %6 = arith.index_cast %intptr : index to i64
    %7 = arith.index_cast %intptr_0 : index to i64
    llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 2, x0, $0, $1", "r,r,~{memory}" %6, %7 : (i64, i64) -> ()
    %intptr_1 = memref.extract_aligned_pointer_as_index %0 : memref<1x8xi32> -> index
    %8 = arith.index_cast %intptr_1 : index to i64
    %9 = llvm.inttoptr %8 : i64 to !llvm.ptr
    %10 = llvm.load %9 : !llvm.ptr -> i32
    %11 = arith.extsi %10 : i32 to i64
    %12 = llvm.inline_asm has_side_effects "slti x0, $0, 0", "=r,0" %11 : (i64) -> i64
    %13 = arith.index_cast %12 : i64 to index
    scf.for %arg2 = %c0 to %13 step %c1 {
      %c4 = arith.constant 4 : index
      %intptr_2 = memref.extract_aligned_pointer_as_index %arg1 : memref<120xf32> -> index
      %14 = arith.muli %arg2, %c4 : index
      %15 = arith.addi %intptr_2, %14 : index
      %16 = llvm.mlir.addressof @descriptor_1 : !llvm.ptr
      %17 = llvm.ptrtoint %16 : !llvm.ptr to i64
      %18 = arith.index_cast %17 : i64 to index
      %19 = arith.index_cast %18 : index to i64
      llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 7, x0, $0, x0", "r,~{memory}" %19 : (i64) -> ()
      %intptr_3 = memref.extract_aligned_pointer_as_index %1 : memref<1x16xf32> -> index
      %20 = arith.index_cast %15 : index to i64
      %21 = arith.index_cast %intptr_3 : index to i64
      llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 2, x0, $0, $1", "r,r,~{memory}" %20, %21 : (i64, i64) -> ()
    }
    return
  }
  llvm.mlir.global internal constant @descriptor_0(dense<[1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 65540, 3, 0, 0, 0, 0, 0, 0]> : tensor<36xi32>) {addr_space = 0 : i32, alignment = 8 : i64} : !llvm.array<36 x i32>
  llvm.mlir.global internal constant @descriptor_1(dense<[1, 1, 1, 12, 0, 0, 0, 0, 1, 1, 1, 12, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 65540, 3, 0, 0, 0, 131072, 0, 0]> : tensor<36xi32>) {addr_space = 0 : i32, alignment = 8 : i64} : !llvm.array<36 x i32>
}
