// A divisor that may be 0 or -1 goes through a function that cannot trap, and a loop's counter cannot overflow.
func.func @kernel(%n: index, %d: index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %n step %c4 {
    %quotient = arith.divsi %i, %d : index
    %rest = arith.remsi %quotient, %c4 : index
    "togsim.memory_barrier"(%rest) : (index) -> ()
  }
  return
}
