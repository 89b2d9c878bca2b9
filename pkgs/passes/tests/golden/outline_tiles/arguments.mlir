// The loop's variable becomes an argument. Constants and buffers are made again inside.
memref.global @spad_tile : memref<2x64xf32> = uninitialized
memref.global @spad_result : memref<1x64xf32> = uninitialized
func.func @kernel() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %tile = memref.get_global @spad_tile : memref<2x64xf32>
  %result = memref.get_global @spad_result : memref<1x64xf32>
  scf.for %part = %c0 to %c2 step %c1 {
    "togsim.compute"() ({
      %x = "togsim.load"(%tile, %part, %c0) : (memref<2x64xf32>, index, index) -> vector<[2]xf32>
      %y = arith.mulf %x, %x : vector<[2]xf32>
      "togsim.store"(%result, %c0, %c0, %y) : (memref<1x64xf32>, index, index, vector<[2]xf32>) -> ()
      "togsim.end"() : () -> ()
    }) : () -> ()
  }
  return
}
