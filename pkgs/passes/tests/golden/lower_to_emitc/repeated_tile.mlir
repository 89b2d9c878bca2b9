// Nothing uses a tile's call, and still no call is merged, hoisted or dropped.
func.func @kernel() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %n = %c0 to %c3 step %c1 {
    "togsim.run_tile"() {tile = 1} : () -> ()
    "togsim.run_tile"() {tile = 1} : () -> ()
  }
  return
}
