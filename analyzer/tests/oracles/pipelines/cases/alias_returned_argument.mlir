// The arguments of @g overlap through what a function of several blocks returns.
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
func.func private @same(%m: !m) -> !m {
  cf.br ^next(%m : !m)
^next(%n: !m):
  return %n : !m
}
func.func @f(%m: !m, %c: !m) {
  %n = call @same(%m) : (!m) -> !m
  call @g(%m, %n, %c) : (!m, !m, !m) -> ()
  return
}
