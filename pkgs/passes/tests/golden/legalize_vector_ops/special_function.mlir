// set: vpu_unsupported=exp:float32
// error: has no exp of float32 (vpu_unsupported), and no other ops give the same bits. It has it for float64
func.func @kernel(%x: vector<[2]xf32>) -> vector<[2]xf32> {
  %y = "togsim.special"(%x) {function = "exp"} : (vector<[2]xf32>) -> vector<[2]xf32>
  return %y : vector<[2]xf32>
}
