module {
  memref.global @spad_tile : memref<1x192xf32> = uninitialized
  func.func @kernel(%arg0: memref<192xf32>) {
    %c0 = arith.constant 0 : index
    %0 = memref.get_global @spad_tile : memref<1x192xf32>
    %1 = "togsim.tag"() {count = 1 : i64} : () -> index
    %c0_0 = arith.constant 0 : index
    %c0_1 = arith.constant 0 : index
    %c0_2 = arith.constant 0 : index
    %c0_3 = arith.constant 0 : index
    "togsim.transfer"(%arg0, %c0_0, %0, %c0_1, %c0_2, %1, %c0_3) {accumulate = false, async = true, channel = 0 : i64, direction = "load", dram_strides = array<i64: 96, 32, 8, 1>, extents = array<i64: 2, 3, 4, 8>, fill = 0 : i64, indirect = false, lane_axis = 3 : i64, lane_stride = 1 : i64, masked_axes = array<i64>, slot_strides = array<i64: 12, 4, 1, 1>} : (memref<192xf32>, index, memref<1x192xf32>, index, index, index, index) -> ()
    return
  }
}
