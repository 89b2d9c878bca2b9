#map = affine_map<(d0) -> ((d0 floordiv 64) mod 2)>
#map1 = affine_map<(d0) -> (-d0 + 150, 64)>
module {
  func.func @kernel(%arg0: memref<150xf32>) {
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    %c-1 = arith.constant -1 : index
    %c4 = arith.constant 4 : index
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %c150 = arith.constant 150 : index
    scf.for %arg1 = %c0 to %c150 step %c64 {
      %0 = affine.apply #map(%arg1)
      %1 = affine.min #map1(%arg1)
      %intptr = memref.extract_aligned_pointer_as_index %arg0 : memref<150xf32> -> index
      %2 = arith.muli %arg1, %c4 : index
      %3 = arith.addi %intptr, %2 : index
      "togsim.dma"(%3, %0, %c-1, %0, %c0, %c0, %c0, %c0, %c1, %c1, %c1, %1) {accumulate = false, async = true, dram_strides = array<i64: 0, 0, 0, 1>, element_bytes = 4 : i64, extents = array<i64: 1, 1, 1, 64>, indirect = false, lane_axis = 3 : i64, shared_axes = 0 : i64, store = false} : (index, index, index, index, index, index, index, index, index, index, index, index) -> ()
      "togsim.memory_barrier"(%0) : (index) -> ()
      "togsim.uses_region"(%0) {writes = false} : (index) -> ()
      "togsim.uses_region"(%c2) {writes = true} : (index) -> ()
      "togsim.run_tile"() {tile = 0 : i64} : () -> ()
    }
    return
  }
}
