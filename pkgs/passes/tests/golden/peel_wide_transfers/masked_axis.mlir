// The masked axis becomes a loop, and outside its clamp the lane axis is empty. The lane axis stays, though shortest.
memref.global @spad_tile : memref<1x1536xf32> = uninitialized
func.func @kernel(%in: memref<256xf32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %tile = memref.get_global @spad_tile : memref<1x1536xf32>
  %tag = "togsim.tag"() {count = 1} : () -> index
  "togsim.transfer"(%in, %c0, %tile, %c0, %c0, %tag, %c0, %c0, %c2) {
    direction = "load", channel = 0, async = true, accumulate = false, lane_axis = 0, lane_stride = 1,
    extents = array<i64: 2, 3, 4, 4, 4>, masked_axes = array<i64: 1>, fill = 0,
    dram_strides = array<i64: 128, 64, 16, 4, 1>, slot_strides = array<i64: 192, 64, 16, 4, 1>,
    indirect = false
  } : (memref<256xf32>, index, memref<1x1536xf32>, index, index, index, index, index, index) -> ()
  return
}
