// A whole vector is a plain access. A shorter one needs its length, or it would move the whole register.
memref.global @spad_tile : memref<1x64xf32> = uninitialized
func.func @kernel() {
  %c0 = arith.constant 0 : index
  %c40 = arith.constant 40 : index
  %tile = memref.get_global @spad_tile : memref<1x64xf32>
  %x = "togsim.load"(%tile, %c0, %c0) : (memref<1x64xf32>, index, index) -> vector<[2]xf32>
  "togsim.store"(%tile, %c0, %c40, %x) {length = 24} : (memref<1x64xf32>, index, index, vector<[2]xf32>) -> ()
  return
}
