// Adds bf16 values at offsets of their own.
memref.global @spad_tile : memref<1x16xbf16> = uninitialized
memref.global @spad_places : memref<1x16xi32> = uninitialized
func.func @kernel(%out: memref<100xbf16>) {
  %c0 = arith.constant 0 : index
  %tile = memref.get_global @spad_tile : memref<1x16xbf16>
  %places = memref.get_global @spad_places : memref<1x16xi32>
  %tag = "togsim.tag"() {count = 1} : () -> index
  "togsim.transfer"(%out, %c0, %tile, %c0, %c0, %tag, %c0, %places, %c0, %c0) {
    direction = "store", channel = 3, async = true, accumulate = true, lane_axis = 0, lane_stride = 1,
    extents = array<i64: 16>, masked_axes = array<i64>, fill = 0,
    dram_strides = array<i64: 0>, slot_strides = array<i64: 1>,
    indirect = true, offset_stride = 1, shared_axes = array<i64>
  } : (memref<100xbf16>, index, memref<1x16xbf16>, index, index, index, index, memref<1x16xi32>, index, index) -> ()
  return
}
