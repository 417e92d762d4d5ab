// The difference of the two integers does not fit 64 bits.
func.func private @g(%a: memref<8xi64>, %o: memref<8xi64>, %x: i64, %y: i64) {
  affine.for %i = 0 to 8 {
    %j = arith.index_cast %i : index to i64
    %lt = arith.cmpi slt, %x, %y : i64
    scf.if %lt {
      affine.store %j, %a[%i] : memref<8xi64>
    }
  }
  linalg.copy ins(%a : memref<8xi64>) outs(%o : memref<8xi64>)
  return
}
func.func @f(%a: memref<8xi64>, %o: memref<8xi64>) {
  %x = arith.constant -5 : i64
  %y = arith.constant 9223372036854775807 : i64
  call @g(%a, %o, %x, %y) : (memref<8xi64>, memref<8xi64>, i64, i64) -> ()
  return
}
