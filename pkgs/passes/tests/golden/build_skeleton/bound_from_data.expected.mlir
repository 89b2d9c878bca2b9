module {
  func.func @kernel(%arg0: memref<1xi32>, %arg1: memref<120xf32>) {
    %c4 = arith.constant 4 : index
    %c12 = arith.constant 12 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c-1 = arith.constant -1 : index
    %intptr = memref.extract_aligned_pointer_as_index %arg0 : memref<1xi32> -> index
    "togsim.dma"(%intptr, %c0, %c-1, %c0, %c0, %c0, %c0, %c0, %c1, %c1, %c1, %c1) {accumulate = false, async = false, dram_strides = array<i64: 0, 0, 0, 1>, element_bytes = 4 : i64, extents = array<i64: 1, 1, 1, 1>, indirect = false, lane_axis = 3 : i64, shared_axes = 0 : i64, store = false} : (index, index, index, index, index, index, index, index, index, index, index, index) -> ()
    %0 = "togsim.read_region"(%c0) : (index) -> index
    scf.for %arg2 = %c0 to %0 step %c1 {
      %intptr_0 = memref.extract_aligned_pointer_as_index %arg1 : memref<120xf32> -> index
      %1 = arith.muli %arg2, %c4 : index
      %2 = arith.addi %intptr_0, %1 : index
      "togsim.dma"(%2, %c1, %c-1, %c0, %c0, %c0, %c0, %c0, %c1, %c1, %c1, %c12) {accumulate = false, async = false, dram_strides = array<i64: 0, 0, 0, 1>, element_bytes = 4 : i64, extents = array<i64: 1, 1, 1, 12>, idle_lanes = 2 : i64, indirect = false, lane_axis = 3 : i64, shared_axes = 0 : i64, store = false} : (index, index, index, index, index, index, index, index, index, index, index, index) -> ()
    }
    return
  }
}
