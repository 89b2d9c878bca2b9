// error: unknown_function.mlir:8: togsim.special: its attribute function must be one of "erf", 
memref.global @spad_tile : memref<1x64xf32> = uninitialized
func.func @kernel() {
  %c0 = arith.constant 0 : index
  %tile = memref.get_global @spad_tile : memref<1x64xf32>
  "togsim.compute"() ({
    %x = "togsim.load"(%tile, %c0, %c0) : (memref<1x64xf32>, index, index) -> vector<[2]xf32>
    %y = "togsim.special"(%x) {function = "gamma"} : (vector<[2]xf32>) -> vector<[2]xf32>
    "togsim.store"(%tile, %c0, %c0, %y) : (memref<1x64xf32>, index, index, vector<[2]xf32>) -> ()
    "togsim.end"() : () -> ()
  }) : () -> ()
  return
}
