// out[i, :] = table[rows[i], :], for three rows of five elements. The tiles are 4 x 8, so the transfers are masked.
memref.global @spad_tile : memref<1x32xf32> = uninitialized
memref.global @spad_rows : memref<1x32xi64> = uninitialized
func.func @kernel(%rows: memref<3xi64>, %table: memref<500xf32>, %out: memref<15xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %tile = memref.get_global @spad_tile : memref<1x32xf32>
  %offsets = memref.get_global @spad_rows : memref<1x32xi64>
  %tag = "togsim.tag"() {count = 2} : () -> index
  "togsim.transfer"(%rows, %c0, %offsets, %c0, %c0, %tag, %c0, %c0, %c3) {
    direction = "load", channel = 0, async = true, accumulate = false, lane_axis = 1, lane_stride = 1,
    extents = array<i64: 4, 8>, dram_strides = array<i64: 1, 0>, slot_strides = array<i64: 1, 1>,
    masked_axes = array<i64: 0>, fill = 0, indirect = false
  } : (memref<3xi64>, index, memref<1x32xi64>, index, index, index, index, index, index) -> ()
  "togsim.wait"(%tag, %c0) : (index, index) -> ()
  "togsim.transfer"(%table, %c0, %tile, %c0, %c0, %tag, %c1, %offsets, %c0, %c0, %c0, %c3, %c0, %c5) {
    direction = "load", channel = 2, async = true, accumulate = false, lane_axis = 1, lane_stride = 1,
    extents = array<i64: 4, 8>, dram_strides = array<i64: 0, 1>, slot_strides = array<i64: 1, 1>,
    masked_axes = array<i64: 0, 1>, fill = 0, indirect = true, offset_stride = 5, shared_axes = array<i64: 1>
  } : (memref<500xf32>, index, memref<1x32xf32>, index, index, index, index,
       memref<1x32xi64>, index, index, index, index, index, index) -> ()
  "togsim.wait"(%tag, %c1) : (index, index) -> ()
  "togsim.transfer"(%out, %c0, %tile, %c0, %c0, %tag, %c0, %c0, %c3, %c0, %c5) {
    direction = "store", channel = 3, async = true, accumulate = false, lane_axis = 1, lane_stride = 1,
    extents = array<i64: 4, 8>, dram_strides = array<i64: 5, 1>, slot_strides = array<i64: 1, 1>,
    masked_axes = array<i64: 0, 1>, fill = 0, indirect = false
  } : (memref<15xf32>, index, memref<1x32xf32>, index, index, index, index, index, index, index, index) -> ()
  return
}
