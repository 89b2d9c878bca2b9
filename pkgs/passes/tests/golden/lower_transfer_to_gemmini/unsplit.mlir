// error: unsplit.mlir:7: lower_transfer_to_gemmini cannot take togsim.transfer with a sub_tile; run dma_fine_grained first
memref.global @spad_tile : memref<2x8xf32> = uninitialized
func.func @kernel(%in: memref<16xf32>) {
  %c0 = arith.constant 0 : index
  %tile = memref.get_global @spad_tile : memref<2x8xf32>
  %tag = "togsim.tag"() {count = 2} : () -> index
  "togsim.transfer"(%in, %c0, %tile, %c0, %c0, %tag, %c0) {
    direction = "load", channel = 0, async = true, accumulate = false, lane_axis = 0, lane_stride = 1,
    extents = array<i64: 16>, masked_axes = array<i64>, fill = 0,
    dram_strides = array<i64: 1>, slot_strides = array<i64: 1>,
    indirect = false, sub_tile = array<i64: 8>
  } : (memref<16xf32>, index, memref<2x8xf32>, index, index, index, index) -> ()
  return
}
