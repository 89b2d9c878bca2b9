#map = affine_map<(d0) -> (8, -d0 + 21)>
module {
  memref.global @spad_tile : memref<1x1024xf32> = uninitialized
  func.func @kernel(%arg0: memref<512xf32>) {
    %c0 = arith.constant 0 : index
    %c8 = arith.constant 8 : index
    %c21 = arith.constant 21 : index
    %0 = memref.get_global @spad_tile : memref<1x1024xf32>
    scf.for %arg1 = %c0 to %c21 step %c8 {
      %c44 = arith.constant 44 : index
      %c4 = arith.constant 4 : index
      %1 = affine.min #map(%arg1)
      %intptr = memref.extract_aligned_pointer_as_index %arg0 : memref<512xf32> -> index
      %2 = arith.muli %arg1, %c4 : index
      %3 = arith.addi %intptr, %2 : index
      %4 = arith.index_cast %1 : index to i32
      %5 = llvm.mlir.addressof @descriptor_0 : !llvm.ptr
      %6 = llvm.ptrtoint %5 : !llvm.ptr to i64
      %7 = arith.index_cast %6 : i64 to index
      %8 = arith.addi %7, %c44 : index
      %9 = arith.index_cast %8 : index to i64
      %10 = llvm.inttoptr %9 : i64 to !llvm.ptr
      llvm.store %4, %10 : i32, !llvm.ptr
      %11 = arith.index_cast %7 : index to i64
      llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 7, x0, $0, x0", "r,~{memory}" %11 : (i64) -> ()
      %intptr_0 = memref.extract_aligned_pointer_as_index %0 : memref<1x1024xf32> -> index
      %12 = arith.index_cast %3 : index to i64
      %13 = arith.index_cast %intptr_0 : index to i64
      llvm.inline_asm has_side_effects ".insn r 0x2b, 3, 3, x0, $0, $1", "r,r,~{memory}" %12, %13 : (i64, i64) -> ()
    }
    return
  }
  llvm.mlir.global internal @descriptor_0(dense<[1, 2, 8, 8, 0, 0, 0, 0, 1, 2, 8, 0, 128, 0, 64, 0, 8, 0, 1, 0, 128, 0, 64, 0, 8, 0, 1, 0, 65540, 131843, 0, 0, 0, 0, 0, 0]> : tensor<36xi32>) {addr_space = 0 : i32, alignment = 8 : i64} : !llvm.array<36 x i32>
}
