// unchanged
func.func @kernel(%x: vector<[2]xf32>, %y: vector<[2]xf32>) -> vector<[2]xf32> {
  %product = arith.mulf %x, %y : vector<[2]xf32>
  %sum = arith.addf %product, %y : vector<[2]xf32>
  return %sum : vector<[2]xf32>
}
