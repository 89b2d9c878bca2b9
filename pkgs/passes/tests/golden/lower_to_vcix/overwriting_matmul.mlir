// The results replace the sums, which are not loaded.
memref.global @spad_x : memref<1x32xbf16> = uninitialized
memref.global @spad_w : memref<1x64xbf16> = uninitialized
memref.global @spad_sums : memref<1x32xf32> = uninitialized
func.func @kernel() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = memref.get_global @spad_x : memref<1x32xbf16>
  %w = memref.get_global @spad_w : memref<1x64xbf16>
  %sums = memref.get_global @spad_sums : memref<1x32xf32>
  %tag = "togsim.tag"() {count = 2} : () -> index
  "togsim.matmul"(%x, %c0, %c0, %tag, %c0, %w, %c0, %c0, %tag, %c1, %sums, %c0, %c0) {
    passes = array<i64: 1>, depth = 8, overwrites = true, rows = array<i64: 4>, input_strides = array<i64: 1>, sum_strides = array<i64: 1>,
    inputs_start = affine_map<(d0) -> (0)>, weights_start = affine_map<(d0) -> (0)>, sums_start = affine_map<(d0) -> (0)>
  } : (memref<1x32xbf16>, index, index, index, index,
       memref<1x64xbf16>, index, index, index, index, memref<1x32xf32>, index, index) -> ()
  return
}
