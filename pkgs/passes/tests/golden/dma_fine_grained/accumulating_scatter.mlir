// Four pieces, each with its own offsets. The offset tile does not vary along the lanes.
memref.global @spad_tile : memref<4x16xf32> = uninitialized
memref.global @spad_rows : memref<1x32xi32> = uninitialized
func.func @kernel(%out: memref<160xf32>) {
  %c0 = arith.constant 0 : index
  %tile = memref.get_global @spad_tile : memref<4x16xf32>
  %rows = memref.get_global @spad_rows : memref<1x32xi32>
  %tag = "togsim.tag"() {count = 4} : () -> index
  "togsim.transfer"(%out, %c0, %tile, %c0, %c0, %tag, %c0, %rows, %c0, %c0) {
    direction = "store", channel = 3, async = true, accumulate = true, lane_axis = 1, lane_stride = 1,
    extents = array<i64: 4, 16>, masked_axes = array<i64>, fill = 0,
    dram_strides = array<i64: 0, 1>, slot_strides = array<i64: 1, 4>,
    indirect = true, offset_stride = 16, shared_axes = array<i64: 1>, sub_tile = array<i64: 2, 8>
  } : (memref<160xf32>, index, memref<4x16xf32>, index, index, index, index, memref<1x32xi32>, index, index) -> ()
  return
}
