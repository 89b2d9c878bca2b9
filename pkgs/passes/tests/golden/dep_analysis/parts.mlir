// Two loads of one part are one use. A store to another part is a second.
memref.global @spad_tile : memref<2x64xf32> = uninitialized
func.func @kernel() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %tile = memref.get_global @spad_tile : memref<2x64xf32>
  scf.for %part = %c0 to %c2 step %c1 {
    "togsim.compute"() ({
      %x = "togsim.load"(%tile, %part, %c0) : (memref<2x64xf32>, index, index) -> vector<[2]xf32>
      %y = "togsim.load"(%tile, %part, %c32) : (memref<2x64xf32>, index, index) -> vector<[2]xf32>
      %sum = arith.addf %x, %y : vector<[2]xf32>
      "togsim.store"(%tile, %c0, %c0, %sum) : (memref<2x64xf32>, index, index, vector<[2]xf32>) -> ()
      "togsim.end"() : () -> ()
    }) : () -> ()
  }
  return
}
