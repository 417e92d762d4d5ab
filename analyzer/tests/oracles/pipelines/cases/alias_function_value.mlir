// @g is called through a value that a `select` gives, which hides its arguments.
!m = memref<9xf32>
func.func private @g(%a: !m, %b: !m, %c: !m) {
  affine.for %i = 0 to 8 {
    %v = affine.load %c[%i] : !m
    affine.store %v, %a[%i] : !m
  }
  affine.for %i = 0 to 8 {
    %v = affine.load %b[%i + 1] : !m
    affine.store %v, %c[%i] : !m
  }
  return
}
func.func @f(%m: !m, %c: !m, %which: i1) {
  %g = func.constant @g : (!m, !m, !m) -> ()
  %either = arith.select %which, %g, %g : (!m, !m, !m) -> ()
  func.call_indirect %either(%m, %m, %c) : (!m, !m, !m) -> ()
  return
}
