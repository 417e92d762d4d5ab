// LLVM 22 would fold the inner bound, as that of an `affine.for`, to 2.
!m = memref<8x3xf32>
func.func @f(%a: !m, %b: !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  affine.for %i = 2 to 8 {
    %end = arith.remui %i, %c3 : index
    scf.for %j = %c0 to %end step %c1 {
      %v = memref.load %a[%i, %j] : !m
      memref.store %v, %b[%i, %j] : !m
    }
  }
  return
}
