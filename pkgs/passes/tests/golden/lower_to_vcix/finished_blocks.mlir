// Two blocks of two passes. Both arrays' results join in a register, and the region runs after each block's pops.
memref.global @spad_x : memref<1x64xf32> = uninitialized
memref.global @spad_w : memref<1x256xf32> = uninitialized
memref.global @spad_sums : memref<1x64xf32> = uninitialized
func.func @kernel() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = memref.get_global @spad_x : memref<1x64xf32>
  %w = memref.get_global @spad_w : memref<1x256xf32>
  %sums = memref.get_global @spad_sums : memref<1x64xf32>
  %tag = "togsim.tag"() {count = 2} : () -> index
  "togsim.matmul"(%x, %c0, %c0, %tag, %c0, %w, %c0, %c0, %tag, %c1, %sums, %c0, %c0) ({
  ^bb0(%block: index):
    "togsim.wait"(%tag, %block) : (index, index) -> ()
    "togsim.end"() : () -> ()
  }) {
    passes = array<i64: 2, 2>, summed = 2, depth = 8, rows = array<i64: 4>,
    input_strides = array<i64: 1>, sum_strides = array<i64: 1>, inputs_start = affine_map<(n, k) -> (32 * k)>,
    weights_start = affine_map<(n, k) -> (128 * n + 64 * k)>, sums_start = affine_map<(n, k) -> (32 * n)>
  } : (memref<1x64xf32>, index, index, index, index,
       memref<1x256xf32>, index, index, index, index, memref<1x64xf32>, index, index) -> ()
  return
}
