// A rotation is two slides, and a shuffle one gather.
func.func @kernel(%x: vector<[2]xf32>, %sources: vector<[2]xi16>) {
  %rotated = "togsim.rotate"(%x) {by = 8, length = 64} : (vector<[2]xf32>) -> vector<[2]xf32>
  %shuffled = "togsim.shuffle"(%rotated, %sources) : (vector<[2]xf32>, vector<[2]xi16>) -> vector<[2]xf32>
  return
}
