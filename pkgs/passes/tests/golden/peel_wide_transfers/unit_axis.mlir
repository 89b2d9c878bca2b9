// A unit axis goes without a loop.
memref.global @spad_tile : memref<1x192xf32> = uninitialized
func.func @kernel(%in: memref<192xf32>) {
  %c0 = arith.constant 0 : index
  %tile = memref.get_global @spad_tile : memref<1x192xf32>
  %tag = "togsim.tag"() {count = 1} : () -> index
  "togsim.transfer"(%in, %c0, %tile, %c0, %c0, %tag, %c0) {
    direction = "load", channel = 0, async = true, accumulate = false, lane_axis = 4, lane_stride = 1,
    extents = array<i64: 2, 3, 1, 4, 8>, masked_axes = array<i64>, fill = 0,
    dram_strides = array<i64: 96, 32, 7, 8, 1>, slot_strides = array<i64: 12, 4, 4, 1, 1>,
    indirect = false
  } : (memref<192xf32>, index, memref<1x192xf32>, index, index, index, index) -> ()
  return
}
