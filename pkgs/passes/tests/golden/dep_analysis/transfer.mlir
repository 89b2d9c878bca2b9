// A transfer names its own parts.
// unchanged
memref.global @spad_tile : memref<1x48xf32> = uninitialized
func.func @kernel(%in: memref<48xf32>) {
  %c0 = arith.constant 0 : index
  %tile = memref.get_global @spad_tile : memref<1x48xf32>
  %tag = "togsim.tag"() {count = 1} : () -> index
  "togsim.transfer"(%in, %c0, %tile, %c0, %c0, %tag, %c0) {
    direction = "load", channel = 0, async = true, accumulate = false, lane_axis = 3, lane_stride = 1,
    extents = array<i64: 1, 2, 3, 8>, masked_axes = array<i64>, fill = 0,
    dram_strides = array<i64: 48, 24, 8, 1>, slot_strides = array<i64: 6, 3, 1, 1>,
    indirect = false
  } : (memref<48xf32>, index, memref<1x48xf32>, index, index, index, index) -> ()
  return
}
