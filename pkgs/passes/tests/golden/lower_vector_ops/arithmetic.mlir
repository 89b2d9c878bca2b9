// LLVM knows these.
// unchanged
func.func @kernel(%x: vector<[2]xf32>) {
  %y = arith.mulf %x, %x : vector<[2]xf32>
  %z = math.sqrt %y : vector<[2]xf32>
  return
}
