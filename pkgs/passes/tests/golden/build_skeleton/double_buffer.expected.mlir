module {
  func.func @kernel(%arg0: memref<150xf32>) {
    %c4 = arith.constant 4 : index
    %c-1 = arith.constant -1 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %c150 = arith.constant 150 : index
    scf.for %arg1 = %c0 to %c150 step %c64 {
      %0 = arith.cmpi slt, %arg1, %c0 : index
      %1 = arith.subi %c-1, %arg1 : index
      %2 = arith.select %0, %1, %arg1 : index
      %3 = arith.divsi %2, %c64 : index
      %4 = arith.subi %c-1, %3 : index
      %5 = arith.select %0, %4, %3 : index
      %6 = arith.remsi %5, %c2 : index
      %7 = arith.cmpi slt, %6, %c0 : index
      %8 = arith.addi %6, %c2 : index
      %9 = arith.select %7, %8, %6 : index
      %10 = arith.subi %c150, %arg1 : index
      %11 = arith.minsi %10, %c64 : index
      %intptr = memref.extract_aligned_pointer_as_index %arg0 : memref<150xf32> -> index
      %12 = arith.muli %arg1, %c4 : index
      %13 = arith.addi %intptr, %12 : index
      "togsim.dma"(%13, %9, %c-1, %9, %c0, %c0, %c0, %c0, %c1, %c1, %c1, %11) {accumulate = false, async = true, dram_strides = array<i64: 0, 0, 0, 1>, element_bytes = 4 : i64, extents = array<i64: 1, 1, 1, 64>, indirect = false, lane_axis = 3 : i64, shared_axes = 0 : i64, store = false} : (index, index, index, index, index, index, index, index, index, index, index, index) -> ()
      "togsim.memory_barrier"(%9) : (index) -> ()
      "togsim.uses_region"(%9) {writes = false} : (index) -> ()
      "togsim.uses_region"(%c2) {writes = true} : (index) -> ()
      "togsim.run_tile"() {tile = 0 : i64} : () -> ()
    }
    return
  }
}
