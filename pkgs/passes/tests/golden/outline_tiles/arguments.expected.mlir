module {
  memref.global @spad_tile : memref<2x64xf32> = uninitialized
  memref.global @spad_result : memref<1x64xf32> = uninitialized
  func.func @kernel() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %0 = memref.get_global @spad_tile : memref<2x64xf32>
    %1 = memref.get_global @spad_result : memref<1x64xf32>
    scf.for %arg0 = %c0 to %c2 step %c1 {
      func.call @tile_0(%arg0) : (index) -> ()
    }
    return
  }
  func.func @tile_0(%arg0: index) {
    %0 = memref.get_global @spad_tile : memref<2x64xf32>
    %c0 = arith.constant 0 : index
    %1 = memref.get_global @spad_result : memref<1x64xf32>
    %2 = "togsim.load"(%0, %arg0, %c0) : (memref<2x64xf32>, index, index) -> vector<[2]xf32>
    %3 = arith.mulf %2, %2 : vector<[2]xf32>
    "togsim.store"(%1, %c0, %c0, %3) : (memref<1x64xf32>, index, index, vector<[2]xf32>) -> ()
    return
  }
}
