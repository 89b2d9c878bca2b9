module {
  memref.global @spad_tile : memref<2x32xf32> = uninitialized
  func.func @kernel(%arg0: memref<39xf32>) {
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %c13 = arith.constant 13 : index
    %0 = memref.get_global @spad_tile : memref<2x32xf32>
    %1 = "togsim.tag"() {count = 2 : i64} : () -> index
    %c0_0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    scf.for %arg1 = %c0_0 to %c2 step %c1 {
      %c8 = arith.constant 8 : index
      %2 = arith.muli %arg1, %c8 : index
      %c4 = arith.constant 4 : index
      %3 = arith.muli %2, %c4 : index
      %c0_1 = arith.constant 0 : index
      %4 = arith.subi %c0_1, %2 : index
      %c0_2 = arith.constant 0 : index
      %5 = arith.maxsi %4, %c0_2 : index
      %c13_3 = arith.constant 13 : index
      %6 = arith.subi %c13_3, %2 : index
      %c8_4 = arith.constant 8 : index
      %7 = arith.minsi %6, %c8_4 : index
      %c32 = arith.constant 32 : index
      %8 = arith.divui %3, %c32 : index
      %c32_5 = arith.constant 32 : index
      %9 = arith.divui %3, %c32_5 : index
      %c32_6 = arith.constant 32 : index
      %10 = arith.remui %3, %c32_6 : index
      %c0_7 = arith.constant 0 : index
      %c3_8 = arith.constant 3 : index
      "togsim.transfer"(%arg0, %2, %0, %9, %10, %1, %8, %c0_7, %c3_8, %5, %7) {accumulate = false, async = true, channel = 3 : i64, direction = "store", dram_strides = array<i64: 13, 1>, extents = array<i64: 4, 8>, fill = 0 : i64, indirect = false, lane_axis = 1 : i64, lane_stride = 1 : i64, masked_axes = array<i64: 0, 1>, slot_strides = array<i64: 1, 4>} : (memref<39xf32>, index, memref<2x32xf32>, index, index, index, index, index, index, index, index) -> ()
    }
    return
  }
}
