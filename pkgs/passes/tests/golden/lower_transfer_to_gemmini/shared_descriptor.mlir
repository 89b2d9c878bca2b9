// Constant descriptors are shared by content, and a wait leaves no instruction.
memref.global @spad_tile : memref<2x16xi8> = uninitialized
func.func @kernel(%in: memref<32xi8>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %tile = memref.get_global @spad_tile : memref<2x16xi8>
  %tag = "togsim.tag"() {count = 1} : () -> index
  "togsim.transfer"(%in, %c0, %tile, %c0, %c0, %tag, %c0) {
    direction = "load", channel = 1, async = true, accumulate = false, lane_axis = 0, lane_stride = 1,
    extents = array<i64: 16>, masked_axes = array<i64>, fill = 0,
    dram_strides = array<i64: 1>, slot_strides = array<i64: 1>,
    indirect = false
  } : (memref<32xi8>, index, memref<2x16xi8>, index, index, index, index) -> ()
  "togsim.transfer"(%in, %c16, %tile, %c1, %c0, %tag, %c0) {
    direction = "load", channel = 1, async = true, accumulate = false, lane_axis = 0, lane_stride = 1,
    extents = array<i64: 16>, masked_axes = array<i64>, fill = 0,
    dram_strides = array<i64: 1>, slot_strides = array<i64: 1>,
    indirect = false
  } : (memref<32xi8>, index, memref<2x16xi8>, index, index, index, index) -> ()
  "togsim.wait"(%tag, %c0) : (index, index) -> ()
  return
}
