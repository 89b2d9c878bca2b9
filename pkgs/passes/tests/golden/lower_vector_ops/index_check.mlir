// The first failed element traps, with its value, the bound and the site in a0 to a2.
func.func @kernel(%failed: vector<[2]xi1>, %indices: vector<[2]xi64>) {
  "togsim.check"(%failed, %indices) {bound = 13, site = 2} : (vector<[2]xi1>, vector<[2]xi64>) -> ()
  return
}
