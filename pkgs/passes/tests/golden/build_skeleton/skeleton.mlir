// Trace events and the loops around them stay as they are.
// unchanged
func.func @kernel() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %n = %c0 to %c3 step %c1 {
    "togsim.memory_barrier"(%n) : (index) -> ()
    "togsim.run_tile"() {tile = 0} : () -> ()
  }
  return
}
