module {
  func.func @kernel(%arg0: memref<100xf32>) {
    %c11 = arith.constant 11 : index
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %intptr = memref.extract_aligned_pointer_as_index %arg0 : memref<100xf32> -> index
    "togsim.dma"(%intptr, %c0, %c1, %c0, %c0, %c0, %c0, %c0, %c1, %c1, %c1, %c11) {accumulate = true, async = true, dram_strides = array<i64: 0, 0, 0, 0>, element_bytes = 4 : i64, extents = array<i64: 1, 1, 1, 16>, indirect = true, lane_axis = 3 : i64, shared_axes = 0 : i64, store = true} : (index, index, index, index, index, index, index, index, index, index, index, index) -> ()
    return
  }
}
