// A loop's bound is read from a region, and the transfer in it keeps its idle lanes.
// after: dep_analysis outline_tiles
memref.global @spad_count : memref<1x8xi32> = uninitialized
memref.global @spad_tile : memref<1x16xf32> = uninitialized
func.func @kernel(%table: memref<1xi32>, %in: memref<120xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = memref.get_global @spad_count : memref<1x8xi32>
  %tag = "togsim.tag"() {count = 1} : () -> index
  %tile = memref.get_global @spad_tile : memref<1x16xf32>
  "togsim.transfer"(%table, %c0, %count, %c0, %c0, %tag, %c0) {
    direction = "load", channel = 0, async = false, accumulate = false, lane_axis = 0, lane_stride = 1,
    extents = array<i64: 1>, masked_axes = array<i64>, fill = 0,
    dram_strides = array<i64: 1>, slot_strides = array<i64: 1>, indirect = false
  } : (memref<1xi32>, index, memref<1x8xi32>, index, index, index, index) -> ()
  %trips = "togsim.read"(%count, %c0, %c0) : (memref<1x8xi32>, index, index) -> index
  scf.for %n = %c0 to %trips step %c1 {
    "togsim.transfer"(%in, %n, %tile, %c0, %c0, %tag, %c0) {
      direction = "load", channel = 0, async = false, accumulate = false, lane_axis = 0, lane_stride = 1,
      extents = array<i64: 12>, masked_axes = array<i64>, fill = 0, idle_lanes = 2,
      dram_strides = array<i64: 1>, slot_strides = array<i64: 1>, indirect = false
    } : (memref<120xf32>, index, memref<1x16xf32>, index, index, index, index) -> ()
  }
  return
}
