// Each piece has its own part and tag, and the clamp less its own start.
memref.global @spad_tile : memref<2x32xf32> = uninitialized
func.func @kernel(%out: memref<39xf32>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c13 = arith.constant 13 : index
  %tile = memref.get_global @spad_tile : memref<2x32xf32>
  %tag = "togsim.tag"() {count = 2} : () -> index
  "togsim.transfer"(%out, %c0, %tile, %c0, %c0, %tag, %c0, %c0, %c3, %c0, %c13) {
    direction = "store", channel = 3, async = true, accumulate = false, lane_axis = 1, lane_stride = 1,
    extents = array<i64: 4, 16>, masked_axes = array<i64: 0, 1>, fill = 0,
    dram_strides = array<i64: 13, 1>, slot_strides = array<i64: 1, 4>,
    indirect = false, sub_tile = array<i64: 4, 8>
  } : (memref<39xf32>, index, memref<2x32xf32>, index, index, index, index, index, index, index, index) -> ()
  return
}
