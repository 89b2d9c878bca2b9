module {
  memref.global @spad_tile : memref<2x32xf32> = uninitialized
  func.func @kernel(%arg0: memref<48xf32>) {
    %c0 = arith.constant 0 : index
    %0 = memref.get_global @spad_tile : memref<2x32xf32>
    %1 = "togsim.tag"() {count = 2 : i64} : () -> index
    %c0_0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    scf.for %arg1 = %c0_0 to %c2 step %c1 {
      %c6 = arith.constant 6 : index
      %2 = arith.muli %arg1, %c6 : index
      %c4 = arith.constant 4 : index
      %3 = arith.muli %2, %c4 : index
      %c6_1 = arith.constant 6 : index
      %4 = arith.divui %2, %c6_1 : index
      %c32 = arith.constant 32 : index
      %5 = arith.muli %4, %c32 : index
      %c32_2 = arith.constant 32 : index
      %6 = arith.divui %5, %c32_2 : index
      %c32_3 = arith.constant 32 : index
      %7 = arith.divui %5, %c32_3 : index
      %c32_4 = arith.constant 32 : index
      %8 = arith.remui %5, %c32_4 : index
      "togsim.transfer"(%arg0, %2, %0, %7, %8, %1, %6) {accumulate = false, async = true, channel = 0 : i64, direction = "load", dram_strides = array<i64: 12, 1>, extents = array<i64: 4, 6>, fill = 0 : i64, idle_lanes = 2 : i64, indirect = false, lane_axis = 1 : i64, lane_stride = 1 : i64, masked_axes = array<i64>, slot_strides = array<i64: 1, 4>} : (memref<48xf32>, index, memref<2x32xf32>, index, index, index, index) -> ()
    }
    return
  }
}
