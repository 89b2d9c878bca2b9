// Three rows of a table, with one index a row. One descriptor carries the clamp, a fill of -inf, and the offset tile.
memref.global @spad_tile : memref<1x32xf32> = uninitialized
memref.global @spad_rows : memref<1x32xi64> = uninitialized
func.func @kernel(%table: memref<500xf32>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %tile = memref.get_global @spad_tile : memref<1x32xf32>
  %rows = memref.get_global @spad_rows : memref<1x32xi64>
  %tag = "togsim.tag"() {count = 1} : () -> index
  "togsim.transfer"(%table, %c0, %tile, %c0, %c0, %tag, %c0, %rows, %c0, %c0, %c0, %c3, %c0, %c5) {
    direction = "load", channel = 2, async = true, accumulate = false, lane_axis = 1, lane_stride = 1,
    extents = array<i64: 4, 8>, masked_axes = array<i64: 0, 1>, fill = 4286578688,
    dram_strides = array<i64: 0, 1>, slot_strides = array<i64: 1, 1>,
    indirect = true, offset_stride = 5, shared_axes = array<i64: 1>
  } : (memref<500xf32>, index, memref<1x32xf32>, index, index, index, index, memref<1x32xi64>, index, index, index, index, index, index) -> ()
  return
}
