// error: a compute tile must not choose which part of spad_tile it uses
memref.global @spad_tile : memref<2x64xf32> = uninitialized
func.func @kernel() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %tile = memref.get_global @spad_tile : memref<2x64xf32>
  "togsim.compute"() ({
    scf.for %part = %c0 to %c2 step %c1 {
      %x = "togsim.load"(%tile, %part, %c0) : (memref<2x64xf32>, index, index) -> vector<[2]xf32>
    }
    "togsim.end"() : () -> ()
  }) : () -> ()
  return
}
