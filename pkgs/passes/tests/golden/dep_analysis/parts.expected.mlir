module {
  memref.global @spad_tile : memref<2x64xf32> = uninitialized
  func.func @kernel() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c32 = arith.constant 32 : index
    %0 = memref.get_global @spad_tile : memref<2x64xf32>
    scf.for %arg0 = %c0 to %c2 step %c1 {
      "togsim.uses"(%0, %arg0) {writes = false} : (memref<2x64xf32>, index) -> ()
      %c0_0 = arith.constant 0 : index
      "togsim.uses"(%0, %c0_0) {writes = true} : (memref<2x64xf32>, index) -> ()
      "togsim.compute"() ({
        %1 = "togsim.load"(%0, %arg0, %c0) : (memref<2x64xf32>, index, index) -> vector<[2]xf32>
        %2 = "togsim.load"(%0, %arg0, %c32) : (memref<2x64xf32>, index, index) -> vector<[2]xf32>
        %3 = arith.addf %1, %2 : vector<[2]xf32>
        "togsim.store"(%0, %c0, %c0, %3) : (memref<2x64xf32>, index, index, vector<[2]xf32>) -> ()
        "togsim.end"() : () -> ()
      }) : () -> ()
    }
    return
  }
}
