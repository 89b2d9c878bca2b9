// A DRAM buffer is one address, and every function knows the target's exact vector length.
// after: lower_vector_ops
memref.global @spad_tile : memref<1x64xf32> = uninitialized
func.func @kernel(%in: memref<150xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %tile = memref.get_global @spad_tile : memref<1x64xf32>
  scf.for %n = %c0 to %c3 step %c1 {
    %x = "togsim.load"(%tile, %c0, %c0) : (memref<1x64xf32>, index, index) -> vector<[2]xf32>
    %y = math.sqrt %x : vector<[2]xf32>
    "togsim.store"(%tile, %c0, %c0, %y) : (memref<1x64xf32>, index, index, vector<[2]xf32>) -> ()
  }
  return
}
