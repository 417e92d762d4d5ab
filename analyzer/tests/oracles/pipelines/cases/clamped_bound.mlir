// The second loop is empty. Its guard in the fused loop subtracts from a number at the end of the range.
// Lacks: linalg.
!m = memref<8xf32>
func.func private @g(%a: !m, %o: !m, %lengths: memref<index>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %length = memref.load %lengths[] : memref<index>
  %natural = arith.maxsi %length, %c0 : index
  %end = arith.minsi %natural, %c8 : index
  linalg.add ins(%a, %a : !m, !m) outs(%o : !m)
  scf.for %i = %c0 to %end step %c1 {
    %v = memref.load %o[%i] : !m
    memref.store %v, %a[%i] : !m
  }
  return
}
func.func @f(%a: !m, %o: !m) {
  %least = arith.constant -9223372036854775808 : index
  %lengths = memref.alloca() : memref<index>
  memref.store %least, %lengths[] : memref<index>
  call @g(%a, %o, %lengths) : (!m, !m, memref<index>) -> ()
  return
}
