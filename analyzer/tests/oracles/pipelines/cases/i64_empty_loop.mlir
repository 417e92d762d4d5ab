// Both loops are empty, and the difference of their bounds does not fit 64 bits.
!m = memref<8xi64>
func.func private @g(%a: !m, %o: !m, %x: i64, %y: i64) {
  %one = arith.constant 1 : i64
  %c0 = arith.constant 0 : index
  scf.for %i = %x to %y step %one : i64 {
    memref.store %i, %a[%c0] : !m
  }
  scf.for %i = %x to %y step %x : i64 {
    memref.store %i, %o[%c0] : !m
  }
  linalg.add ins(%a, %o : !m, !m) outs(%o : !m)
  linalg.mul ins(%o, %o : !m, !m) outs(%a : !m)
  return
}
func.func @f(%a: !m, %o: !m) {
  %x = arith.constant 4611686018427387904 : i64
  %y = arith.constant -9223372036854775807 : i64
  call @g(%a, %o, %x, %y) : (!m, !m, i64, i64) -> ()
  return
}
