// Loops and addresses stay. The vector work goes, and parts and tags become numbers.
// after: dep_analysis outline_tiles
memref.global @spad_tile : memref<2x64xf32> = uninitialized
memref.global @spad_result : memref<1x64xf32> = uninitialized
func.func @kernel(%in: memref<150xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c150 = arith.constant 150 : index
  %tile = memref.get_global @spad_tile : memref<2x64xf32>
  %result = memref.get_global @spad_result : memref<1x64xf32>
  %tag = "togsim.tag"() {count = 2} : () -> index
  scf.for %n = %c0 to %c150 step %c64 {
    %part = affine.apply affine_map<(d0) -> ((d0 floordiv 64) mod 2)>(%n)
    %high = affine.min affine_map<(d0) -> (64, 150 - d0)>(%n)
    "togsim.transfer"(%in, %n, %tile, %part, %c0, %tag, %part, %c0, %high) {
      direction = "load", channel = 0, async = true, accumulate = false, lane_axis = 0, lane_stride = 1,
      extents = array<i64: 64>, masked_axes = array<i64: 0>, fill = 0,
      dram_strides = array<i64: 1>, slot_strides = array<i64: 1>,
      indirect = false
    } : (memref<150xf32>, index, memref<2x64xf32>, index, index, index, index, index, index) -> ()
    "togsim.wait"(%tag, %part) : (index, index) -> ()
    "togsim.compute"() ({
      %x = "togsim.load"(%tile, %part, %c0) : (memref<2x64xf32>, index, index) -> vector<[2]xf32>
      %y = arith.mulf %x, %x : vector<[2]xf32>
      "togsim.store"(%result, %c0, %c0, %y) : (memref<1x64xf32>, index, index, vector<[2]xf32>) -> ()
      "togsim.end"() : () -> ()
    }) : () -> ()
  }
  return
}
