module {
  memref.global @spad_tile : memref<1x1536xf32> = uninitialized
  func.func @kernel(%arg0: memref<256xf32>) {
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %0 = memref.get_global @spad_tile : memref<1x1536xf32>
    %1 = "togsim.tag"() {count = 1 : i64} : () -> index
    %c0_0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %c1 = arith.constant 1 : index
    scf.for %arg1 = %c0_0 to %c3 step %c1 {
      %c512 = arith.constant 512 : index
      %2 = arith.muli %arg1, %c512 : index
      %c0_1 = arith.constant 0 : index
      %3 = arith.subi %c0_1, %arg1 : index
      %c0_2 = arith.constant 0 : index
      %4 = arith.maxsi %3, %c0_2 : index
      %c2_3 = arith.constant 2 : index
      %5 = arith.subi %c2_3, %arg1 : index
      %c1_4 = arith.constant 1 : index
      %6 = arith.minsi %5, %c1_4 : index
      %c64 = arith.constant 64 : index
      %7 = arith.muli %arg1, %c64 : index
      %8 = arith.cmpi slt, %4, %6 : index
      %c2_5 = arith.constant 2 : index
      %c0_6 = arith.constant 0 : index
      %9 = arith.select %8, %c2_5, %c0_6 : index
      %c0_7 = arith.constant 0 : index
      %c0_8 = arith.constant 0 : index
      %c0_9 = arith.constant 0 : index
      "togsim.transfer"(%arg0, %7, %0, %c0_7, %2, %1, %c0_8, %c0_9, %9) {accumulate = false, async = true, channel = 0 : i64, direction = "load", dram_strides = array<i64: 128, 16, 4, 1>, extents = array<i64: 2, 4, 4, 4>, fill = 0 : i64, indirect = false, lane_axis = 0 : i64, lane_stride = 1 : i64, masked_axes = array<i64: 0>, slot_strides = array<i64: 192, 16, 4, 1>} : (memref<256xf32>, index, memref<1x1536xf32>, index, index, index, index, index, index) -> ()
    }
    return
  }
}
