// The first sum is the pattern with its operands swapped. Its product has another user, and so stays.
func.func @kernel(%x: vector<[2]xf32>, %y: vector<[2]xf32>) -> (vector<[2]xf32>, vector<[2]xf32>, vector<[2]xf32>) {
  %square = arith.mulf %x, %x : vector<[2]xf32>
  %first = arith.addf %y, %square : vector<[2]xf32>
  %other = arith.mulf %first, %first : vector<[2]xf32>
  %second = arith.addf %other, %x : vector<[2]xf32>
  %named = "togsim.instruction"(%second, %y) {name = "square_add"} : (vector<[2]xf32>, vector<[2]xf32>) -> vector<[2]xf32>
  return %square, %second, %named : vector<[2]xf32>, vector<[2]xf32>, vector<[2]xf32>
}
