// The last tile of three stores 5 of its 8 columns. The high bound is written into the descriptor at run time.
memref.global @spad_tile : memref<1x1024xf32> = uninitialized
func.func @kernel(%out: memref<512xf32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c21 = arith.constant 21 : index
  %tile = memref.get_global @spad_tile : memref<1x1024xf32>
  %tag = "togsim.tag"() {count = 1} : () -> index
  scf.for %n = %c0 to %c21 step %c8 {
    %high = affine.min affine_map<(d0) -> (8, 21 - d0)>(%n)
    "togsim.transfer"(%out, %n, %tile, %c0, %c0, %tag, %c0, %c0, %high) {
      direction = "store", channel = 3, async = true, accumulate = false, lane_axis = 3, lane_stride = 1,
      extents = array<i64: 1, 2, 8, 8>, masked_axes = array<i64: 3>, fill = 0,
      dram_strides = array<i64: 128, 64, 8, 1>, slot_strides = array<i64: 128, 64, 8, 1>,
      indirect = false
    } : (memref<512xf32>, index, memref<1x1024xf32>, index, index, index, index, index, index) -> ()
  }
  return
}
