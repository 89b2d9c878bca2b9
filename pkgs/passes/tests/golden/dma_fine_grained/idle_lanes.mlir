// Six of the eight lanes are in use, so the second piece starts six elements on in DRAM, and a whole part on in the tile.
memref.global @spad_tile : memref<2x32xf32> = uninitialized
func.func @kernel(%in: memref<48xf32>) {
  %c0 = arith.constant 0 : index
  %tile = memref.get_global @spad_tile : memref<2x32xf32>
  %tag = "togsim.tag"() {count = 2} : () -> index
  "togsim.transfer"(%in, %c0, %tile, %c0, %c0, %tag, %c0) {
    direction = "load", channel = 0, async = true, accumulate = false, lane_axis = 1, lane_stride = 1,
    extents = array<i64: 4, 12>, masked_axes = array<i64>, fill = 0, idle_lanes = 2,
    dram_strides = array<i64: 12, 1>, slot_strides = array<i64: 1, 4>,
    indirect = false, sub_tile = array<i64: 4, 6>
  } : (memref<48xf32>, index, memref<2x32xf32>, index, index, index, index) -> ()
  return
}
